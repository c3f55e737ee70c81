// Submodules, line endings, bulk, unreadable files and unusual layouts.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { test } from "node:test";

import { bin, driftOf, sandbox, which, workspace } from "./support/sandbox.mjs";
import { discardWork, share, submodule } from "./support/work.mjs";

const save = (place, ...args) =>
  place.json("checkpoint", "--task", "t", "--objective", "Work", ...args);

/** Runs `pappra --json` so that permissions hold, even for root. */
function unprivileged(place, ...args) {
  const drop = "--bounding-set=-dac_override,-dac_read_search";
  const prefix = process.getuid() === 0 ? [which("setpriv"), drop] : [];
  const [program, ...rest] = [...prefix, process.execPath, bin, ...args, "--json"];
  return JSON.parse(place.spawn(program, rest).stdout);
}

test("an edit in a submodule or a nested clone is drift, and can be restored", (t) => {
  const top = sandbox(t);
  const app = top.repo("app", { "a.js": "1\n" }).init();
  submodule(app, "add", top.repo("lib", { "lib.js": "1\n" }).dir, "lib");
  app.commit().repo("tools/inner", { "tool.js": "1\n" });
  app.git("worktree", "add", "-q", "trees/other");
  save(app.as("s"), "--decision", "lib/lib.js and tool.js stay small");
  app.write({ "trees/other/a.js": "someone else's\n" });
  assert.match(app.as("s").pappra("resume", "--check"), /Code: no file has changed/);
  app.at("trees/other").pappra("task", "use", "t");
  assert.deepEqual(driftOf(app.at("trees/other").write({ "a.js": "1\n" })), []);

  app.write({ "lib/lib.js": "2\n", "tools/inner/tool.js": "2\n" });
  const { status, stdout } = app.as("s").run("resume", "--check");
  assert.deepEqual(
    [status, driftOf(app)],
    [1, ["changed lib/lib.js", "changed tools/inner/tool.js"]],
  );
  assert.doesNotMatch(stdout, /no file has changed/);
  assert.equal(app.json("resume").notes[0].staleBecause.length, 2);

  save(app);
  discardWork(app.at("lib"));
  app.pappra("task", "restore", "--apply");
  assert.equal(app.read("lib/lib.js"), "2\n");
  app.repo("late", { "new.js": "1\n" });
  assert.deepEqual(driftOf(app), ["added late/new.js"]);
});

test("work crosses between clones with other line endings", (t) => {
  const app = workspace(t, {
    "same.js": "a\nb\n",
    "edited.js": "function f() {}\nfunction g() {}\n",
  });
  const { remote } = share(app);
  app.git("clone", "-q", "-c", "core.autocrlf=true", remote.dir, "../crlf");
  const clone = app.at("../crlf");
  app.write({ "edited.js": "function f() { 1 }\nfunction g() {}\n", "new.txt": "new\n" });
  save(app, "--decision", "same.js calls edited.js", "--artifact", "same.js");
  app.pappra("task", "push", "--apply");
  clone.pappra("task", "pull");
  assert.deepEqual(clone.json("resume").codeDrift.repositories[0].files[0].symbols, [
    { name: "f", change: "changed" },
  ]);
  clone.pappra("task", "restore", "--apply");
  const { verificationStatus, staleNoteCount } = clone.json("resume");
  assert.deepEqual(
    [clone.read("new.txt"), verificationStatus, staleNoteCount],
    ["new\r\n", "current", 0],
  );

  // In the checkout that saved it, a file comes back byte for byte.
  save(clone.write({ "new.txt": "mixed\r\nends\n" }));
  discardWork(clone).pappra("task", "restore", "--apply");
  assert.equal(clone.read("new.txt"), "mixed\r\nends\n");
  clone.pappra("task", "push", "--apply");
  app.pappra("task", "pull");
  app.pappra("task", "restore", "--apply");
  assert.deepEqual([app.read("new.txt"), driftOf(app)], ["mixed\nends\n", []]);
});

