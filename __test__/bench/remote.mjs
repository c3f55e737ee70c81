// 200 remote agents and 20 viewers on loopback for a minute. Each agent is the real client: it asks,
// revises, waits and reads, while a person answers through the HTTP API.
import { setTimeout as sleep } from "node:timers/promises";

import { PostboxService } from "../../dist/postbox.js";
import { QUESTION, serve } from "../support/inbox.mjs";
import { report } from "./measure.mjs";

const [AGENTS, VIEWERS, RUN_MS] = [200, 20, 60_000];
/** The mean pause between the steps of one question. */
const PAUSE_MS = 5000;

export default async function remote(place) {
  const cleanups = [];
  try {
    await measure(place, await serve({ after: (cleanup) => cleanups.push(cleanup) }, place));
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}

async function measure(place, server) {
  const repo = place.repo("app", { "README.md": "" }).init();
  const { token } = place.json("postbox", "pair", "--agent");
  const env = {
    ...place.env,
    PAPPRA_DATA_HOME: place.path("far"),
    PAPPRA_POSTBOX_URL: server.url,
    PAPPRA_POSTBOX_TOKEN: token,
  };
  const viewers = await Promise.all(Array.from({ length: VIEWERS }, () => view(server)));
  /** When each change was begun, by the state that it leads to. */
  const begun = new Map();
  const [errors, wakes] = [[], []];
  const ends = performance.now() + RUN_MS;
  const step = async (action, leadsTo) => {
    const started = performance.now();
    const result = await action();
    if (!result.ok) errors.push(result.message);
    else if (leadsTo) begun.set(leadsTo(result), started);
    return result;
  };

  async function work(_, n) {
    const agent = new PostboxService(repo.dir, { env, host: "pi", session: `agent-${n}` });
    const pause = () => sleep(Math.random() * 2 * PAUSE_MS);
    for (await pause(); performance.now() < ends; await pause()) {
      const { questionId } = await step(() => agent.ask(QUESTION), stateOf);
      const waiting = step(() => agent.wait({ waitMs: RUN_MS }));
      await pause();
      const revision = {
        questionId,
        expectedRevision: 1,
        expectedOwnerRevision: 1,
        question: "Which, then?",
        ambiguity: "Both fit.",
      };
      await step(() => agent.writeQuestion({ action: "revise", ...revision }), stateOf);
      await pause();
      const answered = performance.now();
      await step(
        () =>
          server.api("POST", `/api/requests/${questionId}/answer`, { selectedValues: ["redis"] }),
        ({ request }) => stateOf(request),
      );
      if ((await waiting).type !== "answer") errors.push("a wait ended without the answer");
      wakes.push(performance.now() - answered);
      await step(() => agent.getAnswer(questionId));
    }
  }
  await Promise.all(Array.from({ length: AGENTS }, work));
  await sleep(1000);

  // Two changes in quick succession may reach a viewer as one, which shows both.
  const seenAt = (seen, state) => {
    const [id] = state.split(" ");
    const states = [`${id} 1 pending`, `${id} 2 pending`, `${id} 2 answered`];
    return Math.min(...states.slice(states.indexOf(state)).map((it) => seen.get(it) ?? Infinity));
  };
  const delays = viewers.flatMap((seen) =>
    [...begun].map(([state, at]) => seenAt(seen, state) - at),
  );
  const detail = `${begun.size} changes; median ${percentile(delays, 50).toFixed(0)} ms`;
  report("errors", errors.length, { unit: "", atMost: 0, detail: errors[0] });
  report("99% of changes reach every viewer within", percentile(delays, 99), {
    unit: " ms",
    atMost: 250,
    detail,
  });
  report("99% of answers end their agent's wait within", percentile(wakes, 99), { unit: " ms" });
}

const stateOf = ({ questionId, revision, status }) => `${questionId} ${revision} ${status}`;
const percentile = (values, rank) =>
  values.toSorted((a, b) => a - b)[Math.floor((values.length * rank) / 100)];

/** When this viewer first saw each state. */
async function view(server) {
  const seen = new Map();
  const { events } = await server.follow();
  events.push = ({ requests }) => {
    for (const state of requests.map(stateOf))
      if (!seen.has(state)) seen.set(state, performance.now());
  };
  return seen;
}
