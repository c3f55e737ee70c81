import { useId } from "preact/hooks";

import type { QuestionMode, QuestionOption } from "../generated";
import { Inline, Markdown } from "../parts/markdown";

export const OTHER: QuestionOption = { value: "other", label: "Other" };

interface Props {
  option: QuestionOption;
  mode: QuestionMode;
  isChosen: boolean;
  shortcut?: string;
  /** Absent once the choice can no longer change. */
  onChoose?(): void;
}

export function OptionCard({ option, mode, isChosen, shortcut, onChoose }: Props) {
  const id = useId();
  // The whole card chooses, but its text can still be selected and its links followed.
  const onClick = ({ target }: MouseEvent) => {
    if (!(target as Element).closest("a, label, input") && getSelection()?.isCollapsed !== false)
      onChoose?.();
  };
  return (
    <div class="option" onClick={onClick}>
      <input
        id={id}
        type={mode === "multi" ? "checkbox" : "radio"}
        name="option"
        value={option.value}
        checked={isChosen}
        disabled={!onChoose}
        aria-describedby={`${id}-about`}
        onChange={onChoose}
      />
      <div class="option-head">
        <label for={id}>
          <Inline text={option.label} />
        </label>
        {option.recommended && <span class="badge good">Recommended</span>}
        {option.provenance === "chat" && <span class="badge cool">Suggested in Chat</span>}
        {option === OTHER && onChoose && <span class="quiet">Say what you want in the note</span>}
      </div>
      {shortcut && <kbd aria-hidden="true">{shortcut}</kbd>}
      <div class="option-about" id={`${id}-about`}>
        {option.description && <Markdown text={option.description} />}
        {option.impact && (
          <div class="impact">
            <span class="label">Impact</span>
            <Markdown text={option.impact} />
          </div>
        )}
      </div>
    </div>
  );
}