test("edits and new source are saved before bulk, and a restore says what it lacks", (t) => {
  const app = workspace(t, { "src/a.py": "1\n" });
  for (let n = 0; n < 2100; n++) app.write({ [`gen/${n % 50}/f${n}.py`]: `${n}\n` });
  app.write({ "src/a.py": "edited\n", "src/new.py": "new\n", "zz.bin": "data\n" });
  const [{ severity, message }] = save(app).diagnostics;
  assert.equal(severity, "warning");
  assert.match(message, /gen\/.* \(past the checkpoint's limit\).* and 95 more files/);
  const { exit, leftOut } = discardWork(app).json("task", "restore", "--apply");
  assert.deepEqual(
    [exit, leftOut.length, app.read("src/a.py"), app.read("src/new.py"), app.read("zz.bin")],
    [1, 103, "edited\n", "new\n", "data\n"],
  );
});

test("a file that only its owner could read comes back so", (t) => {
  const app = workspace(t, { "a.js": "1\n" }).write({ "a.js": "2\n", "new.js": "1\n" });
  for (const path of ["a.js", "new.js"]) fs.chmodSync(app.path(path), 0o600);
  save(app);
  discardWork(app).pappra("task", "restore", "--apply");
  assert.deepEqual(
    ["a.js", "new.js"].map((path) => fs.statSync(app.path(path)).mode & 0o777),
    [0o600, 0o600],
  );
});

test("what cannot be read is unknown, not gone", (t) => {
  const app = workspace(t, {
    "src/a.js": "1\n",
    "b.js": "1\n",
    "docs/a.md": "# A\nSee `src/a.js`.\n",
  });
  app.pappra("docs", "scan", "--apply");
  save(app.write({ "src/new.js": "1\n" }), "--decision", "src/a.js, src/new.js and b.js");
  const denied = (paths, check) => {
    const modes = paths.map((path) => fs.statSync(app.path(path)).mode);
    for (const path of paths) fs.chmodSync(app.path(path), 0);
    try {
      check();
    } finally {
      paths.forEach((path, at) => fs.chmodSync(app.path(path), modes[at]));
    }
  };
  denied(["src", "b.js"], () => {
    const { codeDrift, staleNoteCount, executionAllowed } = unprivileged(app, "resume");
    const [{ status, files, unreadable }] = codeDrift.repositories;
    assert.deepEqual(
      [status, files, unreadable],
      ["unknown", [], ["b.js", "src/a.js", "src/new.js"]],
    );
    assert.deepEqual([staleNoteCount, executionAllowed], [0, false]);
  });
  for (const path of ["src", "docs", "docs/a.md"])
    denied([path], () => {
      for (const command of [["check"], ["scan"], ["list"]])
        assert.doesNotMatch(
          JSON.stringify(unprivileged(app, "docs", ...command)),
          /gone|_missing|does not exist|"missing":\[[^\]]/,
        );
    });
  const store = `.git/pappra/${JSON.parse(app.read(".pappra/workspace.json")).workspaceId}`;
  for (const path of [
    ".git",
    ".pappra",
    store,
    `${store}/tasks`,
    `${store}/tasks/t`,
    `${store}/tasks/t/revisions`,
  ])
    denied([path], () => {
      for (const args of [["resume"], ["resume", "t"], ["task", "list"]])
        assert.equal(unprivileged(app, ...args).code, "permission_denied", `${path}: ${args}`);
    });
});

for (const start of ["folder", "folder/main"]) {
  test(`the worktrees of a bare repository share their tasks, when set up in ${start}`, (t) => {
    const top = sandbox(t);
    top.git(
      "clone",
      "-q",
      "--bare",
      top.repo("origin", { "a.js": "1\n", "docs/a.md": "# A\n" }).dir,
      "folder/.bare",
    );
    const folder = top.at("folder").write({ ".git": "gitdir: ./.bare\n" });
    for (const name of ["main", "topic"]) folder.git("worktree", "add", "-q", name);
    top.at(start).init();
    const topic = folder.at("topic").write({ "a.js": "2\n" });

    save(topic, "--decision", "Keep a.js small");
    assert.deepEqual([driftOf(topic), driftOf(folder)], [[], []]);
    topic.write({ "a.js": "3\n" });
    assert.deepEqual(
      [driftOf(folder), folder.json("resume").staleNoteCount],
      [["changed topic/a.js"], 1],
    );

    folder.at("main").commit();
    save(folder);
    assert.deepEqual([driftOf(topic), driftOf(folder)], [[], []]);
    discardWork(topic).pappra("task", "restore", "--apply");
    assert.equal(topic.read("a.js"), "3\n");
    for (const place of [folder, topic]) assert.match(place.run("doctor").stdout, /ok +Tasks/);
  });
}
