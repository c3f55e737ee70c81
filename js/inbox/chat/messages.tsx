// A chat's conversation.
import { useLayoutEffect, useRef } from "preact/hooks";

import type { Chat, ChatItem } from "../generated";
import { Icon } from "../parts/icon";
import { Markdown } from "../parts/markdown";
import { capitalised } from "../words";

const TOOL_VERBS = new Map([
  ["repository_read", "Read"],
  ["repository_list", "Listed"],
  ["repository_grep", "Searched for"],
  ["repository_find", "Looked for"],
  ["propose_answer", "Suggested"],
]);
const TOOL_ICONS = { done: "check", running: "clock", refused: "close" } as const;
const CUT_SHORT = { stopped: "Stopped here", interrupted: "The reply broke off here" };

interface Props {
  chat: Chat | undefined;
  isStarting: boolean;
  whyDeleted: string | undefined;
}

export function Messages({ chat, isStarting, whyDeleted }: Props) {
  const log = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  const lastOwn = chat?.items.findLast((item) => item.type === "message" && item.role === "user");
  useLayoutEffect(() => void (isAtEnd.current = true), [lastOwn?.id]);
  useLayoutEffect(
    () => void (isAtEnd.current && log.current?.scrollTo(0, log.current.scrollHeight)),
    [chat],
  );
  return (
    <div
      ref={log}
      class="scroll messages"
      role="log"
      aria-busy={chat?.state === "generating"}
      tabIndex={0}
      onScroll={({ currentTarget: box }) =>
        (isAtEnd.current = box.scrollHeight - box.scrollTop - box.clientHeight < 40)
      }
    >
      {whyDeleted && <p class="notice warm">{whyDeleted}</p>}
      {isStarting && <p class="quiet">Starting…</p>}
      {chat?.items.length === 0 && (
        <p class="quiet">
          An assistant on the agent’s machine can read the repository and suggest an option. It
          cannot answer for you, and the chat is deleted once the question is resolved.
        </p>
      )}
      {chat?.items.map((item) => (
        <Entry key={item.id} item={item} />
      ))}
      {chat?.state === "generating" && <p class="quiet">Replying…</p>}
      {chat?.state === "stopping" && <p class="quiet">Stopping…</p>}
      {chat?.problem && (
        <p class="notice bad">
          {capitalised(chat.problem).replace(/\.?$/, ".")} If this goes on, choose another model in
          Settings and start anew.
        </p>
      )}
    </div>
  );
}

function Entry({ item }: { item: ChatItem }) {
  if (item.type === "message")
    return (
      <>
        {item.role === "user" ? (
          <p class="mine verbatim">{item.text}</p>
        ) : (
          <Markdown text={item.text} />
        )}
        {item.cutShort && <p class="cut-short">{CUT_SHORT[item.cutShort]}</p>}
      </>
    );
  const verb = item.status === "refused" ? "Refused:" : (TOOL_VERBS.get(item.name) ?? item.name);
  return (
    <p class={`tool ${item.status}`}>
      <Icon name={TOOL_ICONS[item.status]} />
      <span>
        {verb} <code>{item.target}</code>
      </span>
    </p>
  );
}
