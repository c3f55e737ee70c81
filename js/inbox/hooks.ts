import { signal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { get, path, send } from "./api";
import { Failure } from "./failure";
import { epoch } from "./live/feed";

const POLL_MS = 400;

// The styles use the same widths.
/** Whether the queue and a question fit side by side. */
export const isWide = matches("(min-width: 820px)");
/** Whether Chat fits beside a question too. */
export const hasRoomForChat = matches("(min-width: 1180px)");

function matches(mediaQuery: string) {
  const media = matchMedia(mediaQuery);
  const held = signal(media.matches);
  media.addEventListener("change", () => (held.value = media.matches));
  return held;
}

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

/** Reads `url` again and again while the page is in view, for what changes outside the postbox's store. */
export function usePoll<T>(url: string): Pick<Loaded<T>, "data" | "failure"> {
  const [state, setState] = useState<{ data?: T; failure?: Failure }>({});
  useEffect(() => {
    let isCurrent = true;
    let timer: number;
    async function poll() {
      if (!document.hidden)
        await get<T>(url).then(
          (data) => setState({ data }),
          (cause) => setState(({ data }) => ({ data, failure: Failure.from(cause) })),
        );
      if (isCurrent) timer = setTimeout(poll, POLL_MS);
    }
    void poll();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [url]);
  return state;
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
