// Follows one session's questions for a host that loads us: its presence, its indicator, and waking it.
import type { WatchResult } from "../generated/responses.js";
import type { Bridge, Session } from "./bridge.js";

export interface WatcherHost {
  /** Starts a turn with this text. */
  wake(text: string): unknown;
  show?(watched: WatchResult): void;
}

const HEARTBEAT_MS = 15_000;
const RETRY_MS = 2000;
const FAREWELL_MS = 500;
const OPENING_MS = 2000;
/** Answers that come this close together share one turn. */
const COALESCE_MS = 25;

export class Watcher {
  readonly #bridge: Bridge;
  readonly #session: Session;
  readonly #host: WatcherHost;
  #round: AbortController | undefined;
  #timer: NodeJS.Timeout | undefined;
  #opening: NodeJS.Timeout | undefined;
  #isIdle = false;
  #hasStopped = false;
  /** Woken for, and not yet recorded as such. */
  #told: string[] = [];

  /** Resolved before a new session began. Its first prompt tells of them. */
  #inherited: string[] | undefined;

  constructor(bridge: Bridge, session: Session, host: WatcherHost, isNew = false) {
    this.#inherited = isNew ? undefined : [];
    this.#bridge = bridge;
    this.#session = session;
    this.#host = host;
  }

  /** Looks again now, as after a tool call or a change of state. Only an idle session is woken. */
  refresh(isIdle = this.#isIdle): void {
    this.#isIdle = isIdle;
    this.#halt();
    if (this.#hasStopped) return;
    const round = (this.#round = new AbortController());
    this.#follow(round.signal).catch(() => this.#later(round.signal, RETRY_MS));
  }

  /** For a session that has just opened, and may have been started with a prompt. */
  begin(): void {
    this.refresh(false);
    this.#opening = setTimeout(() => this.refresh(true), OPENING_MS).unref();
  }

  busy(): void {
    clearTimeout(this.#opening);
    this.refresh(false);
  }

  /** A wake may come back as a prompt, which would be told the same news, with its content. */
  async recordWake(): Promise<void> {
    const told = this.#told;
    if (told.length === 0) return;
    await this.#bridge.operate(
      this.#session,
      "postbox.watch",
      { told },
      AbortSignal.timeout(RETRY_MS),
    );
  }

  stop(): void {
    this.#hasStopped = true;
    this.#halt();
  }

  /** Once the session's end is recorded, tells a remote inbox of it, which no hook may. */
  async leave(): Promise<void> {
    await this.#bridge.operate(
      this.#session,
      "postbox.watch",
      {},
      AbortSignal.timeout(FAREWELL_MS),
    );
  }

  #halt(): void {
    this.#round?.abort();
    clearTimeout(this.#timer);
  }

  /** The timer does not keep the host alive. */
  #later(round: AbortSignal, delay: number): void {
    if (!round.aborted) this.#timer = setTimeout(() => this.refresh(), delay).unref();
  }

  async #follow(round: AbortSignal): Promise<void> {
    let seen: string | undefined;
    let hasPaused = false;
    for (;;) {
      const told = this.#told;
      const now = await this.#bridge.operate(this.#session, "postbox.watch", { seen, told }, round);
      if (round.aborted) return;
      if (!now.ok) return this.#later(round, RETRY_MS);
      if (this.#told === told) this.#told = [];
      this.#host.show?.(now);
      seen = undefined;
      const inherited = (this.#inherited ??= now.wakeFor);
      const news = now.wakeFor.filter((id) => !inherited.includes(id));
      if (!this.#isIdle || news.length === 0) {
        if (now.pendingCount === 0 || now.hasEnded) return this.#later(round, HEARTBEAT_MS);
        seen = now.seen ?? undefined;
      } else if (hasPaused) {
        await this.#wake(news);
      } else {
        await new Promise((resolve) => setTimeout(resolve, COALESCE_MS));
      }
      hasPaused = !hasPaused && seen === undefined;
    }
  }

  /** Ids only: what the person wrote reaches the model through a tool, as data. */
  async #wake(ids: string[]): Promise<void> {
    this.#isIdle = false;
    this.#told = ids;
    try {
      await this.#host.wake(
        `Postbox: resolved ${ids.join(", ")}. Call get_answer for each, then go on.`,
      );
    } catch (problem) {
      this.#isIdle = true;
      this.#told = [];
      throw problem;
    }
  }
}
