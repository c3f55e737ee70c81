// What passes by itself: an answer on its way, and what was just done.
import { announcement } from "../announce";
import { isIgnoringKeys, useShortcuts } from "../input/keyboard";
import { type Outgoing, outbox, undo } from "../question/outbox";
import { Icon } from "./icon";
import { Inline } from "./markdown";

/** `current` is the open question, which shows its own answer's progress. */
export function Toast({ current }: { current: string | undefined }) {
  const latest = [...outbox.value.values()].at(-1);
  useShortcuts((key) => {
    if (key === "u" && latest) undo(latest.questionId);
    return key === "u" && latest !== undefined;
  });
  return (
    <div class="toast" role="status">
      {isIgnoringKeys.value && <p>Shortcuts are off until you press Esc</p>}
      {latest && latest.questionId !== current ? (
        <Sending key={latest.questionId} outgoing={latest} />
      ) : (
        announcement.value && (
          <p>
            <Icon name="check" />
            {announcement.value}
          </p>
        )
      )}
    </div>
  );
}

function Sending({ outgoing: { questionId, summary, isPosted } }: { outgoing: Outgoing }) {
  return (
    <p class={isPosted ? undefined : "undoable"}>
      <span>
        <Inline text={summary} />
      </span>
      {!isPosted && (
        <button type="button" onClick={() => undo(questionId)}>
          Undo
          <kbd aria-hidden="true">U</kbd>
        </button>
      )}
    </p>
  );
}
