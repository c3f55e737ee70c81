// Where a chat's messages are written, and its replies stopped.
import type { RefObject } from "preact";
import { useRef } from "preact/hooks";

import type { Question } from "../generated";
import { useAction } from "../hooks";
import { Problem } from "../parts/small";
import { draftOf } from "../question/draft";
import { excess } from "../words";
import type { LiveChat } from "./chat";

const MESSAGE_CHARS = 8000;
const STARTERS = [
  ["elaborate", "Elaborate"],
  ["pro-cons", "Pros and cons"],
  ["teach", "Teach me"],
] as const;

interface Props {
  live: LiveChat;
  question: Question;
  text: string;
  fieldRef: RefObject<HTMLTextAreaElement | null>;
  onInput(text: string): void;
  /** Called at each button, since a button that goes away takes the focus with it. */
  onCommand(): void;
}

export function Composer({ live, question, text, fieldRef, onInput, onCommand }: Props) {
  const command = useAction();
  /** What Retry repeats. A message is read from the field anew, as it may have been edited. */
  const lastCommand = useRef<() => Promise<void>>(sayText);
  const chat = live.snapshot.value;
  const isPending = question.status === "pending";
  const isReplying = chat?.state === "generating";
  const tooLong = excess(text, MESSAGE_CHARS);
  const canSend = isPending && text.trim() !== "" && !tooLong && !command.isBusy;

  async function sayText() {
    const typed = () => draftOf(question.questionId)?.message ?? "";
    const sent = typed();
    if (sent.trim() === "") return;
    await live.say({ text: sent });
    if (typed().startsWith(sent)) onInput(typed().slice(sent.length).trimStart());
  }

  function run(action: () => Promise<void>) {
    onCommand();
    lastCommand.current = action;
    void command.run(action);
  }

  function retry() {
    live.refresh();
    if (command.failure) run(lastCommand.current);
    else onCommand();
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (canSend) run(sayText);
  }

  return (
    <>
      {isPending && <Problem failure={command.failure ?? live.failure.value} onRetry={retry} />}
      {chat && !isReplying && (
        <div class="starters">
          {STARTERS.map(([starter, label]) => (
            <button key={starter} type="button" onClick={() => run(() => live.say({ starter }))}>
              {label}
            </button>
          ))}
        </div>
      )}
      <textarea
        ref={fieldRef}
        aria-label="Message"
        rows={1}
        placeholder={isReplying ? "Steer the reply" : "Ask about this question"}
        value={text}
        onInput={(event) => onInput(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      {tooLong && (
        <p class="notice bad" role="alert">
          {tooLong}
        </p>
      )}
      <div class="buttons">
        {command.isBusy && !chat && <p class="quiet">It goes once the chat has started.</p>}
        {isReplying && (
          <button type="button" onClick={() => run(() => live.stop())}>
            Stop
          </button>
        )}
        <button type="button" class="primary" disabled={!canSend} onClick={() => run(sayText)}>
          Send
        </button>
      </div>
    </>
  );
}
