// One event stream for all tabs, since a browser has only six connections to a server.
//
// The tab that was last opened or shown leads: it holds the stream and passes every event on.
// A new stream starts with a snapshot, so no state has to be handed over.
// Web Locks could choose the leader, but a page served over plain HTTP has none.
import { follow, type StreamEvent } from "./stream";

const BEAT_MS = 1000;
/** How long a tab waits for a leader that froze or crashed. A hidden leader may beat only once a minute. */
const PATIENCE_MS = { visible: 3000, hidden: 90_000 };

type TabEvent = StreamEvent | { type: "claim" | "beat" | "left" };

/** Like `follow`. */
export function followShared(url: string, listen: (event: StreamEvent) => void): () => void {
  const tabs = new BroadcastChannel(url);
  /** Of the leader. Each new leader takes a higher one. */
  let rank = 0;
  let heardAt = 0;
  /** Set while this tab leads. */
  let unfollow: (() => void) | undefined;

  // oxlint-disable-next-line unicorn/require-post-message-target-origin -- a channel has none
  const tell = (event: TabEvent) => tabs.postMessage({ rank, event });

  function lead() {
    stepDown();
    rank = Math.max(Date.now(), rank + 1) + Math.random();
    tell({ type: "claim" });
    unfollow = follow(url, (event) => {
      tell(event);
      listen(event);
    });
  }

  function stepDown() {
    unfollow?.();
    unfollow = undefined;
  }

  function leave() {
    if (unfollow) tell({ type: "left" });
    stepDown();
  }

  function hear({ data }: MessageEvent<{ rank: number; event: TabEvent }>) {
    const { event } = data;
    if (data.rank < rank) return;
    // Without a leader's claim, this tab has missed its snapshot too.
    const hasMissedClaim = data.rank > rank && event.type !== "claim";
    rank = data.rank;
    heardAt = Date.now();
    stepDown();
    if (hasMissedClaim || event.type === "left") lead();
    else if (event.type === "data" || event.type === "broken") listen(event);
  }

  const beating = setInterval(() => {
    if (unfollow) tell({ type: "beat" });
    else if (Date.now() - heardAt > PATIENCE_MS[document.visibilityState]) lead();
  }, BEAT_MS);
  const listening = new AbortController();
  const { signal } = listening;
  tabs.addEventListener("message", hear);
  addEventListener("pagehide", leave, { signal });
  document.addEventListener("visibilitychange", () => document.hidden || lead(), { signal });

  lead();
  return () => {
    leave();
    listening.abort();
    clearInterval(beating);
    tabs.close();
  };
}
