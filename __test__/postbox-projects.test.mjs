// Repositories that only share a workspace id are separate projects in the postbox.
import assert from "node:assert/strict";
import { cpSync, renameSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { PostboxService } from "../dist/postbox.js";
import { ask, hook } from "./support/postbox.mjs";
import { SAMPLES } from "./support/samples.mjs";
import { sandbox } from "./support/sandbox.mjs";

const DATA = "../home/.local/share/pappra";

function startTask(place, id = "setup") {
  place.pappra("checkpoint", "--task", id, "--objective", "Set up");
  return place;
}

/** Leaves one decision and one open question of a session that has ended. */
async function askAndLeave(place) {
  const asker = new PostboxService(place.dir, { env: place.env, host: "claude", session: "first" });
  place.pappra("postbox", "answer", await ask(asker, { question: "Settled?" }), "pg");
  const open = await ask(asker, { question: "Open?" });
  await hook(place, "first", "SessionEnd");
  return open;
}

/** Starts a session, and gives whether its brief has the decision and whether it took the open question. */
async function inherits(place, session, open) {
  const brief = await hook(place, session, "SessionStart", { source: "startup" });
  const { owner } = place.json("postbox", "show", open);
  return [brief.includes("Settled?"), owner.ownerId === session];
}

function copy(top, from, to) {
  cpSync(top.path(from), top.path(to), { recursive: true });
  return top.at(to);
}

test("a clone and a copy get nothing, while a worktree and the moved original do", async (t) => {
  const top = sandbox(t);
  const app = startTask(top.repo("app", { "a.js": "" }).init().commit());
  const open = await askAndLeave(app);

  top.git("clone", "-q", "app", "clone");
  assert.deepEqual(await inherits(startTask(top.at("clone")), "b", open), [false, false]);
  assert.deepEqual(await inherits(startTask(copy(top, "app", "copy")), "c", open), [false, false]);

  renameSync(app.dir, top.path("moved"));
  assert.deepEqual(await inherits(top.at("copy"), "d", open), [false, false]);
  assert.deepEqual(await inherits(startTask(top.at("moved")), "e", open), [true, true]);
  await hook(top.at("moved"), "e", "SessionEnd");

  top.at("moved").git("worktree", "add", "-q", "../linked");
  assert.deepEqual(await inherits(startTask(top.at("linked")), "f", open), [true, true]);

  // A new clone at the old path is not the old repository.
  top.git("clone", "-q", "clone", "app");
  assert.deepEqual(await inherits(startTask(top.at("app")), "g", open), [false, false]);
});

test("without Git, a copy gets nothing, and a moved folder keeps its questions", async (t) => {
  const top = sandbox(t).write({ "app/a.js": "" });
  const open = await askAndLeave(startTask(top.at("app").init()));
  assert.deepEqual(await inherits(startTask(copy(top, "app", "copy")), "b", open), [false, false]);
  renameSync(top.path("app"), top.path("moved"));
  assert.deepEqual(await inherits(startTask(top.at("moved")), "c", open), [true, true]);
});

test("what 0.2.0 stored reaches the repository that asked, and no other", (t) => {
  const top = sandbox(t);
  const stored = join(SAMPLES, "0.2.0");
  cpSync(join(stored, "data/postbox"), top.path(`${DATA}/postbox`), { recursive: true });
  const [ours, other] = ["ours", "other"].map((name) => {
    const repo = top.repo(name, { "a.js": "" });
    cpSync(join(stored, "checkout/workspace.json"), repo.path(".pappra/workspace.json"));
    return repo;
  });
  // This names the path that the questions came from, as it does after a move.
  cpSync(join(stored, "checkout/local/machine.json"), ours.path(".pappra/local/machine.json"));
  ours.write({ ".pappra/local/.gitignore": "*\n" });
  const { workspaceId } = JSON.parse(ours.read(".pappra/workspace.json"));
  const projects = (place) =>
    place.json("postbox", "list", "--all").questions.map(({ projectId }) => projectId);

  assert.doesNotMatch(startTask(other, "t").pappra("resume"), /Simpler/);
  assert.deepEqual(projects(other), [workspaceId, workspaceId]);

  assert.notEqual(projects(ours)[0], workspaceId);
  assert.match(startTask(ours, "t").pappra("resume"), /Simpler/);
  assert.doesNotMatch(other.pappra("resume"), /Simpler/);
});
