// One question's chat: a snapshot, kept current by numbered events.
import { useEffect, useState } from "preact/hooks";

import { call, Failure, follow, path } from "../api";
import type { Chat, ChatEvent, ChatItem } from "../generated";

/** Activates the chat and follows it. After a failure the messages stay, and `retry` starts over. */
export function useChat(questionId: string, ownerRevision: number) {
  const url = path`/api/requests/${questionId}/chat`;
  const [chat, setChat] = useState<Chat | undefined>(undefined);
  const [failure, setFailure] = useState<Failure | undefined>(undefined);
  const [attempt, setAttempt] = useState(0);

  useEffect(() => {
    let current: Chat | undefined;
    /** Events that came while a snapshot was on its way. */
    let held: ChatEvent[] | undefined;
    let [isOver, unfollow] = [false, () => {}];

    function fail(cause: unknown) {
      if (!isOver) setFailure(Failure.from(cause));
    }

    async function read(method: "GET" | "POST") {
      held ??= [];
      try {
        const { chat: snapshot } = await call<{ chat: Chat }>(method, url);
        if (isOver) return;
        setChat((current = snapshot));
        setFailure(undefined);
      } catch (cause) {
        held = undefined;
        throw cause;
      }
      const waiting = held ?? [];
      held = undefined;
      waiting.forEach(take);
    }

    function take(event: ChatEvent) {
      if (event.type === "closed") {
        unfollow();
        return fail(new Failure({ code: "chat_closed", message: "this chat was closed" }));
      }
      if (held) return void held.push(event);
      if (!current || event.sequence <= current.sequence) return;
      if (event.sequence === current.sequence + 1) setChat((current = applied(current, event)));
      else read("GET").catch(fail);
    }

    read("POST").then(() => {
      if (isOver) return;
      unfollow = follow(`${url}/events`, {
        onOpen: () => read("GET").catch(fail),
        onEvent: take,
        onBreak: fail,
      });
    }, fail);
    return () => {
      isOver = true;
      unfollow();
    };
  }, [url, ownerRevision, attempt]);

  return { url, chat, failure, retry: () => setAttempt((n) => n + 1) };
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
export function commandId(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
