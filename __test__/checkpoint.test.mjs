import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { chmodSync, readdirSync, statSync, symlinkSync, truncateSync } from "node:fs";
import { test } from "node:test";

import { bin, which, workspace } from "./support/sandbox.mjs";

const start = (place, ...flags) =>
  place.json("checkpoint", "--task", "t", "--objective", "Ship it", ...flags);
const storeOf = (app) => app.at(`.git/pappra/${readdirSync(app.path(".git/pappra"))[0]}`);
const blobId = (content) =>
  createHash("sha1")
    .update(`blob ${Buffer.byteLength(content)}\0`)
    .update(content)
    .digest("hex");
const holds = (place, text) =>
  Object.keys(place.snapshot()).some((path) => place.read(path).includes(text));

test("notes accumulate, next actions are replaced, and any note can be retracted", (t) => {
  const app = workspace(t);
  const first = start(
    app,
    "--decision",
    "d1",
    "--acceptance",
    "a1",
    "--next-action",
    "n1",
    "--attempted",
    "f1",
  );
  app.pappra(
    "checkpoint",
    "--decision",
    "d2",
    "--decision",
    "d1",
    "--acceptance",
    "a2",
    "--constraint",
    "c1",
  );
  assert.deepEqual(app.json("resume").boundedContext.nextActions, ["n1"]);

  const input = JSON.stringify({
    nextActions: ["n2", "n3"],
    retract: [first.notes.find(({ text }) => text === "f1").id],
  });
  app.must(process.execPath, [bin, "checkpoint", "--input", "-"], { input });
  const { objective, acceptance, constraints, decisions, attempted, nextActions } =
    app.json("resume").boundedContext;
  assert.deepEqual(
    [objective, acceptance, constraints, decisions, attempted, nextActions],
    ["Ship it", ["a1", "a2"], ["c1"], ["d1", "d2"], [], ["n2", "n3"]],
  );
  assert.deepEqual(
    app.json("task", "log").revisions.map(({ revision }) => revision),
    [3, 2, 1],
  );
});

test("an objective changes only on purpose", (t) => {
  const app = workspace(t);
  assert.equal(app.json("checkpoint", "--task", "t").code, "init_input_required");
  start(app);
  const refusal = app.json("checkpoint", "--objective", "Other");
  assert.deepEqual([refusal.exit, refusal.code], [1, "document_write_conflict"]);
  assert.equal(
    app.json("checkpoint", "--objective", "Other", "--amend-objective").checkpoint.objective,
    "Other",
  );
});

test("bad input is refused by name, and saves nothing", (t) => {
  const app = workspace(t);
  start(app);
  app.write({ "../typo.json": { decision: ["d"] }, "../type.json": { decisions: ["d", 2] } });
  for (const [flags, message] of [
    [["--input", "../typo.json"], /typo\.json at \/decision: unknown field/],
    [["--input", "../type.json"], /at \/decisions\/1/],
    [["--input", "../none.json"], /none\.json/],
    [["--input", "/dev/zero"], /larger than the limit/],
    [["--decision", "x".repeat(4097)], /4097 characters; the limit is 4096/],
    [["--decision", " "], /is empty/],
    [["--task", "../up"], /not a valid id/],
    [["--retract", "d-0"], /no note `d-0`/],
    [["--artifact", "../typo.json"], /not a file in this workspace/],
    [["--apply"], /unexpected argument/],
    [["--decision", "--amend-objective"], /a flag, not a text/],
  ]) {
    const refusal = app.json("checkpoint", ...flags);
    assert.deepEqual([refusal.ok, refusal.exit], [false, 2], flags[0]);
    assert.match(refusal.message, message);
    assert.ok(refusal.nextAction);
  }
  assert.equal(app.json("task", "log").total, 1);
  assert.deepEqual(app.json("checkpoint", "--decision", "--force is needed").checkpoint.decisions, [
    "--force is needed",
  ]);
});

