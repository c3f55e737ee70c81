// Calls to the server, and the token that they carry.
import { signal } from "@preact/signals";
import { createParser } from "eventsource-parser";

import type { Admitted, Question } from "./generated";
import { recall, remember } from "./storage";

/** Three missed keepalives. A phone that changes network is told nothing else. */
const SILENCE_MS = 45_000;
const CALL_MS = 30_000;

export const token = signal(recall<string>("token"));
addEventListener("storage", () => (token.value = recall<string>("token")));

interface FailureBody {
  status?: string;
  code: string;
  message: string;
  nextAction?: string;
  request?: Question;
}

export class Failure extends Error {
  status?: string;
  code: string;
  nextAction?: string;
  /** The question as it stands, after a conflict. */
  request?: Question;

  constructor(body: FailureBody) {
    super(body.message);
    this.status = body.status;
    this.code = body.code;
    this.nextAction = body.nextAction;
    this.request = body.request;
  }

  static from(cause: unknown): Failure {
    if (cause instanceof Failure) return cause;
    return new Failure({ code: "unreachable", message: "the inbox cannot be reached" });
  }
}

/** A path whose interpolated parts are escaped. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export async function call<T>(method: string, url: string, body?: unknown): Promise<T> {
  const options = { method, body: JSON.stringify(body), signal: AbortSignal.timeout(CALL_MS) };
  return (await send(url, options)).json();
}

export function get<T>(url: string): Promise<T> {
  return call("GET", url);
}

export async function send(url: string, options: RequestInit = {}, bearer = token.peek()) {
  const headers = { authorization: `Bearer ${bearer}`, "content-type": "application/json" };
  const response = await fetch(url, { ...options, headers });
  if (response.ok) return response;
  if (response.status === 401 && bearer === token.peek()) keepToken(undefined);
  throw new Failure(await response.json());
}

/** Trades the code in a link for this browser's own token. */
export async function pair(code: string): Promise<void> {
  const body = JSON.stringify({ name: deviceName(), currentToken: token.peek() });
  const response = await send("/api/pair", { method: "POST", body }, encodeURI(code));
  keepToken(((await response.json()) as Admitted).token);
}

function keepToken(value: string | undefined) {
  remember("token", value);
  token.value = value;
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

interface Listener<T> {
  onOpen?(response: Response): void;
  onEvent(data: T, name: string): void;
  onBreak(failure: Failure): void;
}

/** Follows server-sent events until the returned function is called. `EventSource` cannot send a token. */
export function follow<T>(url: string, listener: Listener<T>): () => void {
  let isStopped = false;
  let failures = 0;
  let connection: AbortController;
  let timer: number;

  async function connect() {
    const own = (connection = new AbortController());
    const expectMore = () => {
      clearTimeout(timer);
      timer = setTimeout(() => own.abort(), SILENCE_MS);
    };
    try {
      expectMore();
      const response = await send(url, { signal: own.signal });
      listener.onOpen?.(response);
      const parser = createParser({
        onEvent: ({ data, event }) => listener.onEvent(JSON.parse(data), event ?? "message"),
      });
      const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        expectMore();
        failures = 0;
        parser.feed(chunk.value);
      }
      throw new Error("the stream ended");
    } catch (cause) {
      own.abort();
      if (isStopped) return;
      clearTimeout(timer);
      timer = setTimeout(connect, Math.min(200 * 2 ** failures++, 3000));
      listener.onBreak(Failure.from(cause));
    }
  }

  void connect();
  return () => {
    isStopped = true;
    clearTimeout(timer);
    connection.abort();
  };
}
