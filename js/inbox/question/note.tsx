import type { RefObject } from "preact";
import { useRef } from "preact/hooks";

import type { Question } from "../generated";
import { resumeShortcuts } from "../input/keyboard";
import type { Answer } from "./answer";

interface Props {
  fieldRef: RefObject<HTMLTextAreaElement | null>;
  question: Question;
  answer: Answer;
  text: string;
  isLocked: boolean;
  onInput(text: string): void;
  /** Says whether the answer went. */
  onSend(): boolean;
}

/** It stays after the question is resolved if it holds unsent text, or is being typed in. */
export function NoteField({ fieldRef, question, answer, text, isLocked, onInput, onSend }: Props) {
  const isPending = question.status === "pending";
  const isLeftOver = useRef(false);
  if (!isPending) {
    const hasFocus = fieldRef.current !== null && fieldRef.current === document.activeElement;
    isLeftOver.current ||= hasFocus || (text !== "" && text !== question.resolution?.note);
    if (!isLeftOver.current) return null;
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Escape") fieldRef.current?.blur();
    if (event.key !== "Enter" || !(event.metaKey || event.ctrlKey) || event.repeat) return;
    event.preventDefault();
    if (onSend()) resumeShortcuts();
  }

  const isText = question.mode === "text";
  const hint = answer.needsNote ? "Say what you want instead" : "Add a note for the agent";
  return (
    <div class="note">
      {!isPending && <p class="quiet">Your {isText ? "answer" : "note"} was not sent:</p>}
      <textarea
        ref={fieldRef}
        aria-label={isText ? "Answer" : "Note"}
        class={isText ? "tall" : undefined}
        rows={1}
        placeholder={isPending ? (isText ? "Write your answer" : hint) : undefined}
        readOnly={isLocked}
        value={text}
        onInput={(event) => onInput(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      {isPending && answer.noteExcess && (
        <p class="notice bad" role="alert">
          {answer.noteExcess}
        </p>
      )}
    </div>
  );
}
