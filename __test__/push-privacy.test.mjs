// Nothing private reaches a remote: each test searches every object there.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { test } from "node:test";

import { driftOf, sandbox, workspace } from "./support/sandbox.mjs";
import { cloneOf, everyObject, sha256, share, submodule } from "./support/work.mjs";

const save = (place, ...args) =>
  place.pappra("checkpoint", "--task", "t", "--objective", "Work", ...args);
const push = (place, ...args) => place.json("task", "push", "--apply", ...args);
const reasonsOf = ({ leftOut }) => Object.fromEntries(leftOut.map((it) => [it.path, it.reason]));
const blobId = (text) => createHash("sha1").update(`blob ${text.length}\0${text}`).digest("hex");

function assertLacks(remote, ...texts) {
  const objects = everyObject(remote);
  assert.deepEqual(
    texts.filter((text) => objects.includes(text)),
    [],
  );
}

test("what Git encrypts or hides is never sent, even if that was set after the checkpoint", (t) => {
  const app = workspace(t, {
    "vault/a.md": "1\n",
    "skip.js": "1\n",
    "assume.js": "1\n",
    "a.js": "1\n",
  });
  const { remote, clone } = share(app);
  const secrets = {
    "vault/a.md": "in-vault\n",
    "vault/new.md": "in-new\n",
    "skip.js": "in-skip\n",
    "assume.js": "in-assume\n",
    "mine.md": "in-ignored\n",
  };
  app.write({ ...secrets, "copy.md": "in-vault\n", "a.js": "2\n" });
  save(app, "--decision", "See vault/a.md, skip.js and a.js", "--artifact", "vault/a.md");

  app.git("update-index", "--skip-worktree", "skip.js");
  app.git("update-index", "--assume-unchanged", "assume.js");
  app.write({
    "../xdg/git/ignore": "mine.md\n",
    "../xdg/git/attributes": "vault/** filter=git-crypt\n",
  });
  const [delivery] = push(
    app.with({ XDG_CONFIG_HOME: app.path("../xdg") }),
    "--include",
    ".",
  ).deliveries;
  assert.deepEqual(delivery.files, ["a.js"]);
  assert.deepEqual(reasonsOf(delivery), {
    "assume.js": "hidden",
    "copy.md": "secret",
    "mine.md": "ignored",
    "skip.js": "hidden",
    "vault/a.md": "filtered",
    "vault/new.md": "filtered",
  });
  const contents = Object.values(secrets);
  assertLacks(remote, ...contents, ...contents.map(blobId), ...contents.map(sha256), "mine.md");

  clone.pappra("task", "pull");
  const restored = clone.json("task", "restore", "--apply");
  assert.deepEqual(
    [restored.exit, Object.keys(reasonsOf(restored))],
    [1, ["vault/a.md", "copy.md", "vault/new.md"]],
  );
  assert.deepEqual(
    [clone.read("a.js"), driftOf(clone), clone.json("resume").staleNoteCount],
    ["2\n", [], 0],
  );
});