test("uncommitted work is saved byte for byte, and Git is not touched", (t) => {
  const app = workspace(t, {
    "both.txt": "committed",
    "old.txt": "moves",
    "run.sh": "exit",
    "gone.txt": "goes",
  });
  app.write({ "both.txt": "staged" }).git("add", "both.txt");
  app.git("mv", "old.txt", "new.txt");
  const binary = Buffer.from([0, 255, 13, 10]);
  app.write({ "both.txt": "unstaged", "a b/é.bin": binary, "copy.bin": binary }).remove("gone.txt");
  chmodSync(app.path("run.sh"), 0o755);
  symlinkSync("/etc/hostname", app.path("link"));
  const usersFiles = () =>
    Object.entries(app.snapshot()).filter(([path]) => !path.includes("pappra"));
  const before = usersFiles();

  const [state] = start(app).checkpoint.repositories;
  assert.deepEqual(usersFiles(), before);
  assert.deepEqual(
    [state.head, state.branch, state.dirty, state.captureStatus],
    [app.git("rev-parse", "HEAD"), "main", true, "complete"],
  );
  const store = storeOf(app);
  const work = JSON.parse(store.read(`blobs/${state.patchDigest.slice(7)}`));
  const content = (version) => version && `${version.mode} ${store.read(`blobs/${version.id}`)}`;
  assert.deepEqual(Object.fromEntries(work.map((file) => [file.path, content(file.disk)])), {
    "a b/é.bin": `file ${binary}`,
    "both.txt": "file unstaged",
    "copy.bin": `file ${binary}`,
    "gone.txt": null,
    link: "symlink /etc/hostname",
    "new.txt": "file moves",
    "old.txt": null,
    "run.sh": "executable exit",
  });
  assert.equal(store.read(`blobs/${blobId("staged")}`), "staged");

  const blobs = store.at("blobs").snapshot();
  app.pappra("checkpoint", "--decision", "Again");
  assert.deepEqual(store.at("blobs").snapshot(), blobs);
  for (const path of readdirSync(store.dir, { recursive: true }))
    assert.equal(statSync(store.path(path)).mode & 0o077, 0, path);
});

test("secrets and huge files are recorded by digest only", (t) => {
  const app = workspace(t);
  const token = `ghp_${"a1B2".repeat(9)}`;
  app.write({
    ".env": "KEY=hunter2hunter2",
    "config.js": `const key = "${token}"`,
    "big.bin": Buffer.alloc(9 << 20),
  });
  const saved = start(app, "--decision", `Use ${token} for CI`);
  assert.deepEqual(saved.checkpoint.decisions, ["Use [masked] for CI"]);
  assert.deepEqual(
    [saved.diagnostics[0].code, saved.diagnostics[0].severity],
    ["secret_masked", "warning"],
  );
  assert.deepEqual(
    saved.checkpoint.repositories[0].withheld.map(({ reason }) => reason),
    ["secret", "secret", "too-large"],
  );
  for (const place of [storeOf(app), app.at(".pappra")])
    assert.ok(!holds(place, token) && !holds(place, "hunter2"));

  app.write({ ".env": "KEY=other" });
  assert.deepEqual(
    app.json("resume").codeDrift.repositories[0].files.map(({ path }) => path),
    [".env"],
  );
});

test("20 writers at once make 20 revisions", async (t) => {
  const app = workspace(t);
  const decisions = Array.from({ length: 20 }, (_, n) => `Decision ${n}`);
  const runs = decisions.map(
    (text, n) =>
      app.as(`s${n}`).start("checkpoint", "--task", "t", "--objective", "o", "--decision", text)
        .done,
  );
  for (const { status, stderr } of await Promise.all(runs)) assert.equal(status, 0, stderr);
  assert.deepEqual(app.json("resume").boundedContext.decisions.toSorted(), decisions.toSorted());
  const log = app.json("task", "log").revisions;
  assert.deepEqual(
    log.map(({ revision }) => revision),
    decisions.map((_, n) => 20 - n),
  );
  assert.deepEqual(
    log.slice(0, -1).map(({ parents }) => parents),
    log.slice(1).map(({ digest }) => [digest]),
  );
});

test("a truncated record is kept and named, and the rest still resumes", (t) => {
  const app = workspace(t);
  start(app, "--decision", "first");
  const { checkpointPath } = app.json("checkpoint", "--decision", "second");
  truncateSync(checkpointPath, 40);
  const damaged = app.read(checkpointPath);

  const packet = app.json("resume");
  assert.deepEqual(
    [packet.checkpoint.revision, packet.boundedContext.decisions, packet.diagnostics[0].source],
    [1, ["first"], checkpointPath],
  );
  const saved = app.json("checkpoint", "--decision", "third");
  assert.deepEqual(
    [saved.checkpoint.revision, saved.checkpoint.decisions, saved.diagnostics[0].source],
    [3, ["first", "third"], checkpointPath],
  );
  assert.equal(app.read(checkpointPath), damaged);
});

