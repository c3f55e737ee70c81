/** The `join` tool, with which an OpenCode 2 session collects, steers and stops its own children. */
import { setTimeout as sleep } from "node:timers/promises";

import { isRecord, type Fields } from "./messages.js";
import { createV2SessionReader, type SessionReader } from "./reader.js";

const ACTIONS = [
  "list",
  "adopt",
  "wait",
  "read",
  "steer",
  "queue",
  "interrupt",
  "inbox",
  "unsend",
] as const;
const REPLY_CHARS = 16_000;
const LISTED = 50;
const CHILDREN_LISTED = 120;
const POLL_MS = 200;

export const JOIN_TOOL = {
  name: "pappra_join",
  description:
    "Work with your own child sessions. `wait` and `read` give a child's reply. `steer` reaches it at its next step; " +
    "`queue` holds text until it is done, and only that can be taken back with `unsend`. Each answer starts with confirmed, refused or unknown.",
  input: {
    type: "object",
    properties: {
      action: { type: "string", enum: ACTIONS },
      session: { type: "string", description: "The child's id" },
      text: { type: "string", description: "For steer and queue" },
      item: { type: "string", description: "For unsend: an id from queue or inbox" },
      seconds: { type: "number", description: "For wait. Default 120, at most 600" },
    },
    required: ["action"],
  },
};

export interface JoinInput {
  action: (typeof ACTIONS)[number];
  session?: string;
  text?: string;
  item?: string;
  seconds?: number;
}

export class Join {
  readonly #reader: SessionReader;
  /** By child: queued text that the host has not been given, and so can be taken back. */
  readonly #held = new Map<string, Map<string, string>>();
  /** By session: what the host's events say that it has not read yet. */
  readonly #unread = new Map<string, Set<string>>();
  #serial = 0;

  constructor(context: { session?: object }) {
    this.#reader = createV2SessionReader(context);
  }

  hear(type: string, session: string, inboxID = ""): void {
    if (!type.startsWith("session.inbox.")) return;
    const unread = this.#unread.get(session) ?? new Set();
    if (type.endsWith("enqueued")) unread.add(inboxID);
    else unread.delete(inboxID);
    if (unread.size > 0) this.#unread.set(session, unread);
    else this.#unread.delete(session);
  }

  /** A child is about to fall idle, so what was held for it goes out. */
  async release(id: string): Promise<void> {
    const held = this.#held.get(id);
    for (const [item, text] of held ?? []) {
      held?.delete(item);
      await this.#reader.client.session.steer({ path: { id }, text });
    }
    if (held?.size === 0) this.#held.delete(id);
  }

