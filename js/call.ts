/** Calls an operation in the addon. A failure is returned as a value, never thrown. */
import { resolve } from "node:path";

import { load } from "./addon.cjs";
import { failureOf } from "./failure.cjs";
import type { Requests } from "./generated/requests.js";
import { piSession } from "./claims.js";
import type { Diagnostic, Host, Responses } from "./generated/responses.js";

export interface CallOptions {
  /** Replaces `process.env`. */
  env?: Record<string, string | undefined>;
  /** The calling session and its host, if the environment does not name them. */
  session?: string;
  host?: Host;
  /** The native code stops at its next check, with the status `timeout` or `cancelled`. */
  timeoutMs?: number;
  signal?: AbortSignal;
  onProgress?: (line: string) => void;
}

export type Failure = { ok: false } & Responses["failure"];

/** A response with its own `ok` can be a complete answer and still not be good news. */
export type Success<Response> = Response & {
  ok: Response extends { ok: boolean } ? boolean : true;
  diagnostics: Diagnostic[];
};

export type Outcome<Name extends keyof Requests> = Success<Responses[Name]> | Failure;

/** Gives each member of a union the others' keys as absent, so that `const { ok, result } = …` compiles. */
export type Destructurable<Union, All = Union> = Union extends unknown
  ? Union & { [Key in Exclude<KeysOf<All>, keyof Union>]?: undefined }
  : never;

type KeysOf<Union> = Union extends unknown ? keyof Union : never;

export async function call<Name extends keyof Requests>(
  name: Name,
  cwd: string,
  request: Requests[Name],
  options: CallOptions = {},
): Promise<Outcome<Name>> {
  let cancel = () => {};
  try {
    const { addon } = load();
    const cancellation = new addon.Cancellation();
    cancel = () => cancellation.cancel();
    if (options.signal?.aborted) cancel();
    options.signal?.addEventListener("abort", cancel);
    return JSON.parse(
      await addon.call(
        name,
        encode(request ?? null),
        encodeContext(cwd, options),
        cancellation,
        options.onProgress,
      ),
    );
  } catch (error) {
    return failureOf(error);
  } finally {
    options.signal?.removeEventListener("abort", cancel);
  }
}

/** For operations that read a file or two. */
export function callSync<Name extends keyof Requests>(
  name: Name,
  cwd: string,
  request: Requests[Name],
  options: CallOptions = {},
): Outcome<Name> {
  try {
    return JSON.parse(
      load().addon.callSync(name, encode(request ?? null), encodeContext(cwd, options)),
    );
  } catch (error) {
    return failureOf(error);
  }
}

function encodeContext(
  cwd: string,
  { env = process.env, session, host, timeoutMs }: CallOptions,
): string {
  const inPi = session === undefined && host === undefined ? piSession() : undefined;
  const caller = inPi ? { host: "pi", session: inPi } : { host, session };
  return encode({ cwd: resolve(cwd), env, ...caller, timeoutMs, package: load().location });
}

/** Half of a surrogate pair, left by cutting a string, is not valid in Rust. */
function encode(value: unknown): string {
  return JSON.stringify(value, (_, item: unknown) =>
    typeof item === "string" ? item.replace(/\p{Surrogate}/gu, "\uFFFD") : item,
  );
}
