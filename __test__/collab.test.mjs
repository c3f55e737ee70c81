// The explicit protocol, with the fixture and with controllers written in JavaScript.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, renameSync, chmodSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import * as collab from "@phyzess/pappra/collaboration";
import {
  contextShapeEvidence,
  createV2SessionReader,
  normaliseContextMessages,
} from "@phyzess/pappra/opencode";

import { bin, sandbox, workspace } from "./support/sandbox.mjs";
import { until } from "./support/until.mjs";

const command = (action, request_id, fields) => ({
  schema: "pappra/collaboration-command/1",
  action,
  request_id,
  ...fields,
});

function setUp(t) {
  const place = sandbox(t).write({ "domain/.keep": "", "src/a.js": "" });
  const who = {
    agent_id: "worker",
    session_id: "s",
    harness: "fixture",
    cwd: place.dir,
    surface: "test",
    configuration_id: "c",
  };
  const goalOf = (fields) => ({
    schema: "pappra/collaboration-goal/1",
    task_id: "t",
    subtask_id: "s",
    attempt: 1,
    phase: "fix",
    objective: "Fix",
    acceptance: ["Fixed"],
    prompt: "Fix it",
    coordinator: { agent_id: "lead", session_id: "l", harness: "pi", owner_epoch: 1 },
    assignee: who,
    resources: [{ path: place.path("src"), access: "write" }],
    required: { skills: [], tools: ["edit"] },
    ...fields,
  });
  const cardOf = (fields) => {
    const tools = [{ id: "edit", state: "callable", evidence_ref: "session:s" }];
    const card = {
      schema: "harness-collab/capabilities/1",
      ...who,
      observed_at: new Date().toISOString(),
      evidence_level: "runtime",
      skills: [],
      tools,
    };
    return place.write({ "card.json": { ...card, ...fields } }).path("card.json");
  };
  const prepare = async (fields) => {
    const result = await collab.prepareCollaboration(goalOf(fields), {
      domainRoot: place.path("domain"),
    });
    return result.ok ? join(result.value.prepared.prepared_dir, "prepared.json") : result.code;
  };
  const start = async (controller, fields) =>
    collab.startPrepared(await prepare(fields), { capabilitiesFile: cardOf(), controller });
  return { place, goalOf, cardOf, prepare, start };
}

const controllerOf = (session) => ({ id: "mine", start: () => ({ ok: true, session }) });

test("twenty racing claims on one path have one winner", async (t) => {
  const { place, goalOf } = setUp(t);
  const racers = Array.from({ length: 20 }, (_, n) => {
    place.write({ [`goal${n}.json`]: goalOf({ task_id: `t${n}` }) });
    return place.start("collab", "prepare", "--goal", `goal${n}.json`, "--domain-root", "domain")
      .done;
  });
  const codes = (await Promise.all(racers)).map(({ stdout }) => JSON.parse(stdout).code ?? "won");
  assert.deepEqual(codes.toSorted(), [...Array(19).fill("resource_conflict"), "won"]);
});

test("`collab run` exits 0 only for a completed report", async (t) => {
  const { place, cardOf, prepare } = setUp(t);
  const run = (file, lines) => {
    const args = [
      bin,
      "collab",
      "run",
      "--prepared",
      file,
      "--capabilities",
      cardOf(),
      "--controller",
      "fixture",
    ];
    const { status, stdout } = place.spawn(process.execPath, args, {
      input: lines.map((line) => `${JSON.stringify(line)}\n`).join(""),
    });
    return [
      status,
      ...stdout
        .trim()
        .split("\n")
        .map(JSON.parse)
        .map((event) => event.code ?? `${event.kind}/${event.status}`),
    ];
  };
  const file = await prepare();
  const lines = [command("finish", "1", { status: "completed" })];
  assert.deepEqual(run(file, lines), [0, "started/started", "finished/finished"]);
  assert.deepEqual(run(file, []), [1, "attempt_stage"]);
  assert.deepEqual(run(await prepare({ attempt: 2 }), []), [1, "started/started", "run_closed"]);
  const { live_owner, state, report } = place.json("collab", "query", "--prepared", file).value;
  assert.deepEqual(
    [live_owner, state, report.classification],
    ["unknown", "finished", "completed"],
  );
});