test("an untracked file is sent only if it is known to be work, or included", (t) => {
  const app = workspace(t, { "logo.png": "1", ".gitignore": ".env\n" });
  const { remote, clone } = share(app);
  app.write({
    ".env": "A=in-env\n",
    "notes.txt": "A=in-env\n",
    ".env~": "A=in-old\n",
    "env.bak": "A=in-bak\n",
  });
  app.write({
    "new.py": "1",
    "plan.md": "2",
    "icon.png": "3",
    "data/dump.sqlite": "in-dump",
    "out.json": "in-json",
  });
  fs.symlinkSync(app.path("logo.png"), app.path("link.png"));
  save(app);
  assert.match(app.pappra("task", "push"), /data\/dump\.sqlite \(not source[^]*--include <path>/);
  assert.deepEqual(push(app).deliveries[0].files, ["icon.png", "new.py", "plan.md"]);
  assertLacks(remote, "in-env", "in-old", "in-bak", "in-dump", "in-json", app.dir);
  clone.pappra("task", "pull");

  assert.equal(push(app, "--include", "nothing").code, "include_unknown");
  assert.ok(
    push(app.at("data"), "--include", "dump.sqlite").deliveries[0].files.includes(
      "data/dump.sqlite",
    ),
  );
  assert.deepEqual([push(app).deliveries, push(app, "--include", "data").deliveries], [[], []]);
  clone.pappra("task", "pull", "t");
  clone.run("task", "restore", "--apply");
  assert.deepEqual(
    [clone.read("data/dump.sqlite"), clone.json("task", "log").total],
    ["in-dump", 1],
  );
});

test("a credential keeps a file back in any encoding, unless the remote has it already", (t) => {
  const known = "password: Kn0wn-to-the-team-77\n";
  const app = workspace(t, { "known.yml": known, "db.yml": "host: db\n" });
  const { remote } = share(app);
  const key = `-----BEGIN RSA PRIVATE KEY-----\n${"MIIEow9x".repeat(8)}\n-----END RSA PRIVATE KEY-----\n`;
  app.write({
    "known.yml": `${known}port: 1\n`,
    "db.yml": "password: Tr0ub4dor-horse-91\n",
    "latin.py": Buffer.from(`# caf\u00e9\nKEY = """${key}"""`, "latin1"),
  });
  save(app);
  assert.deepEqual(push(app).deliveries[0].files, ["known.yml"]);
  assertLacks(remote, "Tr0ub4dor", "MIIEow9x");
});

test("records carry no digest of a secret, no retracted note and no path of this machine", (t) => {
  const app = workspace(t, { "a.js": "1\n" });
  const { remote, clone } = share(app);
  const [pin, earlier] = ["PIN=1234\n", "an earlier draft\n"];
  app.write({ ".env": pin, "a.js": earlier });
  const { notes, checkpoint } = app.json(
    "checkpoint",
    "--task",
    "t",
    "--objective",
    `Mend ${app.path("a.js")}`,
    "--decision",
    "An unkind remark",
    "--decision",
    `.env is read by a.js, see ${app.env.HOME}/notes`,
    "--artifact",
    ".env",
    "--collaboration-record",
    app.path("../record.json"),
  );
  app.write({ "a.js": "3\n" }).pappra("checkpoint", "--retract", notes[0].id);
  push(app);
  const { treeDigest, patchDigest } = checkpoint.repositories[0];
  assertLacks(remote, "unkind", app.at("../..").dir, blobId(pin), sha256(pin), blobId(earlier));
  assertLacks(remote, treeDigest, patchDigest, checkpoint.checkpointId);

  clone.pappra("task", "pull");
  const { task, notes: pulled } = clone.json("task", "show");
  assert.deepEqual(
    [task.objective, pulled.map(({ text }) => text)],
    ["Mend ./a.js", [".env is read by a.js, see ~/notes"]],
  );
  clone.pappra("checkpoint", "--retract", notes[1].id);
  push(clone);
  app.pappra("task", "pull");
  assert.deepEqual(app.json("task", "show").notes, []);
});

test("the files of a commit that was not pushed are not listed", (t) => {
  const app = workspace(t, { "a.js": "1\n" });
  const { remote, clone } = share(app);
  save(app.write({ "unpushed-name.js": "1\n" }).commit().write({ "a.js": "2\n" }));
  push(app);
  assertLacks(remote, "unpushed-name");
  app.git("push", "-q");
  clone.git("pull", "-q");
  clone.pappra("task", "pull");
  assert.deepEqual(driftOf(clone), ["changed a.js"]);
});

test("a submodule's work goes to its own remote, and unasked only if that has the same owner", (t) => {
  const top = sandbox(t);
  const ours = share(top.repo("lib", { "lib.js": "1\n" }), "lib").remote;
  const theirs = share(top.repo("upstream/dep", { "dep.js": "1\n" }), "dep").remote;
  const app = top.repo("app", { "a.js": "1\n" }).init();
  submodule(app, "add", ours.dir, "lib");
  submodule(app, "add", theirs.dir, "vendor/dep");
  const { remote } = share(app.commit());
  save(app.write({ "lib/lib.js": "in-lib\n", "vendor/dep/dep.js": "in-dep\n" }));

  assert.deepEqual(reasonsOf(push(app).deliveries[0]), { "vendor/dep/dep.js": "foreign-remote" });
  assertLacks(remote, "in-lib", "in-dep", "dep.js");
  assertLacks(theirs, "in-dep");
  const clone = cloneOf(remote, "second");
  assert.match(clone.json("task", "pull").diagnostics[0].hint, /git submodule update/);
  assert.equal(clone.json("task", "restore", "--apply").exit, 1);

  push(app, "--include", "vendor/dep");
  submodule(clone, "update", "--init");
  clone.pappra("task", "pull", "t");
  clone.pappra("task", "restore", "--apply");
  assert.deepEqual(
    [clone.read("lib/lib.js"), clone.read("vendor/dep/dep.js"), driftOf(clone)],
    ["in-lib\n", "in-dep\n", []],
  );
});
