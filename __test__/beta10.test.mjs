// Files built by hand to the formats that 0.1.0-beta.10 wrote.
import assert from "node:assert/strict";
import { createHash, randomUUID } from "node:crypto";
import { chmodSync } from "node:fs";
import { test } from "node:test";

import { driftOf, sandbox } from "./support/sandbox.mjs";
import { discardWork, share, stateOf } from "./support/work.mjs";

const TASK = ".pappra/local/tasks/old";
const digest = (content) => `sha256:${createHash("sha256").update(content).digest("hex")}`;

function patchOf(repo, untracked) {
  const status = repo.must("git", ["status", "--porcelain=v1", "--untracked-files=all"]);
  const diff = repo.must("git", ["diff", "--binary", "HEAD"]);
  const part = (tag, first, second) =>
    `${tag} ${Buffer.byteLength(first)} ${Buffer.byteLength(second)}\n${first}${second}`;
  return `PAPPRA-UNTRACKED/2\n${part("P", status, diff)}${untracked.map((path) => part("F", path, repo.read(path))).join("")}`;
}

function oldWorkspace(t) {
  const [workspaceId, checkoutId, time] = [
    randomUUID(),
    randomUUID(),
    new Date().toISOString().replace("Z", "+00:00"),
  ];
  const app = sandbox(t).repo("app", {
    "a.js": "a\n",
    "b.js": "b\n",
    "é c.js": "c\n",
    "gone.js": "gone\n",
    "moved.js": "moved\n",
    "run.sh": "run\n",
    "logo.bin": Buffer.from([0, 1]),
    ".pappra/workspace.json": {
      schema: "pappra/workspace/1",
      workspaceId,
      name: "Old",
      runtimeVersion: "0.1.0-beta.10",
      repositories: [{ id: "app", path: ".", access: "write" }],
      knowledge: { sources: [], newDocuments: ".pappra/knowledge", taskVisibility: "private" },
      code: { graph: "codegraph", symbols: "serena", prepare: "manual" },
      validation: [
        { id: "package-script:app:test", repositoryId: "app", executable: "node", args: ["-v"] },
      ],
      excludes: ["dist"],
      extensions: { team: { any: [1] } },
    },
  });
  app
    .write({ "a.js": "a2\n", "é c.js": "c2\n", "new.js": "new\n", "logo.bin": Buffer.from([0, 2]) })
    .remove("gone.js");
  app.git("mv", "moved.js", "renamed.js");
  chmodSync(app.path("run.sh"), 0o755);
  const patch = patchOf(app, ["new.js"]);
  const shared = {
    taskId: "old",
    workspaceId,
    objective: "Old objective",
    acceptance: ["Accepted"],
    constraints: ["Constrained"],
    collaborationRecordRef: null,
  };

  let previousDigest = null;
  for (const [at, notes] of [
    {
      decisions: ["Keep a.js small"],
      attempted: ["Tried"],
      nextActions: ["Earlier"],
      limitations: ["Limited"],
    },
    { decisions: ["Keep b.js small"], attempted: [], nextActions: ["Later"], limitations: [] },
  ].entries()) {
    const [revision, checkpointId] = [at + 1, randomUUID()];
    const checkpointRef = `checkpoints/000${revision}-${checkpointId}.json`;
    app.write({
      [`${TASK}/${checkpointRef}`]: {
        schema: "pappra/checkpoint/1",
        checkpointId,
        ...shared,
        revision,
        previousDigest,
        createdAt: time,
        authorSession: "pi-1",
        ...notes,
        repositories: [
          {
            repoId: "app",
            checkoutId,
            root: app.dir,
            head: app.git("rev-parse", "HEAD"),
            branch: "main",
            dirty: true,
            patchDigest: digest(patch),
            captureStatus: "complete",
            scope: "workspace",
          },
        ],
        artifacts: [{ path: "b.js", digest: digest("b\n"), inputVersion: null, observedAt: time }],
        validations: [{ id: "test", result: "passed", inputVersion: null, observedAt: time }],
        nativeRefs: [
          {
            harness: "pi",
            sessionId: "pi-1",
            turnId: "turn",
            runId: null,
            scope: "stored-snapshot",
            observedAt: time,
          },
        ],
        contextCompleteness: "complete",
      },
    });
    previousDigest = digest(app.read(`${TASK}/${checkpointRef}`));
    app.write({
      [`${TASK}/latest.json`]: {
        schema: "pappra/checkpoint-pointer/1",
        taskId: "old",
        workspaceId,
        revision,
        checkpointRef,
        checkpointDigest: previousDigest,
        updatedAt: time,
      },
    });
  }
  app.write({
    [`${TASK}/task-context.json`]: {
      schema: "pappra/task-context/1",
      ...shared,
      artifacts: ["b.js"],
      createdAt: time,
      updatedAt: time,
    },
    [`${TASK}/patches/${digest(patch).slice(7)}.patch`]: patch,
    ".pappra/local/.gitignore": "*\n",
    [`${TASK}/checkpoint.lock`]: "left by a dead process",
    ".pappra/local/machine.json": {
      schema: "pappra/machine/1",
      workspaceRealpath: app.dir,
      checkoutId,
      externalRepositories: [],
      selectedHosts: ["pi"],
      runtime: null,
    },
  });
  return { app: app.with({ PI_SESSION_ID: "pi-1" }), previousDigest };
}

