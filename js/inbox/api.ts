// Calls to the server, and the token that they carry.
import { signal } from "@preact/signals";

import { Failure } from "./failure";
import type { Admitted } from "./generated";
import { recall, remember } from "./storage";

const CALL_MS = 30_000;
/** Browsers let 64 KiB of requests outlive a page, all together. */
const KEEPALIVE_BYTES = 16_000;

export const token = signal(recall<string>("token"));
/** Why this browser lost its token. */
export const shutOut = signal(recall<"revoked" | "unknown">("shutOut"));
addEventListener("storage", () => {
  token.value = recall("token");
  shutOut.value = recall("shutOut");
});

/** A path whose interpolated parts are escaped. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** With `outlivesPage`, a small request is still made if the page closes. */
export async function call<T>(
  method: string,
  url: string,
  fields?: unknown,
  { outlivesPage = false } = {},
): Promise<T> {
  const body = JSON.stringify(fields);
  const keepalive = outlivesPage && new Blob([body]).size < KEEPALIVE_BYTES;
  const signal = AbortSignal.timeout(CALL_MS);
  return (await send(url, { method, body, keepalive, signal })).json();
}

export function get<T>(url: string): Promise<T> {
  return call("GET", url);
}

export async function send(url: string, options: RequestInit = {}, bearer = token.peek()) {
  const headers = { authorization: `Bearer ${bearer}`, "content-type": "application/json" };
  const response = await fetch(url, { ...options, headers });
  if (response.ok) return response;
  const body = await response.json();
  // A proxy in between has errors of its own.
  if (typeof body?.message !== "string") throw Failure.from(body);
  if (response.status === 401 && bearer !== undefined && bearer === token.peek())
    keepToken(undefined, body.revoked ? "revoked" : "unknown");
  throw new Failure(body);
}

/** Trades the code in a link for this browser's own token. */
export async function pair(code: string): Promise<void> {
  const body = JSON.stringify({ name: deviceName(), currentToken: token.peek() });
  const response = await send("/api/pair", { method: "POST", body }, encodeURI(code));
  keepToken(((await response.json()) as Admitted).token);
}

function keepToken(value: string | undefined, reason?: typeof shutOut.value) {
  remember("shutOut", (shutOut.value = reason));
  remember("token", (token.value = value));
}

function deviceName(): string {
  const first = (names: Record<string, string>) =>
    Object.entries(names).find(([mark]) => navigator.userAgent.includes(mark))?.[1];
  const browser = first({
    Edg: "Edge",
    Firefox: "Firefox",
    FxiOS: "Firefox",
    Chrom: "Chrome",
    CriOS: "Chrome",
    Safari: "Safari",
  });
  const system = first({
    iPhone: "iPhone",
    iPad: "iPad",
    Android: "Android",
    Mac: "Mac",
    Windows: "Windows",
    Linux: "Linux",
  });
  return [browser ?? "Browser", system].filter(Boolean).join(" on ");
}
