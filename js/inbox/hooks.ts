import { signal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { Failure, get, path, send } from "./api";
import { epoch } from "./feed";

const wide = matchMedia("(min-width: 820px)");
/** Whether the queue and a question fit side by side. The styles use the same width. */
export const isWide = signal(wide.matches);
wide.addEventListener("change", () => (isWide.value = wide.matches));

export interface Loaded<T> {
  data?: T;
  failure?: Failure;
  reload(): void;
  set(data: T): void;
}

/** Reads `url`, and again when `version` changes or the server returns. The last reply stays meanwhile. */
export function useLoad<T>(url: string, version?: unknown): Loaded<T> {
  const [state, setState] = useState<{ data?: T; failure?: Failure }>({});
  const [attempt, setAttempt] = useState(0);
  useLayoutEffect(() => {
    let isCurrent = true;
    get<T>(url).then(
      (data) => isCurrent && setState({ data }),
      (cause) => isCurrent && setState(({ data }) => ({ data, failure: Failure.from(cause) })),
    );
    return () => void (isCurrent = false);
  }, [url, version, attempt, epoch.value]);
  return { ...state, reload: () => setAttempt((n) => n + 1), set: (data) => setState({ data }) };
}

/** Runs one action at a time, and keeps its failure. */
export function useAction() {
  const [state, setState] = useState<{ isBusy: boolean; failure?: Failure }>({ isBusy: false });
  const isRunning = useRef(false);
  async function run(action: () => Promise<unknown>) {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    const failure = await action().then(() => undefined, Failure.from);
    isRunning.current = false;
    setState({ isBusy: false, failure });
  }
  return { ...state, run };
}

/** An image's address in this page; `null` if it cannot be had. An `img` cannot send a token. */
export function useImage(id: string | null | undefined): string | null | undefined {
  const [image, setImage] = useState<{ id: string; url: string | null } | undefined>(undefined);
  useEffect(() => {
    if (!id) return undefined;
    const loading = send(path`/media/images/${id}`).then(async (reply) =>
      addressOf(await reply.blob()),
    );
    let isCurrent = true;
    void loading.catch(() => null).then((url) => isCurrent && setImage({ id, url }));
    return () => {
      isCurrent = false;
      loading.then(URL.revokeObjectURL, () => {});
    };
  }, [id, epoch.value]);
  return image?.id === id ? image?.url : undefined;
}

/** Opened in a tab, a blob has this page's origin. So an SVG, which can hold a script, is never one. */
async function addressOf(blob: Blob): Promise<string> {
  if (!blob.type.includes("svg")) return URL.createObjectURL(blob);
  return `data:image/svg+xml,${encodeURIComponent(await blob.text())}`;
}

/** Keys that work anywhere but in a text field or under a dialog. `handle` says whether it took the key. */
export function useShortcuts(handle: (key: string, target: HTMLElement) => boolean): void {
  const latest = useRef(handle);
  latest.current = handle;
  useLayoutEffect(() => {
    const listen = (event: KeyboardEvent) => {
      const target = event.target as HTMLElement;
      const isTyping = target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
      if (isTyping || event.altKey || document.querySelector("dialog[open]")) return;
      // A key that is held must not go on to answer the next question.
      if (event.key === "Enter" ? event.repeat : event.metaKey || event.ctrlKey) return;
      const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
      if (latest.current(key, target)) event.preventDefault();
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, []);
}
