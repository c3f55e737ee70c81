import assert from "node:assert/strict";
import { test } from "node:test";

import { hook } from "./support/postbox.mjs";
import { driftOf, sandbox, workspace } from "./support/sandbox.mjs";

const start = (place, id) =>
  place.pappra("checkpoint", "--task", id, "--objective", `Finish ${id}`);
const landsOn = (place) => {
  const saved = place.json("checkpoint", "--decision", "d");
  return saved.checkpoint?.taskId ?? saved.code;
};

test("a session keeps its task through `/clear`, and ends although its directory is gone", async (t) => {
  const app = workspace(t);
  start(app.as("one"), "a");
  start(app.as("two"), "b");
  await hook(app, "one", "SessionEnd", { reason: "clear" });
  assert.match(await hook(app, "three", "SessionStart", { source: "clear" }), /Task a:/);
  assert.equal(landsOn(app.as("three")), "a");
  await hook(app, "three", "SessionEnd", { cwd: app.path("removed/worktree") });
  assert.equal(app.as("four").json("resume", "a").executionAllowed, true);
});

test("a path in a note may start at the repository that the author is in", (t) => {
  const team = sandbox(t).at("team");
  const [api] = ["api", "web"].map((name) => team.repo(name, { "src/auth.js": "1" }));
  team.init();
  start(api, "a");
  api.at("src").pappra("checkpoint", "--decision", "See src/auth.js");
  assert.equal(api.write({ "src/auth.js": "2" }).json("resume").staleNoteCount, 1);
});

test("tasks that a new workspace id leaves behind are pointed out", (t) => {
  const app = workspace(t);
  start(app, "a");
  const config = JSON.parse(app.read(".pappra/workspace.json"));
  app.write({ ".pappra/workspace.json": { ...config, workspaceId: crypto.randomUUID() } });
  assert.match(app.run("resume", "a").stderr, RegExp(`also has tasks.*${config.workspaceId}`));
  assert.match(app.run("doctor").stdout, /also has tasks/);
});

test("prune previews, and deletes only closed tasks and what only they need", (t) => {
  const app = workspace(t);
  start(app.write({ "old.txt": "only in old" }), "old");
  app.remove("old.txt");
  start(app.write({ "kept.txt": "kept" }), "kept");
  assert.equal(app.json("task", "prune", "old", "--apply").code, "task_open");
  app.pappra("task", "close", "old");
  assert.deepEqual(
    [app.json("task", "list").hiddenClosed, app.json("task", "prune", "--apply").tasks],
    [1, []],
  );

  const preview = app.json("task", "prune", "--older-than", "0");
  assert.deepEqual(
    [preview.tasks, preview.blobs, app.json("task", "list", "--all").total],
    [["old"], 4, 2],
  );
  app.pappra("task", "prune", "old", "--apply");
  assert.deepEqual(
    app.json("task", "list", "--all").tasks.map(({ taskId }) => taskId),
    ["kept"],
  );
  assert.deepEqual(driftOf(app.write({ "kept.txt": "edited" })), ["changed kept.txt"]);
  assert.equal(app.json("resume").codeDrift.repositories[0].patchStatus, "unchanged");
});

test("the command line explains itself", (t) => {
  const outside = sandbox(t);
  assert.match(outside.pappra(), /no Pappra workspace here[^]* init`/);
  assert.equal(outside.json("resume").code, "workspace_missing");
  assert.equal(outside.json("--version").name, "@phyzess/pappra");
  assert.ok(outside.json("--help").commands.includes("checkpoint"));
  for (const args of [
    ["--nope"],
    ["-v", "-h"],
    ["-v", "doctor"],
    ["resume", "--apply"],
    ["task"],
  ]) {
    const { exit, code } = outside.json(...args);
    assert.deepEqual([exit, code], [2, "invalid_arguments"], args.join(" "));
  }
  for (const shell of ["bash", "zsh", "fish", "powershell"])
    assert.match(outside.pappra("completions", shell), /next-action/);
});

test("tasks move to the store when a plain directory becomes a repository", (t) => {
  const app = sandbox(t).at("app").write({ a: "1" }).init();
  start(app, "a");
  app.repo(".", {});
  start(app, "b");
  assert.equal(landsOn(app), "b");
  app.git("clean", "-qfdx");
  assert.equal(app.json("resume", "a").codeDrift.status, "unchanged");
});
