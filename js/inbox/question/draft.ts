// What the person has chosen and written for a question but not sent. Every tab shares it.
import { signal } from "@preact/signals";
import { useState } from "preact/hooks";

import { recall, remember, rememberedKeys } from "../storage";

const PREFIX = "draft:";
const KEPT_MS = 30 * 86_400_000;

export interface Draft {
  values: string[];
  /** Of `values`, to name one that a revision removes. */
  labels?: string[];
  note: string;
  /** For cancelling. The note stands for it until it is edited. */
  reason?: string;
  /** For Chat. */
  message?: string;
  /** The question's `ownerRevision` when its chat was last seen with messages. */
  chattedAt?: number;
  /** The revision that the person has read. */
  revision: number;
  savedAt?: number;
}

export type UpdateDraft = (change: Partial<Draft>) => void;

/** Those changed since the page loaded, so that it works where storage is refused. */
const changed = signal(new Map<string, Draft | undefined>());

addEventListener("storage", ({ key }) => {
  if (key?.startsWith(PREFIX)) hold(key.slice(PREFIX.length), recall(key));
});

/** Without a stored draft, the person has read the revision that was shown first. */
export function useDraft(id: string, revision: number): [Draft, UpdateDraft] {
  const [blank] = useState<Draft>({ values: [], note: "", revision });
  const update: UpdateDraft = (change) => {
    const next = { ...(draftOf(id) ?? blank), ...change, savedAt: Date.now() };
    const { values, note, reason, message, chattedAt } = next;
    const isWorthKeeping = values.length > 0 || note || reason || message || chattedAt;
    remember(PREFIX + id, isWorthKeeping ? next : undefined);
    hold(id, next);
  };
  return [draftOf(id) ?? blank, update];
}

export function draftOf(id: string): Draft | undefined {
  return changed.value.has(id) ? changed.value.get(id) : recall(PREFIX + id);
}

export function dropDraft(id: string): void {
  remember(PREFIX + id, undefined);
  hold(id, undefined);
}

export function dropOldDrafts(): void {
  for (const key of rememberedKeys().filter((name) => name.startsWith(PREFIX)))
    if (Date.now() - (recall<Draft>(key)?.savedAt ?? 0) > KEPT_MS) remember(key, undefined);
}

function hold(id: string, draft: Draft | undefined) {
  changed.value = new Map(changed.value).set(id, draft);
}
