// One question's chat: a snapshot, kept current by the feed's numbered events.
import { signal } from "@preact/signals";
import { useEffect, useMemo } from "preact/hooks";

import { call, path } from "../api";
import { Failure } from "../failure";
import type { Chat, ChatAnnouncement, ChatEvent, ChatItem, Question } from "../generated";
import { chatListeners, epoch } from "../live/feed";

export type Message = { text: string } | { starter: string };

/** A chat belongs to the question's owner, and ends when the question is resolved. */
export function useChat({ questionId, sessionId, ownerRevision, status }: Question): LiveChat {
  const chat = useMemo(() => new LiveChat(questionId), [questionId, ownerRevision, status]);
  const isPending = status === "pending";
  useEffect(() => (isPending ? chat.follow(sessionId) : undefined), [chat]);
  useEffect(() => void (isPending && chat.refresh()), [chat, epoch.value]);
  return chat;
}

export class LiveChat {
  /** It stays after a failure. */
  readonly snapshot = signal<Chat | undefined>(undefined);
  readonly failure = signal<Failure | undefined>(undefined);
  /** Whether the server said that the conversation was deleted. */
  readonly wasClosed = signal(false);

  private readonly questionId: string;
  private readonly url: string;
  private opening: Promise<void> | undefined;
  /** Events that came while a snapshot was on its way. */
  private held: ChatEvent[] = [];
  /** A message that may or may not have arrived. The same one goes again under the same id. */
  private unsure: { json: string; clientCommandId: string } | undefined;

  constructor(questionId: string) {
    this.questionId = questionId;
    this.url = path`/api/requests/${questionId}/chat`;
  }

  /** Takes events until the returned function is called. Of remote agents, only the owner is heard. */
  follow(ownerSessionId: string): () => void {
    const listen = ({ questionId, sessionId, event }: ChatAnnouncement) => {
      if (questionId === this.questionId && (sessionId ?? ownerSessionId) === ownerSessionId)
        this.take(event);
    };
    chatListeners.add(listen);
    return () => void chatListeners.delete(listen);
  }

  refresh(): void {
    this.open().catch((cause) => (this.failure.value = Failure.from(cause)));
  }

  /** Waits for a chat that is still starting. */
  async say(message: Message): Promise<void> {
    if (!this.snapshot.value || this.failure.value) await this.open();
    const json = JSON.stringify(message);
    if (this.unsure?.json !== json) this.unsure = { json, clientCommandId: commandId() };
    const { clientCommandId } = this.unsure;
    await call("POST", `${this.url}/messages`, { ...message, clientCommandId });
    this.unsure = undefined;
  }

  async stop(): Promise<void> {
    await call("POST", `${this.url}/stop`, { clientCommandId: commandId() });
  }

  async restart(): Promise<void> {
    await call("POST", `${this.url}/restart`);
    await this.open();
  }

  /** Starts the chat if need be, and reads it. */
  private open(): Promise<void> {
    this.opening ??= call<{ chat: Chat }>("POST", this.url)
      .finally(() => (this.opening = undefined))
      .then(({ chat }) => {
        this.snapshot.value = chat;
        this.failure.value = undefined;
        this.wasClosed.value = false;
        for (const event of this.held.splice(0)) this.take(event);
      });
    return this.opening;
  }

  private take(event: ChatEvent) {
    const chat = this.snapshot.value;
    if (this.opening) return void this.held.push(event);
    if (event.type === "closed") {
      this.snapshot.value = undefined;
      this.wasClosed.value = true;
      this.refresh();
    } else if (!chat || event.sequence > chat.sequence + 1) this.refresh();
    else if (event.sequence > chat.sequence) this.snapshot.value = applied(chat, event);
  }
}

function applied(chat: Chat, event: Exclude<ChatEvent, { type: "closed" }>): Chat {
  const next = { ...chat, sequence: event.sequence };
  if (event.type === "state") return { ...next, state: event.state, problem: event.problem };
  if (event.type === "text") {
    const grown = (item: ChatItem) =>
      item.id === event.id && item.type === "message"
        ? { ...item, text: item.text + event.text }
        : item;
    return { ...next, items: chat.items.map(grown) };
  }
  const at = chat.items.findIndex(({ id }) => id === event.item.id);
  return { ...next, items: at < 0 ? [...chat.items, event.item] : chat.items.with(at, event.item) };
}

/** `randomUUID` is missing from a page that is served over plain HTTP. */
function commandId(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
