// The buttons and notices below a question.
import type { RefObject } from "preact";
import { useEffect } from "preact/hooks";

import { Inline } from "../parts/markdown";
import type { Answer } from "./answer";
import { JumpToOptions } from "./jump";
import { dismissUnsent, type Outgoing, undo, unsent, whyUnsent } from "./outbox";

export function AnswerButtons(props: {
  answer: Answer;
  choices: RefObject<HTMLElement | null>;
  isSettled: boolean;
  onCancel(): void;
  onSend(): void;
}) {
  const { chosen, isComplete } = props.answer;
  return (
    <div class="buttons">
      <button type="button" class="plain" aria-label="Cancel question" onClick={props.onCancel}>
        <span>
          Cancel<span class="roomy"> question</span>
        </span>
      </button>
      <p class="chosen">
        <Inline text={chosen.map(({ label }) => label).join(", ")} />
      </p>
      {chosen.length === 0 && <JumpToOptions options={props.choices} />}
      <button
        type="button"
        class="primary"
        disabled={!isComplete}
        aria-disabled={!props.isSettled}
        // With the focus on it, a stray space would press it.
        onMouseDown={(event) => event.preventDefault()}
        onClick={props.onSend}
      >
        Send answer
        <kbd aria-hidden="true">↵</kbd>
      </button>
    </div>
  );
}

export function SendingBar({ outgoing }: { outgoing: Outgoing }) {
  return (
    <div class="buttons">
      <p class="sending" role="status">
        <Inline text={`${outgoing.summary}…`} />
      </p>
      <button type="button" disabled={outgoing.isPosted} onClick={() => undo(outgoing.questionId)}>
        Undo
      </button>
    </div>
  );
}

export function RevisedNotice(props: { removed: string[]; isSettled: boolean; onRead(): void }) {
  return (
    <div class="notice warm" role="alert">
      <p>
        The agent has revised this question. Read it again.
        {props.removed.length > 0 && (
          <Inline text={` Your choice “${props.removed.join(", ")}” is no longer offered.`} />
        )}
      </p>
      <button
        type="button"
        aria-disabled={!props.isSettled}
        onClick={() => props.isSettled && props.onRead()}
      >
        I have read it
      </button>
    </div>
  );
}

/** Once the person has seen it here and left, no banner repeats it. */
export function UnsentNotice({ questionId }: { questionId: string }) {
  useEffect(() => () => dismissUnsent(questionId), [questionId]);
  const failed = unsent.value.get(questionId);
  if (!failed) return null;
  return (
    <div class="notice bad" role="alert">
      <p>
        <Inline text={whyUnsent(failed)} />
      </p>
    </div>
  );
}
