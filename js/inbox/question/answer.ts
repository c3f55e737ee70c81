// What a draft amounts to for the question as it now stands.
import type { Question, QuestionOption } from "../generated";
import { excess } from "../words";
import type { Draft } from "./draft";
import { OTHER } from "./option";

const NOTE_CHARS = 128_000;

export interface Answer {
  /** Those on offer, with Other. */
  options: QuestionOption[];
  chosen: QuestionOption[];
  /** The labels of choices that a revision has removed. */
  removed: string[];
  /** Whether the person has yet to confirm that they have read this revision. */
  isRevised: boolean;
  needsNote: boolean;
  noteExcess: string | undefined;
  isComplete: boolean;
}

export function answerOf(question: Question, draft: Draft): Answer {
  const isText = question.mode === "text";
  const options = isText ? [] : [...question.options, OTHER];
  const chosen = options.filter(({ value }) => draft.values.includes(value));
  const removed = draft.values.flatMap((value, at) =>
    options.some((option) => option.value === value) ? [] : (draft.labels?.[at] ?? value),
  );
  const isRevised = draft.revision !== question.revision;
  const needsNote = (isText || chosen.includes(OTHER)) && draft.note.trim() === "";
  const tooLong = noteExcess(draft.note);
  const isComplete = (isText || chosen.length > 0) && !needsNote && !isRevised && !tooLong;
  return { options, chosen, removed, isRevised, needsNote, noteExcess: tooLong, isComplete };
}

export function noteExcess(note: string): string | undefined {
  return excess(note, NOTE_CHARS);
}

/** The part of a draft that holds a choice. */
export function choiceOf(chosen: QuestionOption[]): Pick<Draft, "values" | "labels"> {
  return { values: chosen.map(({ value }) => value), labels: chosen.map(({ label }) => label) };
}
