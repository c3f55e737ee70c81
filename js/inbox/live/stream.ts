// Server-sent events, read with `fetch`, since `EventSource` cannot send a token.
import { createParser } from "eventsource-parser";

import { send } from "../api";

/** Three missed keepalives. A phone that changes network is told nothing else. */
const SILENCE_MS = 45_000;

export type StreamEvent = { type: "data"; name: string; json: string } | { type: "broken" };

/** Connects again after every break, until the returned function is called. */
export function follow(url: string, listen: (event: StreamEvent) => void): () => void {
  let isStopped = false;
  let failures = 0;
  let connection: AbortController;
  let timer: number;

  async function connect() {
    const own = (connection = new AbortController());
    const expectMore = () => {
      clearTimeout(timer);
      timer = setTimeout(() => own.abort(), SILENCE_MS);
    };
    try {
      expectMore();
      const response = await send(url, { signal: own.signal });
      const parser = createParser({
        onEvent: ({ data, event }) => listen({ type: "data", name: event ?? "", json: data }),
      });
      const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        if (isStopped) return;
        expectMore();
        failures = 0;
        parser.feed(chunk.value);
      }
      throw new Error("the stream ended");
    } catch {
      own.abort();
      if (isStopped) return;
      clearTimeout(timer);
      timer = setTimeout(connect, Math.min(200 * 2 ** failures++, 3000));
      listen({ type: "broken" });
    }
  }

  void connect();
  return () => {
    isStopped = true;
    clearTimeout(timer);
    connection.abort();
  };
}
