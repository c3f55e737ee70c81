// A task's questions and answers travel with `task push` and `task pull`.
import assert from "node:assert/strict";
import { test } from "node:test";

import { agent, ask, change, DRAFT, png } from "./support/postbox.mjs";
import { sandbox, workspace } from "./support/sandbox.mjs";
import { everyObject, share, TOKEN } from "./support/work.mjs";

const push = (place) => place.json("task", "push", "--apply");
const codesOf = ({ diagnostics }) => diagnostics.map(({ code }) => code);

/** Two clones with a task, each with a postbox of its own. */
function machines(t) {
  const home = workspace(t);
  const { remote, clone } = share(home);
  home.pappra("checkpoint", "--task", "t", "--objective", "Work");
  return { home, remote, clone, away: clone.with({ HOME: sandbox(t).env.HOME }) };
}

test("the preview names them, and they arrive marked, without this machine's secrets and paths", async (t) => {
  const { home, remote, away } = machines(t);
  home.write({ "../shot.png": png(4, 4) });
  const asker = agent(home, "asking-session");
  const decided = await ask(asker, { question: `Keep ${home.dir}/db?` });
  const images = [{ path: home.path("../shot.png"), alt: "Shot" }];
  const waiting = await ask(asker, { question: "Which cache?", images });
  await change(asker, await ask(asker, { question: "Never mind?" }), "cancel");
  home.pappra("postbox", "answer", decided, "lite", "--note", `Use ${TOKEN} in ${home.env.HOME}/x`);

  const preview = home.pappra("task", "push");
  assert.match(
    preview,
    RegExp(`decision +${decided} Keep \\./db\\?\n +question +${waiting} Which cache`),
  );
  assert.equal(remote.git("for-each-ref", "refs/pappra"), "");
  push(home);
  for (const hidden of [TOKEN, home.dir, home.env.HOME, "asking-session", "Never mind"])
    assert.ok(!everyObject(remote).includes(hidden), hidden);
  assert.deepEqual(push(home).deliveries, []);

  assert.match(away.pappra("task", "pull"), /t brought 1 question waiting, and 1 resolved/);
  const story = away.pappra("resume", "t");
  assert.match(story, /Waiting for a person.*\n.*\(pulled from origin\) Which cache\?/);
  assert.match(
    story,
    /Decided by a person.*\n.*\(pulled from origin\) SQLite \(lite\), .* in ~\/x/,
  );
  assert.match(
    away.pappra("postbox", "show", decided),
    /pulled from origin[^]*from the remote origin/,
  );
  assert.equal(away.json("postbox", "show", waiting).pulled.imagesLeft, 1);
  assert.equal(away.pappra("task", "pull"), "Nothing new\n");
  assert.deepEqual(push(away).deliveries, []);
});

test("an answer given elsewhere comes back with no new checkpoint, unless the question has changed", async (t) => {
  const { home, away } = machines(t);
  const asker = agent(home, "one");
  const [kept, revised] = [await ask(asker), await ask(asker)];
  push(home);
  away.pappra("task", "pull");
  for (const id of [kept, revised]) away.pappra("postbox", "answer", id, "pg");
  assert.equal(push(away).deliveries[0].questions.length, 2);
  await change(asker, revised, "revise", { ...DRAFT, question: "Which to drop?" });
  const later = await ask(asker);

  assert.deepEqual(codesOf(home.json("task", "pull")), ["pulled_answer_ignored"]);
  const { answer, pulledFrom } = await asker.getAnswer(kept);
  assert.deepEqual([answer, pulledFrom], [["pg"], "origin"]);
  assert.equal((await asker.getAnswer(revised)).type, "pending");
  assert.deepEqual(
    push(home).deliveries[0].questions.map(({ questionId }) => questionId),
    [revised, later],
  );
});

test("the next session of the task inherits a pulled question, also in a second clone on one machine", async (t) => {
  const { home, clone } = machines(t);
  const original = await ask(agent(home, "one"));
  push(home);
  clone.pappra("task", "pull");
  const [{ questionId }] = clone.as("next").json("resume", "t").questions;
  assert.notEqual(questionId, original);
  clone.pappra("postbox", "answer", questionId, "lite");
  assert.deepEqual(clone.as("next").json("postbox", "wait", "--timeout", "5").answer, ["lite"]);

  push(clone);
  home.pappra("task", "pull");
  assert.deepEqual(home.json("postbox", "show", original).resolution.selectedValues, ["lite"]);
});

test("questions that cannot be read are refused, and the task is pulled all the same", async (t) => {
  const { home, remote, away } = machines(t);
  await ask(agent(home, "one"));
  const ref = push(home).deliveries[0].refs.find((name) => name.endsWith("/questions"));
  remote.git("update-ref", ref, "main");
  const pulled = away.json("task", "pull");
  assert.deepEqual([pulled.exit, pulled.tasks.length], [1, 1]);
  assert.deepEqual(codesOf(pulled), ["questions_not_carried"]);
  assert.equal(away.json("postbox", "list").total, 0);
});