test("a controller can tell its token from a forged or an old one", async (t) => {
  const { cardOf, prepare } = setUp(t);
  const file = await prepare();
  const { token, prepared } = (await collab.admitPrepared(file, cardOf())).value;
  const subject = {
    taskRoot: prepared.task_root,
    assignmentDigest: prepared.assignment_digest,
    subtaskId: "s",
    attempt: 1,
  };
  const candidates = [token, { ...token, secret: crypto.randomUUID() }, {}];
  assert.deepEqual(
    candidates.map((it) => collab.validateLaunchToken(it, subject)),
    [true, false, false],
  );
  const clock = Date.now() - 6 * 60_000;
  const old = (
    await collab.admitPrepared(file, cardOf({ observed_at: new Date(clock).toISOString() }), {
      clock,
    })
  ).value.token;
  assert.deepEqual(
    [token, old].map((it) => collab.validateLaunchToken(it, subject)),
    [false, false],
  );
});

test("`driveRun` gives the events of `collab run`, and its report can be sent again", async (t) => {
  const { place, cardOf, prepare, start } = setUp(t);
  const commands = [
    "junk",
    command("query", "1"),
    command("steer", "2", { text: "Go" }),
    command("finish", "3", { status: "failed" }),
    command("finish", "4", { status: "completed" }),
  ];
  const comparable = ({ at, data, ...event }) => ({
    ...event,
    at: typeof at,
    data: Object.keys(data ?? {}),
  });

  const started = (await start(new collab.FixtureController())).value;
  const events = [];
  await collab.driveRun(
    started,
    commands.map((it) => JSON.stringify(it)),
    (event) => events.push(comparable(event)),
  );
  const finish = (await collab.finishStarted(started)).value;
  assert.equal(collab.submitResultReport(started, finish).duplicate, true);

  const flags = [
    "--prepared",
    await prepare({ attempt: 2 }),
    "--capabilities",
    cardOf(),
    "--controller",
    "fixture",
  ];
  const input = commands.map((it) => `${JSON.stringify(it)}\n`).join("");
  const printed = place.must(process.execPath, [bin, "collab", "run", ...flags], { input });
  assert.deepEqual(
    events,
    printed
      .trim()
      .split("\n")
      .map((line) => comparable(JSON.parse(line))),
  );
});

test("a cancel is stored before the worker hears it, and an unseen stop keeps the claims", async (t) => {
  const { place, start, prepare } = setUp(t);
  let storedWhenHeard;
  const session = {
    cancel() {
      storedWhenHeard ??= JSON.parse(place.read("domain/tasks/t/task.json")).attempts[0]
        .cancellations;
      return { acknowledged: true, terminal_observed: false, stop_evidence: null };
    },
    finish: () => Promise.reject(new Error("lost it")),
  };
  const started = (await start(controllerOf(session))).value;
  const events = [];
  const result = await collab.driveRun(
    started,
    [command("cancel", "c"), command("finish", "f", { status: "cancelled" })],
    (event) => events.push(event.status),
  );
  assert.deepEqual(
    [storedWhenHeard, events, result.code],
    [["c"], ["started", "cancel-requested", "conflict"], "run_closed"],
  );
  assert.equal(
    collab.inspectPreparedHistory(started.preparedFile).value.reconciliation_required,
    true,
  );
  assert.equal(await prepare({ task_id: "other" }), "resource_conflict");
});

test("a careless controller or command gets a failure, not an exception", async (t) => {
  assert.equal((await setUp(t).start({ id: "mine", start() {} })).code, "controller_failed");
  const replies = [undefined, { status: "live", data: "x".repeat(20_000) }];
  const session = { query: () => replies.shift(), finish: () => ({ status: "failed" }) };
  const events = [];
  await collab.driveRun(
    (await setUp(t).start(controllerOf(session))).value,
    [command("query", "a"), command("query", "b"), command("finish", "c", { status: "bogus" })],
    ({ status, data }) => events.push(data ?? status),
  );
  assert.deepEqual(events, ["started", "unknown", "live", "invalid"]);

  const printed = (...args) => JSON.parse(sandbox(t).run("collab", ...args).stdout);
  assert.equal(printed("prepare").code, "invalid_arguments");
  const failure = printed("query", "--prepared", "none");
  assert.deepEqual(Object.keys(failure), [
    "ok",
    "status",
    "code",
    "message",
    "nextAction",
    "diagnostics",
  ]);
  assert.deepEqual(failure.diagnostics, []);
});

