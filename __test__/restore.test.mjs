import assert from "node:assert/strict";
import * as fs from "node:fs";
import { test } from "node:test";

import { CheckpointService } from "../dist/continuity.js";
import { driftOf, sandbox, workspace } from "./support/sandbox.mjs";
import { COMMITTED, discardWork, makeWork, seeded, stateOf, TOKEN } from "./support/work.mjs";

const save = (app) => app.pappra("checkpoint", "--task", "t", "--objective", "Work");
const restore = (app, ...args) => app.json("task", "restore", "t", ...args);

/** A checkpoint of work that was then thrown away. */
function lost(t, files) {
  const app = workspace(t, COMMITTED);
  save(files ? app.write(files) : makeWork(app));
  const saved = stateOf(app);
  return { app: discardWork(app), saved };
}

for (const flags of [[], ["--object-format=sha256"], ["--ref-format=reftable"]]) {
  test(`every kind of work comes back byte for byte ${flags}`, (t) => {
    const app = sandbox(t).repo("app", COMMITTED, ...flags);
    save(makeWork(app.init().commit()));
    const [saved, status] = [stateOf(app), app.git("status", "--porcelain")];
    const clean = stateOf(discardWork(app));

    const preview = restore(app);
    assert.deepEqual(stateOf(app), clean);
    const { files, backup, leftOut } = restore(app, "--apply");
    assert.deepEqual([files, leftOut], [preview.files, []]);
    assert.deepEqual(stateOf(app), saved);
    assert.equal(app.git("status", "--porcelain"), status);
    assert.deepEqual(driftOf(app), []);
    assert.equal(app.exists("deleted"), false);
    app.git("fsck", "--no-dangling");

    assert.deepEqual(restore(app, "--apply").files, []);
    app.pappra("task", "restore", backup.taskId, "--revision", `${backup.revision}`, "--apply");
    assert.deepEqual(stateOf(app), clean);
  });
}

test("any sequence of edits survives a round trip", async (t) => {
  const paths = ["a", "a/b", "a/b/c", "d", "d/e", "f"];
  const app = workspace(t, { "a/b": "1\n", d: "2\n", f: "3\n" });
  const tasks = new CheckpointService(app.dir, { env: app.env });
  const edit = (pick) => {
    const path = paths[pick(paths.length)];
    for (const above of paths.filter((other) => path.startsWith(`${other}/`)))
      if (!fs.lstatSync(app.path(above), { throwIfNoEntry: false })?.isDirectory())
        fs.rmSync(app.path(above), { force: true });
    fs.rmSync(app.path(path), { force: true, recursive: true });
    const kind = pick(5);
    if (kind > 0) app.write({ [path]: Buffer.from([pick(3), 13, 10]) });
    if (kind === 1) fs.chmodSync(app.path(path), 0o755);
    if (kind === 2) {
      app.remove(path);
      fs.symlinkSync(`gone-${pick(2)}`, app.path(path));
    }
    if (pick(3) === 0) app.git("add", "-A");
  };
  for (let seed = 0; seed < 30; seed++) {
    const pick = seeded(seed);
    for (let count = 1 + pick(6); count > 0; count--) edit(pick);
    assert.ok((await tasks.save({ taskId: "t", objective: "Work" })).ok);
    const saved = stateOf(app);
    discardWork(app);
    const result = await tasks.restore({ apply: true });
    assert.ok(result.ok, `seed ${seed}: ${result.message}`);
    assert.deepEqual(stateOf(app), saved, `seed ${seed}`);
    discardWork(app);
  }
});

test("what it overwrites can be had back, and other files are left alone", (t) => {
  const { app } = lost(t, { "edited.js": "saved\n", "notes.txt": "saved\n" });
  app.write({ "edited.js": "staged later\n" }).git("add", "edited.js");
  app.write({ "edited.js": "later\n", "notes.txt": "ignored\n", "other.js": "later\n" });
  app.write({ ".git/info/exclude": "notes.txt\n" });
  fs.chmodSync(app.path("edited.js"), 0o600);
  const before = stateOf(app);

  const undo = app.pappra("task", "restore", "--apply").match(/`.*?(task restore .+)`/)[1];
  assert.deepEqual(
    ["edited.js", "notes.txt", "other.js"].map((path) => app.read(path)),
    ["saved\n", "saved\n", "later\n"],
  );
  assert.equal(fs.statSync(app.path("edited.js")).mode & 0o777, 0o600);
  assert.deepEqual(
    app.json("task", "list").tasks.map(({ taskId, revision }) => [taskId, revision]),
    [["t", 1]],
  );
  app.pappra("task", "prune", "--apply");
  app.pappra(...undo.split(" "));
  assert.deepEqual(stateOf(app), before);
});

test("an earlier revision is named by number or digest", (t) => {
  const { app } = lost(t, { "edited.js": "first\n" });
  save(app.write({ "edited.js": "second\n" }));
  const [second] = app.json("task", "log").revisions;
  restore(app, "--revision", "1", "--apply");
  assert.equal(app.read("edited.js"), "first\n");
  restore(app, "--revision", second.digest.slice(7, 19), "--apply");
  assert.equal(app.read("edited.js"), "second\n");
  assert.equal(restore(app, "--revision", "9").code, "revision_not_found");
  assert.equal(restore(app, "--revision", "x").exit, 2);
});

