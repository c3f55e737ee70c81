/** Who serves what in this process. The list is shared by every copy of Pappra that a host loads. */

function claimed(): Set<string | object> {
  const shared = globalThis as Record<symbol, Set<string | object> | undefined>;
  return (shared[Symbol.for("pappra.claimed")] ??= new Set());
}

/**
 * A host may load us twice, from two scopes and even from two versions. The first to claim a
 * session, directory or instance serves it, and gets the function that gives it up.
 */
export function claim(key: string | object): (() => void) | undefined {
  if (claimed().has(key)) return undefined;
  claimed().add(key);
  let isHeld = true;
  return () => {
    if (isHeld) claimed().delete(key);
    isHeld = false;
  };
}

const PI_SESSION = "pi ";

export function claimPiSession(id: string): (() => void) | undefined {
  return claim(PI_SESSION + id);
}

/** Pi names its session only to its shell. Inside Pi, our extension knows it, if there is just one. */
export function piSession(): string | undefined {
  const keys = [...claimed()].filter((key) => typeof key === "string");
  const sessions = keys.filter((key) => key.startsWith(PI_SESSION));
  return sessions.length === 1 ? sessions[0]?.slice(PI_SESSION.length) : undefined;
}
