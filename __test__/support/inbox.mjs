// A running web inbox, and questions to put in it.
import assert from "node:assert/strict";

import { bin } from "./sandbox.mjs";
import { until } from "./until.mjs";

/** Runs `postbox serve` on a free port, unless `flags` name one, until the test ends. */
export async function serve(t, place, ...flags) {
  const port = flags.includes("--port") ? [] : ["--port", "0"];
  const { child, output, done } = place.start("postbox", "serve", "--json", ...port, ...flags);
  const kill = (signal = "SIGKILL") => (child.kill(signal), done);
  t.after(() => kill());
  await until(() => output.stdout.endsWith("\n") || child.exitCode !== null, "the server");
  const started = JSON.parse(output.stdout);
  assert.ok(started.ok, output.stdout);

  /** The reply's JSON, with its HTTP status as `http`. */
  async function api(method, path, body, token = started.token) {
    const headers = { authorization: `Bearer ${token}` };
    const reply = await fetch(started.url + path, { method, headers, body: JSON.stringify(body) });
    return { ...(await reply.json()), http: reply.status };
  }

  /** Pairs as a phone would, and gives its device and token. */
  function pair(name) {
    return api("POST", "/api/pair", { name }, place.json("postbox", "pair").code);
  }

  /** Collects the feed's events. `ended` turns true when the server closes it. */
  async function follow(token = started.token) {
    const headers = { authorization: `Bearer ${token}` };
    const reply = await fetch(`${started.url}/api/state/events`, { headers });
    const feed = { events: [], ended: false };
    const read = async () => {
      let rest = "";
      for await (const chunk of reply.body.pipeThrough(new TextDecoderStream())) {
        const blocks = (rest + chunk).split("\n\n");
        rest = blocks.pop();
        for (const block of blocks) {
          const [name, data] = [/^event: (.*)/m, /^data: (.*)/m].map(
            (field) => block.match(field)?.[1],
          );
          if (data)
            feed.events.push({ name, bytes: Buffer.byteLength(block), ...JSON.parse(data) });
        }
      }
    };
    void read()
      .catch(() => {})
      .then(() => (feed.ended = true));
    await until(() => feed.events.length > 0);
    return feed;
  }

  return { ...started, port: new URL(started.url).port, output, done, kill, api, pair, follow };
}

export const QUESTION = {
  question: "Which store should hold the sessions?",
  ambiguity: "Both fit, and the brief names neither.",
  options: [
    { value: "redis", label: "Redis" },
    { value: "postgres", label: "Postgres" },
  ],
};

/** Asks from the command line, and gives the question's id. */
export function ask(place, fields = {}) {
  const input = JSON.stringify({ ...QUESTION, ...fields });
  const args = [bin, "postbox", "ask", "--input", "-", "--json"];
  return JSON.parse(place.must(process.execPath, args, { input })).questionId;
}
