// A call must land on the task of its true session, with the tree of its true checkout.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Claude, Codex, Pi } from "./support/hosts.mjs";
import { assertHolds, Machine, write } from "./support/machine.mjs";

async function assertSaved(machine, { task, decision, cwd }) {
  const packet = await machine.pappra(["resume", task], { cwd });
  assert.deepEqual(packet.boundedContext.decisions, [decision]);
  assert.equal(packet.boundedContext.repositories[0].root, cwd);
  assert.equal(packet.codeDrift.status, "unchanged");
  return packet;
}

test("Claude: a checkpoint after entering a worktree keeps the session's task, and takes the worktree's tree", async (t) => {
  const machine = await Machine.start(t);
  const claude = await new Claude(machine).wire();
  const worktree = join(machine.repo, ".claude/worktrees/side");
  const elsewhere = () =>
    machine.pappra(["checkpoint", "--task", "other", "--objective", "Someone else's work"]);
  const { requests } = await claude.ask("Work in a worktree", [
    claude.call("checkpoint", { task: "fix-login", objective: "Stop the login loop" }),
    { tool: "EnterWorktree", input: { name: "side" }, before: elsewhere },
    {
      ...claude.call("checkpoint", { decisions: ["From the worktree"] }),
      before: () => write(join(worktree, "only-here.js"), "1"),
    },
  ]);
  assertHolds(requests.at(-1), worktree);
  await assertSaved(machine, { task: "fix-login", decision: "From the worktree", cwd: worktree });
});

test("Claude: a worktree subagent's checkpoint takes the subagent's tree", async (t) => {
  const machine = await Machine.start(t);
  const claude = await new Claude(machine).wire();
  let worktree;
  const edit = () => {
    worktree = machine
      .git("worktree", "list", "--porcelain")
      .match(/^worktree (.*)$/gm)[1]
      .slice("worktree ".length);
    write(join(worktree, "only-here.js"), "1");
  };
  await claude.ask("Delegate", [
    claude.call("checkpoint", { task: "fix-login", objective: "Stop the login loop" }),
    {
      tool: "Agent",
      input: {
        description: "Side",
        prompt: "Work",
        isolation: "worktree",
        run_in_background: false,
      },
    },
    { ...claude.call("checkpoint", { decisions: ["From the subagent"] }), before: edit },
  ]);
  await assertSaved(machine, { task: "fix-login", decision: "From the subagent", cwd: worktree });
});

test("Claude: after /clear the brief returns, and the old server credits the new session", async (t) => {
  const machine = await Machine.start(t);
  const claude = await new Claude(machine).wire();
  const streaming = [
    "--input-format",
    "stream-json",
    "--output-format",
    "stream-json",
    "--verbose",
  ];
  const session = machine.talk([...claude.headless, ...streaming], { env: claude.env });
  const say = async (content) =>
    (
      await session.ask(
        { type: "user", message: { role: "user", content } },
        (line) => line.type === "result",
      )
    ).at(-1);

  machine.model.script([
    claude.call("checkpoint", { task: "fix-login", objective: "Stop the login loop" }),
  ]);
  const before = await say("Begin");
  await say("/clear");
  const requests = machine.model.script([
    claude.call("checkpoint", { decisions: ["After clearing"] }),
  ]);
  const after = await say("Go on");
  await session.end();

  assertHolds(requests[0], "Stop the login loop");
  const packet = await assertSaved(machine, {
    task: "fix-login",
    decision: "After clearing",
    cwd: machine.repo,
  });
  assert.notEqual(after.session_id, before.session_id);
  assert.equal(packet.executionObservations[0].sessionId, after.session_id);
});

test("Codex: a checkpoint by command inside the sandbox lands on the session's task", async (t) => {
  const machine = await Machine.start(t);
  const codex = await new Codex(machine).wire();
  const elsewhere = () =>
    machine.pappra(["checkpoint", "--task", "other", "--objective", "Someone else's work"]);
  const launcher = `"${join(machine.data, "bin/pappra")}"`;
  const cmd = `touch .git/probe; echo 1 > only-here.js && ${launcher} checkpoint --decision 'From the sandbox'`;
  const steps = [
    codex.call("checkpoint", { task: "fix-login", objective: "Stop the login loop" }),
    { code: `text(await tools.exec_command(${JSON.stringify({ cmd })}))`, before: elsewhere },
  ];
  await codex.ask("Work", steps, { args: ["-s", "workspace-write"] });

  assert.ok(existsSync(join(machine.repo, "only-here.js")), "the command ran");
  assert.ok(!existsSync(join(machine.repo, ".git/probe")), "the sandbox kept .git read-only");
  const packet = await assertSaved(machine, {
    task: "fix-login",
    decision: "From the sandbox",
    cwd: machine.repo,
  });
  assert.equal(packet.executionObservations[0].harness, "codex");
});

test("Pi: a CheckpointService in someone's extension knows its session", async (t) => {
  const machine = await Machine.start(t);
  const pi = await new Pi(machine).wire();
  const extension = `
    import { CheckpointService } from "${import.meta.resolve("../../dist/continuity.js")}";
    export default (pi) =>
      pi.on("agent_end", async (_, { cwd, sessionManager }) => {
        const decisions = [sessionManager.getSessionId()];
        await new CheckpointService(cwd).save({ taskId: "t", objective: "Ship", decisions });
      });`;
  write(join(machine.home, ".pi/agent/extensions/mine.js"), extension);
  await pi.ask("Hello");
  const { notes } = await machine.pappra(["resume"]);
  assert.deepEqual(notes[0].author, { host: "pi", session: notes[0].text });
});
