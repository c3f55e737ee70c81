// An unsent answer, kept in this browser.
import { useEffect, useState } from "preact/hooks";

import { recall, remember, rememberedKeys } from "../storage";

const PREFIX = "draft:";
const KEPT_MS = 30 * 86_400_000;

export interface Draft {
  values: string[];
  note: string;
  /** The revision that the person has read. */
  revision: number;
  savedAt?: number;
}

export function useDraft(id: string, revision: number): [Draft, (change: Partial<Draft>) => void] {
  const [draft, setDraft] = useState(() => draftOf(id) ?? { values: [], note: "", revision });
  // Another tab may hold the same question.
  useEffect(() => {
    const follow = ({ key }: StorageEvent) =>
      key === PREFIX + id &&
      setDraft((before) => draftOf(id) ?? { ...before, values: [], note: "" });
    addEventListener("storage", follow);
    return () => removeEventListener("storage", follow);
  }, [id]);
  const update = (change: Partial<Draft>) =>
    setDraft((before) => {
      const next = { ...before, ...change, savedAt: Date.now() };
      remember(PREFIX + id, next.values.length > 0 || next.note ? next : undefined);
      return next;
    });
  return [draft, update];
}

export function draftOf(id: string): Draft | undefined {
  return recall(PREFIX + id);
}

export function dropDraft(id: string): void {
  remember(PREFIX + id, undefined);
}

export function dropOldDrafts(): void {
  for (const key of rememberedKeys().filter((name) => name.startsWith(PREFIX)))
    if (Date.now() - (recall<Draft>(key)?.savedAt ?? 0) > KEPT_MS) remember(key, undefined);
}