test("a beta.10 task opens whole", (t) => {
  const { app, previousDigest } = oldWorkspace(t);
  const packet = app.json("resume", "old", "--check");
  const { repositories: _, artifacts, ...story } = packet.boundedContext;
  assert.deepEqual(story, {
    objective: "Old objective",
    acceptance: ["Accepted"],
    constraints: ["Constrained"],
    decisions: ["Keep a.js small", "Keep b.js small"],
    attempted: ["Tried"],
    nextActions: ["Later"],
    limitations: ["Limited"],
  });
  assert.deepEqual(driftOf(app), []);
  assert.deepEqual(
    [packet.exit, packet.checkpoint.digest, packet.diagnostics],
    [0, previousDigest, []],
  );
  assert.deepEqual(
    [
      artifacts[0].path,
      packet.declaredValidations[0].result,
      packet.executionObservations[0].turnId,
    ],
    ["b.js", "passed", "turn"],
  );
  assert.equal(app.json("validate").exit, 0);
});

test("a beta.10 task gets precise drift, and carries on without its files being touched", (t) => {
  const { app, previousDigest } = oldWorkspace(t);
  const originals = app.at(TASK).snapshot();
  app.commit().write({ "a.js": "a3\n" }).remove("new.js");
  assert.deepEqual(driftOf(app), ["changed a.js", "deleted new.js"]);

  const { checkpoint } = app
    .with({ PI_SESSION_ID: "pi-2" })
    .json("checkpoint", "--decision", "New");
  assert.deepEqual([checkpoint.revision, checkpoint.previousDigest], [3, previousDigest]);
  assert.deepEqual(app.at(TASK).snapshot(), originals);

  app.git("clean", "-qfdx");
  const staleOf = () =>
    app
      .json("resume")
      .notes.filter(({ stale }) => stale)
      .map(({ text }) => text);
  assert.deepEqual([app.json("task", "log").total, staleOf()], [3, ["Keep a.js small"]]);
  app.write({ "b.js": "b2\n" });
  assert.deepEqual(staleOf(), ["Keep a.js small", "Keep b.js small"]);
});

test("a beta.10 task whose commit cannot be found keeps its notes", (t) => {
  const { app } = oldWorkspace(t);
  const { ref } = app.json("resume").checkpoint;
  for (const head of ["0123456789".repeat(4), "abc123"]) {
    app.write({ [ref]: app.read(ref).replace(/"head": "\w+"/, `"head": "${head}"`) });
    const { codeDrift, boundedContext, executionAllowed } = app.json("resume");
    assert.deepEqual(
      [codeDrift.status, boundedContext.nextActions, executionAllowed],
      ["unknown", ["Later"], false],
    );
  }
});

test("after init, `git clean` spares a beta.10 task", (t) => {
  const app = oldWorkspace(t).app.init();
  app.git("clean", "-qfdx");
  assert.equal(app.exists(TASK), false);
  assert.equal(app.json("task", "restore", "old").ok, true);
});

test("a beta.10 patch restores, with what was staged", (t) => {
  const { app } = oldWorkspace(t);
  const saved = stateOf(app);
  const objects = discardWork(app).git("count-objects");
  assert.equal(app.json("task", "restore", "old").files.length, 8);
  assert.equal(app.git("count-objects"), objects);
  app.pappra("task", "restore", "old", "--apply");
  assert.deepEqual(stateOf(app), saved);
});

test("a beta.10 task travels, but not its patch", (t) => {
  const { app } = oldWorkspace(t);
  const { clone } = share(app);
  assert.equal(app.json("task", "push", "old", "--apply").diagnostics[0].code, "work_not_sent");
  app.pappra("checkpoint", "--task", "old");
  app.pappra("task", "push", "--apply");
  assert.equal(clone.json("task", "pull").tasks[0].newRevisions, 3);
  clone.pappra("task", "restore", "--apply");
  assert.deepEqual(stateOf(clone), stateOf(app));
  assert.match(clone.pappra("resume"), /Keep a\.js small/);
});
