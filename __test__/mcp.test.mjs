// `pappra mcp`, spoken to as a client does.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";

import { connect, HELLO, line } from "./support/mcp.mjs";
import { bin, sandbox, workspace } from "./support/sandbox.mjs";

test("a task is saved, listed, resumed and closed, and each answer names the checkout", async (t) => {
  const repo = workspace(t);
  const { call } = await connect(t, repo);
  const saved = await call("checkpoint", {
    task: "a",
    objective: "Do A",
    decisions: ["See README.md"],
    attempted: null,
    cwd: "",
  });
  assert.match(saved, /^Saved checkpoint 1 of a, with notes \S+\n/);
  assert.ok(saved.endsWith(`Checkout: ${repo.dir}`));
  repo.write({ "README.md": "changed" });
  assert.match(await call("resume", {}), /^<pappra-context>.*Task a: Do A.*README\.md changed/s);
  assert.match(await call("task", { action: "list" }), /a \(just now, active\): Do A/);
  assert.match(await call("task", { action: "close" }), /^Closed a\n/);
});

test("one server keeps two Codex threads on their own tasks, and `cwd` picks a worktree", async (t) => {
  const repo = workspace(t);
  repo.git("worktree", "add", "-q", "../side");
  const { call } = await connect(t, repo);
  for (const threadId of ["one", "two"])
    await call("checkpoint", { task: threadId, objective: threadId }, { threadId });
  const saved = await call(
    "checkpoint",
    { decisions: ["Mine"], cwd: "../side" },
    { threadId: "one" },
  );
  assert.match(saved, /^Saved checkpoint 2 of one/);
  assert.ok(saved.endsWith(`Checkout: ${repo.path("../side")}`));
});

test("bad input gets an answer that says what to do, and the server goes on", async (t) => {
  const repo = workspace(t);
  const { child, next, call } = await connect(t, repo);
  assert.match(
    await call("checkpoint", { decision: "x" }),
    /^ERROR .*unknown field `decision`.*`decisions`/,
  );
  assert.match(await call("resume", { task: "../x" }), /^ERROR .*not a valid id/);
  assert.match(await call("resume", { cwd: ".." }), /^ERROR .*init/);
  assert.match(await call("validate", {}), /^ERROR tool_unknown/);
  child.stdin.write(`${"x".repeat(5 << 20)}\n`);
  assert.match((await next()).error.message, /at most 4 MiB/);
  child.stdin.write("not json\n");
  assert.match(await call("task", { action: "list" }), /0 open tasks/);
  await call("checkpoint", { task: "t", objective: "Cut 😀".slice(0, -1) });
  assert.match(await call("resume", {}), /Cut \uFFFD/);
});

test("outside a workspace the tools are listed, unless the wiring asks for none", async (t) => {
  const names = async (...flags) =>
    (await (await connect(t, sandbox(t), ...flags)).ask("tools/list")).tools.map(
      ({ name }) => name,
    );
  assert.deepEqual((await names()).slice(0, 3), ["checkpoint", "resume", "task"]);
  assert.deepEqual(await names("--workspace-only"), []);
});

test("a call that was sent before the input closed is still answered", (t) => {
  const call = { name: "checkpoint", arguments: { task: "a", objective: "A" } };
  const input =
    line({ id: 1, method: "initialize", params: HELLO }) +
    line({ method: "notifications/initialized" }) +
    line({ id: 2, method: "tools/call", params: call });
  assert.match(
    workspace(t).must(process.execPath, [bin, "mcp"], { input }),
    /Saved checkpoint 1 of a/,
  );
});

test(
  "the server exits with its parent, although its input stays open",
  { timeout: 30_000 },
  async (t) => {
    const repo = workspace(t);
    // `cat` holds the server's input open and outlives the shell, as a host's other child may.
    const holder = spawn("cat", { stdio: ["pipe", "pipe", "ignore"] });
    const parent = spawn("sh", ["-c", '"$0" "$1" mcp; :', process.execPath, bin], {
      cwd: repo.dir,
      env: repo.env,
      stdio: [holder.stdout, "pipe", "ignore"],
    });
    t.after(() => holder.kill());
    holder.stdin.write(line({ id: 1, method: "initialize", params: HELLO }));
    await once(parent.stdout, "data");
    parent.kill("SIGKILL");
    await once(parent.stdout.resume(), "end");
    assert.equal(holder.exitCode, null);
  },
);

test("a client that asks for resources or prompts gets empty lists", async (t) => {
  const { ask } = await connect(t, workspace(t));
  assert.deepEqual((await ask("resources/list")).resources, []);
  assert.deepEqual((await ask("resources/templates/list")).resourceTemplates, []);
  assert.deepEqual((await ask("prompts/list")).prompts, []);
});