test("with autocrlf, the disk gets its own bytes and the index Git's", (t) => {
  const app = workspace(t, { "a.txt": "1\n", "b.txt": "1\n" });
  app.git("config", "core.autocrlf", "true");
  app.write({ "a.txt": "1\r\n2\r\n", "b.txt": "1\r\n3\r\n" }).git("add", "a.txt");
  save(app);
  const saved = stateOf(app);
  const clean = stateOf(discardWork(app));
  restore(app, "--apply");
  assert.deepEqual(stateOf(app), saved);
  assert.equal(app.git("status", "--porcelain"), "M  a.txt\n M b.txt");
  app.pappra("task", "restore", "before-restore", "--apply");
  assert.deepEqual(stateOf(app), clean);
});

test("files recorded by digest only are listed, and never overwritten or lost", (t) => {
  const files = { ".env": "A=1\n", "big.bin": Buffer.alloc(9 << 20), "edited.js": "saved\n" };
  const { app } = lost(t, files);
  app.write({ ".env": "A=2\n", "edited.js": `const token = "${TOKEN}";\n` });
  const before = stateOf(app);
  assert.equal(restore(app, "--apply").code, "restore_would_lose");
  assert.deepEqual(stateOf(app), before);

  app.git("checkout", "edited.js");
  assert.deepEqual(restore(app, "--apply").leftOut, [
    { path: ".env", reason: "secret" },
    { path: "big.bin", reason: "too-large" },
  ]);
  assert.deepEqual([app.read(".env"), app.read("edited.js")], ["A=2\n", "saved\n"]);
});

test("nothing is written through a symlink, over a directory, or during a merge", (t) => {
  const { app } = lost(t, { "lib/a.js": "saved\n", "edited.js": "saved\n" });
  const outside = app.at("../outside").write({ "a.js": "theirs\n" });
  fs.symlinkSync(outside.dir, app.path("lib"));
  assert.equal(restore(app, "--apply").code, "restore_obstructed");
  fs.unlinkSync(app.path("lib"));
  app.write({ "lib/a.js/kept.log": "ignored\n" });
  assert.match(restore(app, "--apply").message, /kept\.log is in the way/);
  app.remove("lib");
  app.write({ ".git/MERGE_HEAD": app.git("rev-parse", "HEAD") });
  assert.equal(restore(app, "--apply").code, "git_operation_under_way");
  assert.deepEqual([outside.read("a.js"), app.read("edited.js")], ["theirs\n", "1\n"]);
});

test("while another Git holds the index, no file changes", (t) => {
  const { app, saved } = lost(t);
  const clean = stateOf(app.write({ ".git/index.lock": "" }));
  assert.match(restore(app, "--apply").message, /index\.lock/);
  assert.deepEqual(stateOf(app), clean);
  app.remove(".git/index.lock");
  restore(app, "--apply");
  assert.deepEqual(stateOf(app), saved);
});

test("later commits are never undone unasked", (t) => {
  const { app } = lost(t, { "edited.js": "saved\n" });
  app.write({ "other.js": "2\n" }).commit();
  assert.equal(restore(app).diagnostics[0].code, "base_moved");
  app.write({ "edited.js": "committed\n" }).commit();
  assert.match(restore(app, "--apply").message, /edited\.js has changed since/);
  assert.equal(app.read("edited.js"), "committed\n");
  restore(app, "--apply", "--any-base");
  assert.equal(app.git("status", "--porcelain"), " M edited.js");
});

test("a worktree gets the checkpoint's commit and its work, and runs no hook", (t) => {
  const { app, saved } = lost(t);
  const moved = stateOf(app.write({ "edited.js": "committed\n" }).commit());
  app.write({ ".git/hooks/post-checkout": "#!/bin/sh\n: > ran\n" });
  fs.chmodSync(app.path(".git/hooks/post-checkout"), 0o755);
  const preview = restore(app, "--worktree", "../again");
  assert.equal(app.exists("../again"), false);

  const { files, backup } = restore(app, "--worktree", "../again", "--apply");
  assert.deepEqual([files, backup], [preview.files, null]);
  assert.deepEqual([stateOf(app.at("../again")), stateOf(app)], [saved, moved]);
  assert.deepEqual(driftOf(app.at("../again")), []);
  assert.deepEqual(restore(app, "--worktree", "../again", "--apply").files, []);
  assert.equal(restore(app, "--worktree", "deleted", "--apply").code, "worktree_occupied");
});

test("work from before the first commit comes back; without Git, there is none", (t) => {
  const app = sandbox(t).repo("app").init().write({ "a.js": "1\n", "b.js": "2\n" });
  app.git("add", "a.js");
  save(app);
  const saved = stateOf(app);
  app.git("rm", "-qf", "a.js");
  app.remove("b.js");
  restore(app, "--apply");
  assert.deepEqual(stateOf(app), saved);

  const plain = app.at("../plain").write({ "a.js": "1\n" }).init();
  save(plain);
  assert.equal(restore(plain).diagnostics[0].code, "work_not_saved");
});