test("a directory that is swapped midway fails closed, and nothing lands elsewhere", async (t) => {
  for (const replace of [symlinkSync, (from, to) => cpSync(from, to, { recursive: true })]) {
    const { place, start } = setUp(t);
    const started = (await start(new collab.FixtureController())).value;
    mkdirSync(place.path("away"));
    renameSync(started.prepared.task_root, place.path("away/t"));
    replace(place.path("away/t"), started.prepared.task_root);
    const before = place.at("away").snapshot();
    assert.equal((await collab.finishStarted(started)).code, "domain_identity_changed");
    assert.deepEqual(place.at("away").snapshot(), before);
  }
});

test("an attempt that beta.10 left can be queried, and none of it is overwritten", async (t) => {
  const { place, goalOf, prepare } = setUp(t);
  const task = place.at("domain/tasks/t");
  const digest = `sha256:${"0".repeat(64)}`;
  task.write({
    "task.json": {
      schema: "harness-collab/state/1",
      state_revision: 3,
      attempts: [],
      owner_epoch: 1,
    },
    "p10/goal.json": goalOf(),
    "p10/prepared.json": {
      schema: "pappra/collaboration-prepared/1",
      task_id: "t",
      subtask_id: "s",
      attempt: 1,
      phase: "fix",
      task_root: task.dir,
      domain_root: place.path("domain"),
      prepared_dir: task.path("p10"),
      assignment_path: task.path("p10/assignment.json"),
      prompt_path: task.path("p10/prompt.txt"),
      goal_path: task.path("p10/goal.json"),
      assignment_digest: digest,
      prompt_digest: digest,
      resource_epochs: { [place.path("src")]: 1 },
      claim_ids: ["c1"],
      state_revision: 3,
      created_at: "2026-01-01T00:00:00+08:00",
    },
  });
  const before = task.snapshot();
  const { value } = place.json("collab", "query", "--prepared", task.path("p10/prepared.json"));
  assert.deepEqual(
    [value.subtask_id, value.state, value.reconciliation_required],
    ["s", null, true],
  );
  assert.equal(await prepare({ attempt: 2 }), "config_unknown_key");
  assert.deepEqual(task.snapshot(), before);
});

test("a task's collaboration record blocks a resume until its attempt has finished", async (t) => {
  const started = (await setUp(t).start(new collab.FixtureController())).value;
  const repo = workspace(t).as("lead");
  const record = join(started.prepared.task_root, "task.json");
  repo.pappra(
    "checkpoint",
    "--task",
    "a",
    "--objective",
    "A",
    "--decision",
    "D",
    "--collaboration-record",
    record,
  );
  const reasons = () => repo.json("resume").blockingReasons.map(({ code }) => code);
  assert.deepEqual(reasons(), ["active_attempt", "active_claim"]);
  await collab.finishStarted(started);
  assert.deepEqual(reasons(), []);
});

test("OpenCode's message shapes are normalised, and the reader's report holds no content", async () => {
  const part = { type: "text", text: "secret /path" };
  const shapes = [
    { id: "1", type: "user", text: part.text },
    { id: "2", role: "assistant", content: [part] },
    { id: "3", type: "assistant", content: [] },
    { info: { role: "user" }, parts: [part] },
  ];
  const normal = normaliseContextMessages(shapes);
  assert.deepEqual(
    normal.map(({ info, parts }) => [info.role, parts]),
    [
      ["user", [part]],
      ["assistant", [part]],
      ["assistant", []],
      ["user", [part]],
    ],
  );
  assert.equal(
    contextShapeEvidence(shapes),
    "items=4 keys=content,id,info,parts,role,text,type parts=text texts=3",
  );

  const { client, report } = createV2SessionReader({
    session: { get: () => Promise.reject(new Error(part.text)), interrupt: () => ({}) },
  });
  const by = { path: { id: "ses_1" } };
  assert.deepEqual(
    [await client.session.get(by), await client.session.interrupt(by)],
    [{ error: "Error" }, "unknown"],
  );
  assert.equal((await client.session.messages(by)).error, "no-context-method");
  assert.doesNotMatch(JSON.stringify(report), /secret/);
});

test("OpenCode 2.0.18's flat reply is the assistant's, and children are listed past one page", async () => {
  const flat = [
    { id: "1", type: "user", text: "Go" },
    { id: "2", type: "text", text: "Done" },
    { id: "3", type: "reasoning", text: "Hm" },
  ];
  assert.deepEqual(
    normaliseContextMessages(flat).map(({ info }) => info.role),
    ["user", "assistant", "reasoning"],
  );

  const all = Array.from({ length: 120 }, (_, n) => ({ id: `ses_${n}`, parentID: "lead" }));
  const list = ({ cursor = "0" }) => {
    const data = all.slice(Number(cursor), Number(cursor) + 50);
    return {
      data,
      cursor: { next: data.length > 0 ? String(Number(cursor) + data.length) : undefined },
    };
  };
  const childrenOf = (session) =>
    createV2SessionReader({ session }).client.session.children({ path: { id: "lead" } });
  assert.deepEqual((await childrenOf({ list })).data, all);
  assert.equal(
    (await childrenOf({ list: () => list({}) })).data.length,
    50,
    "a stuck cursor ends the list",
  );
});

