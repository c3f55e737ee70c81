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

type Fields = Record<string, string | undefined>;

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
    const payload = { hook_event_name: event, session_id: id, cwd, ...fields };
    return { host: this.#host, origin: this.#options.origin, payload };
  }

  #as(session: Session): CallOptions {
    return { host: this.#host, session: session.id, env: this.env };
  }
}

export function hasPostbox(tools: ToolDefinition[]): boolean {
  return tools.some(({ name }) => name === "write_question");
}

/**
 * A host may load us twice, from two scopes and even from two versions. The first to claim a
 * session, directory or instance serves it, and gets the function that gives it up.
 */
export function claim(key: string | object): (() => void) | undefined {
  const shared = globalThis as Record<symbol, Set<string | object> | undefined>;
  const claimed = (shared[Symbol.for("pappra.claimed")] ??= new Set());
  if (claimed.has(key)) return undefined;
  claimed.add(key);
  let isHeld = true;
  return () => {
    if (isHeld) claimed.delete(key);
    isHeld = false;
  };
}

async function inTime<T>(work: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<undefined>(
    (resolve) => (timer = setTimeout(resolve, GIVE_UP_MS, undefined)),
  );
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}
