// What the server says is so: a snapshot, and then its changes.
import { batch, effect, signal } from "@preact/signals";

import { get, token } from "../api";
import { connectedAt } from "../failure";
import type {
  ChatAnnouncement,
  Health,
  PostboxChanges,
  PostboxProject,
  PostboxSession,
  QuestionSummary,
} from "../generated";
import { followShared } from "./shared-stream";
import type { StreamEvent } from "./stream";

export const pending = signal(new Map<string, QuestionSummary>());
export const sessions = signal(new Map<string, PostboxSession>());
export const projects = signal(new Map<string, PostboxProject>());
export const health = signal<Health | undefined>(undefined);
export const connection = signal<"connecting" | "live" | "lost">("connecting");
/** Counts snapshots. Whatever was loaded before the latest may have missed a change. */
export const epoch = signal(0);
/** Rises with every change to the store, also to its devices and settings. */
export const cursor = signal(0);
/** Counts the questions that left the queue. */
export const resolvedCount = signal(0);
export const chatListeners = new Set<(announcement: ChatAnnouncement) => void>();

export function projectName(id: string): string {
  return projects.value.get(id)?.name ?? "Project";
}

/** Takes a question that this page resolved out of the queue, ahead of the feed. */
export function forget(id: string): void {
  if (pending.value.has(id))
    pending.value = new Map([...pending.value].filter(([other]) => other !== id));
}

export function startFeed(): void {
  void checkHealth();
  effect(() => (token.value ? followShared("/api/state/events", take) : undefined));
}

function take(event: StreamEvent) {
  if (event.type === "broken") return void (connection.value = "lost");
  const data = JSON.parse(event.json);
  if (event.name === "chat") return chatListeners.forEach((listen) => listen(data));
  if (event.name === "snapshot") void checkHealth();
  batch(() => apply(data, event.name === "snapshot"));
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
  const merged = [...projects.value.keys()].filter(
    (id) => changes.projectIds?.includes(id) === false,
  );
  update(pending, changes.requests, (one) => one.questionId, resolved);
  update(sessions, changes.sessions, (one) => one.sessionId, changes.hiddenSessions);
  update(projects, changes.projects, (one) => one.projectId, merged);
  resolvedCount.value += resolved.length;
  cursor.value = changes.cursor;
  if (isSnapshot) epoch.value++;
  if (connection.value !== "live") connectedAt.value = performance.now();
  connection.value = "live";
}

/** A server of another build needs its own page. Drafts survive the reload. */
async function checkHealth() {
  const now = await get<Health>("/healthz").catch(() => undefined);
  if (now && health.value && now.buildId !== health.value.buildId) location.reload();
  health.value = now ?? health.value;
}