/** A workspace whose `pi` runs `onPrompt`, which may call `answer()`. */
function withFakePi(t, onPrompt) {
  const app = workspace(t);
  app.write({
    "../../tools/pi": `#!/usr/bin/env node
const fs = require("node:fs");
const send = (message) => console.log(JSON.stringify(message));
function answer() {
  send({ type: "message_end", message: { role: "assistant", stopReason: "stop", content: [{ type: "text", text: "Done" }] } });
  send({ type: "agent_settled" });
}
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { type } = JSON.parse(line);
  if (type === "get_state") send({ type: "response", command: type, data: {} });
  if (type === "prompt") { ${onPrompt} }
});`,
  });
  chmodSync(app.path("../../tools/pi"), 0o755);
  return app;
}

test("`delegate --validate` succeeds only if the validation passes", (t) => {
  const app = withFakePi(t, "answer()");
  const config = JSON.parse(app.read(".pappra/workspace.json"));
  const outcomes = [["true"], ["true", "false"], []].map((scripts) => {
    const validation = scripts.map((id) => ({
      id,
      repositoryId: "app",
      executable: "sh",
      args: ["-c", id],
    }));
    app.write({ ".pappra/workspace.json": { ...config, validation } });
    const { status, ok, exit } = app.json("collab", "delegate", "--to", "pi", "--validate", "Go");
    return [status, ok, exit];
  });
  assert.deepEqual(outcomes, [
    ["completed", true, 0],
    ["completed", false, 1],
    ["completed", false, 1],
  ]);
});

test("a killed `delegate` takes its worker along, and doctor names the claim that is left", async (t) => {
  const app = withFakePi(
    t,
    `
    const child = require("node:child_process").spawn("sleep", ["600"], { detached: true, stdio: "ignore" });
    process.on("SIGTERM", () => {});
    fs.writeFileSync("pids", [process.pid, child.pid].join(" "));
    setInterval(() => {}, 1000);`,
  );
  const finding = () => app.json("doctor").checks.find(({ id }) => id === "collab.claims");
  const { child, done } = app.start("collab", "delegate", "--to", "pi", "--write", ".", "Go");
  const pids = (await until(() => app.exists("pids") && app.read("pids"))).split(" ");
  assert.equal(finding(), undefined);

  child.kill("SIGKILL");
  await done;
  const isGone = (pid) => {
    try {
      return /\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
    } catch {
      return true;
    }
  };
  await until(() => pids.every(isGone));
  const { code, source, nextActions } = finding();
  assert.deepEqual(
    [code, nextActions[0].includes("collab release")],
    ["delegation_abandoned", true],
  );
  app.pappra("collab", "release", "--prepared", source);
  assert.equal(finding(), undefined);
});

test("no write claim is delegated in or above a read-only repository", (t) => {
  const app = workspace(t, { "src/a.js": "1\n" });
  app.repo("vendor/lib", { "b.js": "1\n" });
  const config = JSON.parse(app.read(".pappra/workspace.json"));
  const refused = (root, lib) => {
    const repositories = [
      { id: "app", path: ".", access: root },
      { id: "lib", path: "vendor/lib", access: lib },
    ];
    app.write({ ".pappra/workspace.json": JSON.stringify({ ...config, repositories }) });
    return [".", "src", "vendor", "vendor/lib", "vendor/lib/b.js", "vendor/library"].filter(
      (path) => {
        const { code } = app.json("collab", "delegate", "--to", "pi", "--write", path, "Fix it");
        // Pi is not installed here, so an accepted claim gets as far as looking for it.
        assert.match(code, /^(repository_read_only|host_missing)$/);
        return code === "repository_read_only";
      },
    );
  };
  assert.deepEqual(refused("write", "read"), [".", "vendor", "vendor/lib", "vendor/lib/b.js"]);
  assert.deepEqual(refused("read", "write"), [".", "src", "vendor", "vendor/library"]);
  assert.deepEqual(refused("write", "write"), []);
});
