// Question Chat. Nothing that goes wrong here touches the answer beside it.
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { call } from "../api";
import type { ChatItem, Question } from "../generated";
import { useAction } from "../hooks";
import { Icon } from "../parts/icon";
import { Markdown } from "../parts/markdown";
import { Problem } from "../parts/small";
import { capitalised, hostName } from "../words";
import { commandId, useChat } from "./chat";

const STARTERS = [
  ["elaborate", "Elaborate"],
  ["pro-cons", "Pros and cons"],
  ["teach", "Teach me"],
] as const;

const TOOL_VERBS = new Map([
  ["repository_read", "Read"],
  ["repository_list", "Listed"],
  ["repository_grep", "Searched for"],
  ["repository_find", "Looked for"],
  ["propose_answer", "Suggested"],
]);

const STATE_NOTES = {
  ready: "",
  generating: "Replying…",
  stopping: "Stopping…",
  stopped: "Stopped",
  interrupted: "The reply was interrupted",
};

type Message = { text: string } | { starter: string };

export function ChatPanel({ question, onClose }: { question: Question; onClose(): void }) {
  const { url, chat, failure, retry } = useChat(question.questionId, question.ownerRevision);
  const [text, setText] = useState("");
  const command = useAction();
  /** A message that may or may not have arrived goes again under the same id. */
  const unsure = useRef<{ message: Message; clientCommandId: string } | undefined>(undefined);
  const log = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(
    () => void (isAtEnd.current && log.current?.scrollTo(0, log.current.scrollHeight)),
    [chat],
  );

  async function deliver(message: Message) {
    const isRepeat = JSON.stringify(unsure.current?.message) === JSON.stringify(message);
    const clientCommandId = isRepeat ? unsure.current!.clientCommandId : commandId();
    unsure.current = { message, clientCommandId };
    await call("POST", `${url}/messages`, { ...message, clientCommandId });
    unsure.current = undefined;
    isAtEnd.current = true;
    if ("text" in message) setText((typed) => (typed === message.text ? "" : typed));
  }

  function submit(event: Event) {
    event.preventDefault();
    if (chat && text.trim()) void command.run(() => deliver({ text }));
  }

  function tryAgain() {
    retry();
    void command.run(async () => {
      if (!unsure.current) return;
      await call("POST", url);
      await deliver(unsure.current.message);
    });
  }

  const stop = () =>
    command.run(() => call("POST", `${url}/stop`, { clientCommandId: commandId() }));
  const isReplying = chat?.state === "generating";
  return (
    <section class="chat" aria-label="Question Chat">
      <div class="context">
        <div class="context-text">
          <h2>Talk it over</h2>
          <p class="facts">
            {chat &&
              [hostName(chat.host), chat.model, chat.effort && `${chat.effort} effort`]
                .filter(Boolean)
                .join(" · ")}
          </p>
        </div>
        <button type="button" class="plain square" aria-label="Close" onClick={onClose}>
          <Icon name="close" />
        </button>
      </div>
      <div
        ref={log}
        class="scroll messages"
        role="log"
        aria-busy={isReplying}
        tabIndex={0}
        onScroll={({ currentTarget: box }) =>
          (isAtEnd.current = box.scrollHeight - box.scrollTop - box.clientHeight < 40)
        }
      >
        {!chat && !failure && <p class="quiet">Starting…</p>}
        {chat?.items.length === 0 && (
          <p class="quiet">
            An assistant on the agent’s machine can read the repository and suggest an option. It
            cannot answer for you, and the chat is deleted once the question is resolved.
          </p>
        )}
        {chat?.items.map((item) => (
          <Entry key={item.id} item={item} />
        ))}
        {chat && (
          <p class="quiet">{chat.problem ? capitalised(chat.problem) : STATE_NOTES[chat.state]}</p>
        )}
      </div>
      <form class="composer" onSubmit={submit}>
        <Problem failure={command.failure ?? failure} onRetry={tryAgain} />
        {chat && !isReplying && (
          <div class="starters">
            {STARTERS.map(([starter, label]) => (
              <button
                key={starter}
                type="button"
                onClick={() => command.run(() => deliver({ starter }))}
              >
                {label}
              </button>
            ))}
          </div>
        )}
        <textarea
          aria-label="Message"
          rows={1}
          maxLength={8000}
          placeholder={isReplying ? "Steer the reply" : "Ask about this question"}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key === "Escape") event.currentTarget.blur();
            if (event.key === "Enter" && !event.shiftKey && !event.isComposing) submit(event);
          }}
        />
        <div class="buttons">
          {isReplying && (
            <button type="button" onClick={stop}>
              Stop
            </button>
          )}
          <button class="primary" disabled={!chat || !text.trim() || command.isBusy}>
            Send
          </button>
        </div>
      </form>
    </section>
  );
}

function Entry({ item }: { item: ChatItem }) {
  if (item.type === "message")
    return item.role === "user" ? (
      <p class="mine verbatim">{item.text}</p>
    ) : (
      <Markdown text={item.text} />
    );
  const verb = item.status === "refused" ? "Refused:" : (TOOL_VERBS.get(item.name) ?? item.name);
  return (
    <p class={`tool ${item.status}`}>
      <Icon
        name={item.status === "done" ? "check" : item.status === "running" ? "clock" : "close"}
      />
      <span>
        {verb} <code>{item.target}</code>
      </span>
    </p>
  );
}
