import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { Worker } from "node:worker_threads";

import { getPackageInfo } from "@phyzess/pappra";
import { CheckpointService } from "@phyzess/pappra/continuity";
import { runDoctor } from "@phyzess/pappra/doctor";
import { applyInitPlan, deriveInitChoices, planWorkspaceInit } from "@phyzess/pappra/init";
import { diagnosticCodes, workspaceConfigSchema } from "@phyzess/pappra/schemas";
import {
  discoverWorkspace,
  inspectWorkspaceConfig,
  loadMachineConfig,
  resolveWorkspaceRoot,
} from "@phyzess/pappra/workspace";

import { sandbox, workspace } from "./support/sandbox.mjs";

test("a script can set up a workspace, save and resume", async (t) => {
  const app = sandbox(t).repo("app", { "src/a.js": "a" });
  const options = { env: app.env };
  assert.equal(resolveWorkspaceRoot(app.dir).state, "missing");
  assert.equal((await discoverWorkspace(app.dir, options)).repositories[0].id, "app");
  const { choices } = await deriveInitChoices(app.dir, options);
  const { plan } = await planWorkspaceInit(
    app.dir,
    { choices: { ...choices, name: "Scripted" } },
    options,
  );
  assert.equal((await applyInitPlan(plan, options)).ok, true);
  assert.equal(resolveWorkspaceRoot(app.path("src")).root, app.dir);
  const { config } = inspectWorkspaceConfig(app.dir);
  assert.deepEqual(
    [config.name, loadMachineConfig(app.dir).config.workspaceRealpath],
    ["Scripted", app.dir],
  );
  assert.deepEqual(
    Object.keys(config).toSorted(),
    Object.keys(workspaceConfigSchema.properties).toSorted(),
  );

  const tasks = new CheckpointService(app.dir, options);
  const saved = await tasks.save({
    taskId: "t",
    objective: "o",
    decisions: ["Cut emoji \ud83d"],
    authorSession: "me",
  });
  assert.deepEqual(
    [saved.ok, saved.status, saved.checkpoint.decisions],
    [true, "saved", ["Cut emoji \uFFFD"]],
  );
  const { ok, packet } = await tasks.resume({ taskId: "t", currentSession: "me" });
  assert.deepEqual([ok, packet.executionAllowed], [true, true]);

  const report = await runDoctor({
    root: app.dir,
    homeDir: app.env.HOME,
    dataDir: app.path("../data"),
    pathEnv: "",
    now: 0,
  });
  assert.deepEqual(
    [report.generatedAt, report.runtime.passiveStatus],
    ["1970-01-01T00:00:00.000Z", "missing"],
  );
  assert.equal(getPackageInfo().version, app.json("--version").version);
});

test("a plan is not applied over a change, nor to a file that init does not own", async (t) => {
  const app = sandbox(t).repo("app", { a: "" });
  const { plan } = await planWorkspaceInit(app.dir, {}, { env: app.env });
  const forged = { ...plan, files: [...plan.files, { ...plan.files[0], path: "a" }] };
  assert.equal((await applyInitPlan(forged)).code, "plan_invalid");
  const config = app.init().read(".pappra/workspace.json");
  assert.equal((await applyInitPlan(plan)).code, "plan_stale");
  assert.equal(app.read(".pappra/workspace.json"), config);
});

test("a failure is a value, the same as on the command line", async (t) => {
  const app = workspace(t);
  const tasks = new CheckpointService(app.dir, { env: app.env });
  const { exit: _, ...printed } = app.json("resume", "none");
  assert.deepEqual(await tasks.resume({ taskId: "none" }), printed);
  assert.ok(diagnosticCodes.includes(printed.code));

  const circular = {};
  circular.self = circular;
  for (const input of [undefined, null, 7, { taskId: 7 }, circular])
    assert.equal((await tasks.save(input)).status, "invalid");
  assert.equal((await new CheckpointService().list()).ok, false);
  assert.equal((await tasks.list({}, { timeoutMs: 0 })).status, "timeout");
});

test("slow work leaves the event loop free, reports progress and can be cancelled", async (t) => {
  const app = workspace(t);
  const validation = [
    { id: "slow", repositoryId: "app", executable: "sh", args: ["-c", "echo started; sleep 60"] },
  ];
  app.write({
    ".pappra/workspace.json": { ...JSON.parse(app.read(".pappra/workspace.json")), validation },
  });
  const controller = new AbortController();
  const onProgress = (line) => line === "started" && controller.abort();
  const result = await new CheckpointService(app.dir, { env: app.env }).validate(
    {},
    { signal: controller.signal, onProgress },
  );
  assert.equal(result.status, "cancelled");
});

test("calls from one process and its workers do not get in each other's way", async (t) => {
  const app = workspace(t);
  const source = `
    const { workerData: [url, dir, env] } = require("node:worker_threads");
    import(url).then(({ CheckpointService }) => new CheckpointService(dir, { env }).save({ taskId: "t", objective: "o", decisions: ["worker"] }));`;
  const worker = new Worker(source, {
    eval: true,
    workerData: [new URL("../dist/continuity.js", import.meta.url).href, app.dir, app.env],
  });
  const tasks = new CheckpointService(app.dir, { env: app.env });
  await Promise.all([
    once(worker, "exit"),
    ...["a", "b", "c"].map((text) =>
      tasks.save({ taskId: "t", objective: "o", decisions: [text] }),
    ),
  ]);
  assert.deepEqual((await tasks.show()).notes.map(({ text }) => text).toSorted(), [
    "a",
    "b",
    "c",
    "worker",
  ]);
});
