/** What a host that loads the addon itself asks of Pappra. Only a failed tool call throws. */
import { call, callSync, type CallOptions, type Outcome } from "../call.js";
import type { Requests } from "../generated/requests.js";
import type { Host, ToolDefinition } from "../generated/responses.js";

export interface BridgeOptions {
  /** The user's data directory, if the environment does not lead to it. */
  dataDir?: string;
  /** The wiring that loaded it; `plugin` by default. */
  origin?: "user" | "project" | "plugin";
}

export interface Session {
  id: string;
  cwd: string;
}

type Fields = Record<string, unknown>;

/** The native code keeps its own deadline. This one is for a disk that does not answer. */
const GIVE_UP_MS = 1000;

export class Bridge {
  readonly #host: Host;
  readonly #options: BridgeOptions;

  constructor(host: Host, options: BridgeOptions) {
    this.#host = host;
    this.#options = options;
  }

  /** None outside a workspace, or if the addon does not load. */
  tools(cwd: string): ToolDefinition[] {
    const listed = callSync("tools.list", cwd, {});
    return listed.ok ? listed.tools : [];
  }

  async call(
    session: Session,
    name: string,
    input: unknown,
    signal?: AbortSignal,
  ): Promise<string> {
    const answer = await call(
      "tools.call",
      session.cwd,
      { name, input: { ...(input as object) } },
      { ...this.#as(session), signal },
    );
    if (answer.ok) return answer.text;
    throw new Error("text" in answer ? answer.text : answer.message);
  }

  /** A tool's arguments as the model meant them, for a host that checks them before the call. */
  tidy(name: string, input: unknown): unknown {
    const tidied = callSync("tools.tidy", ".", { name, input: { ...(input as object) } });
    return tidied.ok ? tidied.input : input;
  }

  operate<Name extends keyof Requests>(
    session: Session,
    name: Name,
    request: Requests[Name],
    signal?: AbortSignal,
  ): Promise<Outcome<Name>> {
    return call(name, session.cwd, request, { ...this.#as(session), signal });
  }

  get env(): NodeJS.ProcessEnv {
    const { dataDir } = this.#options;
    return dataDir ? { ...process.env, PAPPRA_DATA_HOME: dataDir } : process.env;
  }

  /** Reports an event, and gives what the agent should be told. */
  async send(session: Session, event: string, fields: Fields = {}): Promise<string | undefined> {
    const result = await inTime(
      call("hook.run", session.cwd, this.#request(session, event, fields), this.#as(session)),
    );
    return (result?.ok && result.context) || undefined;
  }

  /** For an event after which the host may exit at once. */
  sendNow(session: Session, event: string, fields: Fields = {}): void {
    callSync("hook.run", session.cwd, this.#request(session, event, fields), this.#as(session));
  }

  async statusLine(session: Session): Promise<string | undefined> {
    const status = await inTime(
      call("status", session.cwd, {}, { ...this.#as(session), timeoutMs: GIVE_UP_MS / 2 }),
    );
    if (!status?.ok) return undefined;
    const { packet } = status;
    return packet
      ? `pappra: ${packet.taskId}, checkpoint ${packet.checkpoint.revision}`
      : "pappra: no task";
  }

  #request({ id, cwd }: Session, event: string, fields: Fields) {
    const payload = {
      hook_event_name: event,
      session_id: id,
      cwd,
      pappra_process_id: process.pid,
      ...fields,
    };
    return { host: this.#host, origin: this.#options.origin, payload };
  }

  #as(session: Session): CallOptions {
    return { host: this.#host, session: session.id, env: this.env };
  }
}

/** A tool's input without the content of files, which may be large and is never recorded. */
export function withoutContent(input: unknown): Fields {
  const { command, path, filePath, patchText, todos } = (input ?? {}) as Fields;
  return { command, path, filePath, patchText, todos };
}

export function textOf(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content.flatMap((part) => (part?.type === "text" ? [part.text] : [])).join("\n");
}

export function hasPostbox(tools: ToolDefinition[]): boolean {
  return tools.some(({ name }) => name === "write_question");
}

async function inTime<T>(work: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<undefined>(
    (resolve) => (timer = setTimeout(resolve, GIVE_UP_MS, undefined)),
  );
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}
