// Answers and cancellations on their way. Nothing else in the page resolves a question.
//
// Each names the revision that the person read, and is held for five seconds, in which it can be
// undone. Its draft is kept until the server has confirmed it.
import { batch, effect, type Signal, signal } from "@preact/signals";

import { announce } from "../announce";
import { call, path } from "../api";
import { Failure } from "../failure";
import type { Question, ResolvedQuestion } from "../generated";
import { forget, pending } from "../live/feed";
import { go, questionPath } from "../router";
import { endingOf, titleOf } from "../words";
import { draftOf, dropDraft } from "./draft";

const UNDO_MS = 5000;

export interface Decision {
  action: "answer" | "cancel";
  /** Such as "Sending Redis". */
  summary: string;
  fields: { selectedValues?: string[]; note: string; expectedRevision: number };
}

export interface Outgoing extends Decision {
  questionId: string;
  title: string;
  /** Tells whether another tab has edited the draft since. */
  draftSavedAt: number | undefined;
  timer: number;
  /** Whether it is too late to undo. */
  isPosted: boolean;
}

export interface Unsent extends Outgoing {
  failure: Failure;
}

// All are by question id.
export const outbox = signal(new Map<string, Outgoing>());
export const unsent = signal(new Map<string, Unsent>());
/** As the server gave them back, which is before the feed tells of them. */
export const resolvedHere = signal(new Map<string, Question>());

export function startOutbox(): void {
  // A hidden page may be frozen or closed without another event.
  const postAll = () => outbox.value.forEach((outgoing) => void post(outgoing));
  document.addEventListener("visibilitychange", () => document.hidden && postAll());
  addEventListener("pagehide", postAll);

  // Only the reply may have been lost. Either way, no agent waits for that question any more.
  effect(() => {
    for (const { questionId, failure } of unsent.value.values())
      if (failure.code === "unreachable" && !pending.value.has(questionId))
        dismissUnsent(questionId);
  });
}

export function sendSoon(question: Question, decision: Decision): void {
  const { questionId } = question;
  if (outbox.value.has(questionId)) return;
  const outgoing: Outgoing = {
    ...decision,
    questionId,
    title: titleOf(question),
    draftSavedAt: draftOf(questionId)?.savedAt,
    timer: setTimeout(() => post(outgoing), UNDO_MS),
    isPosted: false,
  };
  dismissUnsent(questionId);
  put(outbox, questionId, outgoing);
}

export function undo(questionId: string): void {
  const outgoing = outbox.value.get(questionId);
  if (!outgoing || outgoing.isPosted) return;
  clearTimeout(outgoing.timer);
  batch(() => {
    put(outbox, questionId, undefined);
    go(questionPath(questionId));
  });
}

export function dismissUnsent(questionId: string): void {
  if (unsent.value.has(questionId)) put(unsent, questionId, undefined);
}

/** In Markdown. */
export function whyUnsent({ action, failure }: Unsent): string {
  const lead = `Your ${action === "answer" ? "answer" : "cancellation"} was not sent.`;
  const { request } = failure.body;
  if (request?.resolution) return `${lead} The question was already ${endingOf(request)}.`;
  if (failure.code === "stale_revision") return `${lead} The agent had revised the question.`;
  return `${lead} ${failure.describe()}`;
}

async function post(outgoing: Outgoing) {
  const { questionId, action, fields, timer, isPosted } = outgoing;
  if (isPosted) return;
  clearTimeout(timer);
  put(outbox, questionId, { ...outgoing, isPosted: true });
  const url = path`/api/requests/${questionId}/${action}`;
  const reply = await call<ResolvedQuestion>("POST", url, fields, { outlivesPage: true }).catch(
    Failure.from,
  );
  batch(() => {
    put(outbox, questionId, undefined);
    if (reply instanceof Failure) return put(unsent, questionId, { ...outgoing, failure: reply });
    put(resolvedHere, questionId, reply.request);
    forget(questionId);
    if (draftOf(questionId)?.savedAt === outgoing.draftSavedAt) dropDraft(questionId);
    const masked = reply.diagnostics.length > 0 ? ", with a secret masked" : "";
    announce(`${action === "answer" ? "Answer sent" : "Question cancelled"}${masked}`);
  });
}

function put<T>(held: Signal<Map<string, T>>, key: string, value: T | undefined) {
  const next = new Map(held.value);
  if (value === undefined) next.delete(key);
  else next.set(key, value);
  held.value = next;
}
