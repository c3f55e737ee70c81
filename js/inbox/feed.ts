// The live queue: a snapshot from the server, and then its changes.
import { batch, computed, effect, signal } from "@preact/signals";

import { follow, get, token } from "./api";
import type {
  Health,
  PostboxChanges,
  PostboxProject,
  PostboxSession,
  QuestionSummary,
} from "./generated";

export const pending = signal(new Map<string, QuestionSummary>());
export const sessions = signal(new Map<string, PostboxSession>());
export const projects = signal(new Map<string, PostboxProject>());
export const health = signal<Health | undefined>(undefined);
export const connection = signal<"connecting" | "live" | "lost">("connecting");
/** Counts snapshots. Whatever was loaded before the latest may have missed a change. */
export const epoch = signal(0);
/** Counts the questions that left the queue. */
export const resolvedCount = signal(0);
/** How many are pending. A tab that does not follow the feed hears it from one that does. */
export const count = signal(0);

export const filter = signal("");

export interface Group {
  projectId: string;
  rows: { question: QuestionSummary; depth: number }[];
}

/** By project, oldest first, with follow-ups under their parent. */
export const queue = computed((): Group[] => {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = ({ title, projectId }: QuestionSummary) =>
    words.every((word) => `${title} ${projectName(projectId)}`.toLowerCase().includes(word));
  const shown =
    words.length > 0
      ? new Map([...pending.value].filter(([, one]) => matches(one)))
      : pending.value;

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

export function projectName(id: string): string {
  return projects.value.get(id)?.name ?? "Project";
}

/** The question `step` places from this one in the queue; the first, if this one is not in it. */
export function neighbour(id: string | undefined, step: 1 | -1): string | undefined {
  const order = queue.value.flatMap(({ rows }) => rows.map(({ question }) => question.questionId));
  const at = order.indexOf(id ?? "");
  return at < 0 ? order[0] : order[at + step];
}

/** Takes a question that this page resolved out of the queue, ahead of the feed. */
export function forget(id: string): void {
  pending.value = new Map([...pending.value].filter(([other]) => other !== id));
}

export function startFeed(): void {
  // A browser has six connections to a server, so only one hidden tab may keep one.
  const isVisible = signal(!document.hidden);
  const isKeeper = signal(!navigator.locks);
  const isFollowing = computed(
    () => token.value !== undefined && (isVisible.value || isKeeper.value),
  );
  document.addEventListener("visibilitychange", () => (isVisible.value = !document.hidden));
  void navigator.locks?.request("feed", () => new Promise(() => (isKeeper.value = true)));

  const tabs = new BroadcastChannel("count");
  tabs.addEventListener("message", ({ data }) => (count.value = data));
  // oxlint-disable-next-line unicorn/require-post-message-target-origin -- a channel has none
  effect(() => void (epoch.value > 0 && tabs.postMessage((count.value = pending.value.size))));

  void checkHealth();
  effect(() => {
    if (!isFollowing.value) return undefined;
    return follow<PostboxChanges>("/api/state/events", {
      onOpen: checkHealth,
      onEvent: (changes, name) => batch(() => apply(changes, name === "snapshot")),
      onBreak: () => (connection.value = "lost"),
    });
  });
}

function apply(changes: PostboxChanges, isSnapshot: boolean) {
  function update<T>(
    held: { value: Map<string, T> },
    items: T[],
    id: (item: T) => string,
    gone: string[] = [],
  ) {
    if (!isSnapshot && items.length + gone.length === 0) return;
    const next = new Map(isSnapshot ? [] : held.value);
    for (const item of items) next.set(id(item), item);
    for (const key of gone) next.delete(key);
    held.value = next;
  }
  const resolved = changes.requests
    .filter(({ status }) => status !== "pending")
    .map((one) => one.questionId);
  update(pending, changes.requests, (one) => one.questionId, resolved);
  update(sessions, changes.sessions, (one) => one.sessionId, changes.hiddenSessions);
  update(projects, changes.projects, (one) => one.projectId);
  resolvedCount.value += resolved.length;
  if (isSnapshot) epoch.value++;
  connection.value = "live";
}

/** A server of another build needs its own page. Drafts survive the reload. */
async function checkHealth() {
  const now = await get<Health>("/healthz").catch(() => undefined);
  if (now && health.value && now.buildId !== health.value.buildId) location.reload();
  health.value = now ?? health.value;
}