  async run(caller: string, input: JoinInput, signal?: AbortSignal): Promise<string> {
    const { session } = this.#reader.client;
    if (input.action === "list") {
      const { data, error } = await session.children({ path: { id: caller } });
      if (!data) return `unknown: this OpenCode cannot list children (${error}); name one`;
      const cut =
        data.length > CHILDREN_LISTED ? `, of which the first ${CHILDREN_LISTED} follow` : "";
      const lines = data.slice(0, CHILDREN_LISTED).map(describe);
      return [`confirmed: ${data.length} children${cut}`, ...lines].join("\n");
    }
    if (!input.session) return "refused: name the child in `session`";
    const by = { path: { id: input.session } };
    const { data: child, error } = await session.get(by);
    if (!child)
      return `${error?.includes("NotFound") ? "refused" : "unknown"}: that session cannot be read (${error})`;
    if (child.parentID !== caller) return "refused: that session is not your child";

    const held = this.#held.get(input.session) ?? new Map<string, string>();
    switch (input.action) {
      case "adopt":
        return `confirmed: ${describe(child)}`;
      case "wait":
        return this.#wait(input.session, Math.min(input.seconds ?? 120, 600), signal);
      case "read":
        return this.#read(input.session, child);
      case "steer":
      case "queue": {
        if (!input.text) return "refused: give the `text`";
        if (input.action === "queue" && isRunning(child)) {
          if (held.size >= LISTED) return `refused: ${LISTED} items are held already`;
          this.#held.set(input.session, held.set(`held_${++this.#serial}`, input.text));
          return `confirmed: held as held_${this.#serial} until the child is done; lost if OpenCode stops first`;
        }
        const id = await session.steer({ ...by, text: input.text });
        return id ? `confirmed: the host took it as ${id}` : "unknown: the host did not confirm it";
      }
      case "interrupt": {
        // Held text would wake it again.
        this.#held.delete(input.session);
        const verdict = await session.interrupt(by);
        const words = {
          confirmed: "it was interrupted",
          refused: "it was idle, so nothing was stopped",
          unknown: "the host did not say",
        };
        return `${verdict}: ${words[verdict]}${held.size > 0 ? `; ${held.size} held items were dropped` : ""}`;
      }
      case "inbox": {
        const theirs = (await session.inbox(by))?.map(({ id }) => String(id)) ?? [
          ...(this.#unread.get(input.session) ?? []),
        ];
        const lines = [
          ...theirs.map((id) => `${id}, with the host`),
          ...[...held].map(([id, text]) => `${id}: ${quote(text, 200)}`),
        ];
        return [`confirmed: ${lines.length} unread`, ...lines.slice(0, LISTED)].join("\n");
      }
      case "unsend": {
        const inboxID = input.item ?? "";
        const isRemoved = held.delete(inboxID) || (await session.unsend({ ...by, inboxID }));
        return isRemoved
          ? `confirmed: ${inboxID} was taken back`
          : "refused: it is not held, and the host did not remove it";
      }
      default:
        return `refused: the action is one of ${ACTIONS.join(", ")}`;
    }
  }

  async #wait(id: string, seconds: number, signal?: AbortSignal): Promise<string> {
    const deadline = Date.now() + seconds * 1000;
    for (;;) {
      // The pause comes first, as input that was just sent takes a moment to wake a child.
      await sleep(POLL_MS);
      const { data: child, error } = await this.#reader.client.session.get({ path: { id } });
      if (!child) return `unknown: that session cannot be read (${error})`;
      if (!isRunning(child)) return this.#read(id, child);
      if (signal?.aborted || Date.now() >= deadline) return "unknown: it is still running";
    }
  }

  async #read(id: string, child: Fields): Promise<string> {
    const { data, error } = await this.#reader.client.session.messages({ path: { id } });
    if (!data) return `unknown: its messages cannot be read (${error})`;
    // An answer to an earlier request is not this one's.
    const sinceRequest = data.slice(data.findLastIndex(({ info }) => info.role === "user") + 1);
    const last = sinceRequest.findLast(({ info }) => info.role === "assistant");
    if (!last) return `unknown: it did not answer (${stateOf(child)})`;
    const text = last.parts
      .flatMap((part) => (part.type === "text" && part.text ? [part.text] : []))
      .join("\n");
    const failure = last.info.error
      ? `, with the error ${quote(JSON.stringify(last.info.error), 400)}`
      : "";
    if (!text)
      return `unknown: it answered with nothing readable (${stateOf(child)}${failure}; ${this.#reader.report.contextShape})`;
    const cut =
      text.length > REPLY_CHARS
        ? ` (the first ${REPLY_CHARS} characters; ask it for the rest)`
        : "";
    return `confirmed: it is ${stateOf(child)}${failure}. Its reply, as data${cut}: ${quote(text, REPLY_CHARS)}`;
  }
}

function isRunning({ time }: Fields): boolean {
  return isRecord(time) && time.busy !== undefined && !(Number(time.idle) >= Number(time.busy));
}

/** `outcome` stays stale during the next run. */
function stateOf(child: Fields): string {
  return isRunning(child) ? "running" : `idle${child.outcome ? `, ${child.outcome}` : ""}`;
}

function describe(child: Fields): string {
  return `${child.id} (${stateOf(child)}) ${quote(String(child.title ?? ""), 80)}`;
}

function quote(text: string, limit: number): string {
  return JSON.stringify(text.slice(0, limit));
}
