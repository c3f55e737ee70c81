// What the OpenCode plugin knows of one directory's sessions, the same in both major versions.
import type { Bridge, Session } from "../bridge.js";
import { Watcher } from "../watcher.js";

export interface SessionLookup {
  parentOf(id: string): Promise<string | undefined>;
  hasMessages(id: string): Promise<boolean>;
  /** Starts a turn. Absent where the postbox is off. */
  wake?: ((id: string, text: string) => Promise<unknown>) | undefined;
}

interface State extends Session {
  brief?: string | undefined;
  reminder?: string | undefined;
  reply?: string | undefined;
  wasCompacted?: boolean;
  watcher?: Watcher;
}

const MAX_DEPTH = 16;

export class Sessions {
  readonly #bridge: Bridge;
  readonly #cwd: string;
  readonly #lookup: SessionLookup;
  /** Top-level sessions only: a subagent gets no brief and leaves no trail. */
  readonly #states = new Map<string, State>();
  readonly #endAll = () => this.end();

  constructor(bridge: Bridge, cwd: string, lookup: SessionLookup) {
    this.#bridge = bridge;
    this.#cwd = cwd;
    this.#lookup = lookup;
    process.on("exit", this.#endAll);
  }

  async prompted(id: string, prompt: string): Promise<void> {
    const state = this.#states.get(id) ?? (await this.#start(id));
    if (!state) return;
    state.reply = undefined;
    await state.watcher?.recordWake();
    state.reminder = await this.#bridge.send(state, "prompt", { prompt });
    state.watcher?.busy();
  }

  /** The text for a request's system prompt. It stays the same between compactions, for the model's cache. */
  async context(id: string): Promise<string[]> {
    const state = this.#states.get(id);
    if (state?.wasCompacted) {
      state.wasCompacted = false;
      state.brief = await this.#bridge.send(state, "session.compacted");
    }
    return [state?.brief, state?.reminder].filter((text) => text !== undefined);
  }

  compacted(id: string): void {
    const state = this.#states.get(id);
    if (state) state.wasCompacted = true;
  }

  /** With no text, what was said so far is no reply: a tool call or a failure followed it. */
  said(id: string, text: string | undefined): void {
    const state = this.#states.get(id);
    if (state) state.reply = text;
  }

  /** Not async: a headless OpenCode exits as soon as its session is idle. */
  idle(id: string): void {
    const state = this.#states.get(id);
    if (!state) return;
    this.#bridge.sendNow(state, "session.idle", { last_assistant_message: state.reply });
    state.watcher?.refresh(true);
  }

  /** A subagent works for the session that started it. */
  async call(id: string, tool: string, input: unknown, signal?: AbortSignal): Promise<string> {
    let top = id;
    for (let depth = 0; depth < MAX_DEPTH && !this.#states.has(top); depth++) {
      const parent = await this.#lookup.parentOf(top).catch(() => undefined);
      if (!parent) break;
      top = parent;
    }
    const text = await this.#bridge.call({ id: top, cwd: this.#cwd }, tool, input, signal);
    this.#states.get(top)?.watcher?.refresh();
    return text;
  }

  end(): void {
    process.off("exit", this.#endAll);
    for (const id of this.#states.keys()) this.close(id);
  }

  close(id: string): void {
    const state = this.#states.get(id);
    if (!state) return;
    this.#states.delete(id);
    state.watcher?.stop();
    this.#bridge.sendNow(state, "dispose");
    void state.watcher?.leave();
  }

  async #start(id: string): Promise<State | undefined> {
    if (await this.#lookup.parentOf(id).catch(() => undefined)) return undefined;
    const source = (await this.#lookup.hasMessages(id).catch(() => false)) ? "resume" : "startup";
    const state: State = { id, cwd: this.#cwd };
    this.#states.set(id, state);
    state.brief = await this.#bridge.send(state, "session.start", { source });
    const { wake } = this.#lookup;
    if (wake) state.watcher = new Watcher(this.#bridge, state, { wake: (text) => wake(id, text) });
    return state;
  }
}
