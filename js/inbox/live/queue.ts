// The questions that the person has yet to decide, in the order in which they are shown.
import { computed, signal } from "@preact/signals";

import type { QuestionSummary } from "../generated";
import { outbox } from "../question/outbox";
import { folded } from "../words";
import { pending, projectName } from "./feed";

export const filter = signal("");

/** Pending, and with no answer on its way. */
export const undecided = computed(() =>
  [...pending.value.values()].filter(({ questionId }) => !outbox.value.has(questionId)),
);

export interface Group {
  projectId: string;
  rows: { question: QuestionSummary; depth: number }[];
}

/** By project, oldest first, with follow-ups under their parent. */
export const queue = computed((): Group[] => {
  const words = folded(filter.value).split(/\s+/).filter(Boolean);
  const matches = ({ title, projectId }: QuestionSummary) =>
    words.every((word) => folded(`${title} ${projectName(projectId)}`).includes(word));
  const shown = new Map(undecided.value.filter(matches).map((one) => [one.questionId, one]));

  const below = new Map<string | undefined, QuestionSummary[]>();
  for (const question of shown.values()) {
    const parent = shown.get(question.parentQuestionId ?? "");
    const key = parent?.projectId === question.projectId ? parent.questionId : undefined;
    if (!below.has(key)) below.set(key, []);
    below.get(key)!.push(question);
  }
  const groups = new Map<string, Group>();
  const add = (question: QuestionSummary, depth: number) => {
    const { projectId, questionId } = question;
    if (!groups.has(projectId)) groups.set(projectId, { projectId, rows: [] });
    groups.get(projectId)!.rows.push({ question, depth });
    below.get(questionId)?.forEach((child) => add(child, depth + 1));
  };
  below.get(undefined)?.forEach((question) => add(question, 0));
  return [...groups.values()].toSorted((a, b) =>
    projectName(a.projectId).localeCompare(projectName(b.projectId)),
  );
});

/** The question `step` places from this one in the queue; the first, if this one is not in it. */
export function neighbour(id: string | undefined, step: 1 | -1): string | undefined {
  const order = queue.value.flatMap(({ rows }) => rows.map(({ question }) => question.questionId));
  const at = order.indexOf(id ?? "");
  return at < 0 ? order[0] : order[at + step];
}
