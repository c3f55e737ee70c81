/** Describes what went wrong before native code could, in the shape of any other failure. */
export function failureOf(error: unknown) {
  const message = error instanceof Error ? error.message : String(error);
  const isAddon = (error as { code?: unknown } | null)?.code === "addon_unavailable";
  return {
    ok: false as const,
    status: isAddon ? ("unavailable" as const) : ("invalid" as const),
    code: isAddon ? "addon_unavailable" : "invalid_arguments",
    message,
    nextAction: isAddon
      ? "reinstall @phyzess/pappra with its optional dependencies, or run `npm run build` in a clone"
      : "check the arguments",
    diagnostics: [],
  };
}