test("damaged caches cost nothing, and the next checkpoint mends damaged file lists", (t) => {
  const app = workspace(t);
  start(app, "--decision", "d");
  const spoil = (place, wanted) =>
    Object.keys(place.snapshot())
      .filter(wanted)
      .forEach((path) => truncateSync(place.path(path), 9));
  spoil(app, (path) => path.endsWith(".bin"));
  app.write({ "new.txt": "new" });
  assert.equal(app.json("resume").codeDrift.status, "changed");

  spoil(storeOf(app).at("blobs"), () => true);
  assert.equal(app.json("resume").codeDrift.status, "unknown");
  app.remove("new.txt");
  app.pappra("checkpoint");
  app.write({ "new.txt": "new" });
  assert.equal(app.json("resume").codeDrift.status, "changed");
});

test("a record from a newer version is refused, not rewritten", (t) => {
  const app = workspace(t);
  const { checkpointPath } = start(app);
  app.write({
    [checkpointPath.replace(/000001-.*/, "000002-new.json")]: { schema: "pappra/revision/3" },
  });
  assert.equal(app.json("checkpoint", "--decision", "d").code, "schema_newer");
  assert.equal(app.json("resume").code, "schema_newer");
});

test("where the Git directory is read-only, a checkpoint waits in the checkout", (t) => {
  const app = workspace(t);
  start(app, "--decision", "outside");
  const sandboxed = (...args) => {
    // Permissions bind root only once it has given up the right to override them.
    const confined =
      process.getuid() === 0 ? [which("setpriv"), "--bounding-set=-dac_override"] : [];
    const [program, ...rest] = [...confined, process.execPath, bin, ...args, "--json"];
    app.must(which("chmod"), ["-R", "a-w", ".git"]);
    const { stdout } = app.spawn(program, rest);
    app.must(which("chmod"), ["-R", "u+w", ".git"]);
    return JSON.parse(stdout);
  };
  app.write({ "work.txt": "in progress" });
  assert.match(
    sandboxed("checkpoint", "--decision", "inside").checkpointPath,
    /\.pappra\/local\/tasks/,
  );
  assert.deepEqual(sandboxed("resume").boundedContext.decisions, ["outside", "inside"]);
  assert.equal(app.json("resume").codeDrift.status, "unchanged");

  app.pappra("checkpoint", "--decision", "after");
  app.git("clean", "-qfdx");
  assert.deepEqual(app.json("resume").boundedContext.decisions, ["outside", "inside", "after"]);
  assert.equal(storeOf(app).read(`blobs/${blobId("in progress")}`), "in progress");
});

test("progress, dropped steps and what a close leaves open are all said", (t) => {
  const app = workspace(t);
  const plan = [
    "--next-action",
    "Write it",
    "--next-action",
    "Test it",
    "--acceptance",
    "It is fast",
  ];
  const { notes } = app.json("checkpoint", "--task", "t", "--objective", "Ship", ...plan);
  app.pappra("checkpoint", "--done", notes[1].id);
  assert.match(
    app.pappra("brief"),
    /Next actions \(1 of 2 done\):\n.*\(done\) Write it\n.*Test it/,
  );
  assert.match(
    app.pappra("checkpoint", "--next-action", "Ship it"),
    /Dropped from the plan.*\n.*Test it\n$/,
  );
  assert.match(app.pappra("task", "close"), /^Closed t\n\nNot marked as met:\n.*It is fast\n$/);
});

test("a checkpoint from a shell leaves no writer, but one from an unknown agent does", (t) => {
  const app = workspace(t);
  app.pappra("checkpoint", "--task", "t", "--objective", "Ship", "--decision", "D");
  assert.equal(app.json("resume", "--check").exit, 0);
  app.with({ AI_AGENT: "other" }).pappra("checkpoint");
  assert.equal(app.json("resume", "--check").blockingReasons[0].code, "unknown_writer");
  assert.doesNotMatch(app.pappra("brief"), /writer/);
});
