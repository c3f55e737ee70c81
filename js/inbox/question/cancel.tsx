import { useState } from "preact/hooks";

import type { Question } from "../generated";
import { useSettled } from "../input/taps";
import { Dialog } from "../parts/dialog";
import { endingOf } from "../words";
import { noteExcess } from "./answer";
import type { Draft, UpdateDraft } from "./draft";
import type { Decision } from "./outbox";

interface Props {
  question: Question;
  draft: Draft;
  updateDraft: UpdateDraft;
  onClose(): void;
  onConfirm(decision: Decision): void;
}

export function CancelDialog({ question, draft, updateDraft, onClose, onConfirm }: Props) {
  const [readRevision] = useState(draft.revision);
  const isSettled = useSettled();
  const reason = draft.reason ?? draft.note;
  const obstacle = obstacleTo(question, readRevision) ?? noteExcess(reason);

  function confirm() {
    const fields = { note: reason, expectedRevision: readRevision };
    if (isSettled) onConfirm({ action: "cancel", summary: "Cancelling the question", fields });
  }

  return (
    <Dialog title="Cancel this question?" onClose={onClose}>
      <p>The agent is told that no answer will come.</p>
      <textarea
        aria-label="Reason"
        placeholder="Give a reason, if you like"
        rows={2}
        autofocus
        value={reason}
        onInput={(event) => updateDraft({ reason: event.currentTarget.value })}
      />
      {obstacle && (
        <p class="notice warm" role="alert">
          {obstacle}
        </p>
      )}
      <div class="buttons">
        <button type="button" onClick={onClose}>
          {obstacle ? "Back to the question" : "Keep it"}
        </button>
        <button
          type="button"
          class="danger"
          disabled={obstacle !== undefined}
          aria-disabled={!isSettled}
          onClick={confirm}
        >
          Yes, cancel it
        </button>
      </div>
    </Dialog>
  );
}

function obstacleTo(question: Question, readRevision: number): string | undefined {
  if (question.status !== "pending") return `Meanwhile the question was ${endingOf(question)}.`;
  if (question.revision !== readRevision)
    return "The agent has revised this question. Read it again before you cancel it.";
  return undefined;
}
