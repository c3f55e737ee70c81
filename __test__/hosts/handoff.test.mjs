// Each real host in turn does the work, and hands it to the next. The proof is the model's request log.
import assert from "node:assert/strict";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { Claude, Codex, OpenCode1, OpenCode2, Pi } from "./support/hosts.mjs";
import { assertHolds, Machine, write } from "./support/machine.mjs";

const RING = [Claude, OpenCode2, Codex, OpenCode1, Pi];
const TASK = { task: "fix-login", objective: "Stop the login loop on Safari" };

for (const [index, Host] of RING.entries()) {
  const Next = RING[(index + 1) % RING.length];

  describe(Host.name, () => {
    test(`checkpoints by tool, and ${Next.name} starts with the objective, the decision and the drift`, async (t) => {
      const machine = await Machine.start(t);
      const [host, next] = [await new Host(machine).wire(), await new Next(machine).wire()];
      const call = host.call("checkpoint", {
        ...TASK,
        decisions: ["Keep the session in a cookie"],
      });
      const first = await host.ask("Fix the login", [call], { cwd: join(machine.repo, "src") });
      assertHolds(first.requests.at(-1), "fix-login", machine.repo);

      const stored = await machine.pappra(["resume"]);
      assert.deepEqual(stored.boundedContext.decisions, ["Keep the session in a cookie"]);
      assert.equal(stored.executionObservations[0].harness, host.id);
      assert.deepEqual(stored.blockingReasons, [], "the session was seen to end");
      assert.equal(
        (await machine.pappra(["host", "verify", "--host", host.id])).state,
        "seen-running",
      );

      write(join(machine.repo, "src/edited-since.js"), "export {};\n");
      const second = await next.ask("Go on");
      assertHolds(
        second.requests[0],
        TASK.objective,
        "Keep the session in a cookie",
        "src/edited-since.js",
      );
    });

    test("gets a fresh brief after compaction", async (t) => {
      const machine = await Machine.start(t);
      const host = await new Host(machine).wire();
      await machine.pappra(["checkpoint", "--task", TASK.task, "--objective", TASK.objective]);
      const decide = () =>
        machine.pappra(["checkpoint", "--decision", "Decided while the context filled"]);
      const { requests } = await host.ask("Fix the login", host.fillContext(decide));

      assert.doesNotMatch(requests[0], /Decided while the context filled/);
      // The scripted answer can be in a request only as the summary.
      assertHolds(
        requests.at(-1),
        "SCRIPTED_ANSWER",
        TASK.objective,
        "Decided while the context filled",
      );
    });

    test(`leaves a trail for ${Next.name} when nobody checkpoints`, async (t) => {
      const machine = await Machine.start(t, "--trail");
      const [host, next] = [await new Host(machine).wire(), await new Next(machine).wire()];
      const token = `ghp_${"a1B2".repeat(9)}`;
      const edit = () => write(join(machine.repo, "src/login.js"), "half done\n");
      await host.ask(`Rename the cookie, using ${token}`, [
        { text: "Renamed in one file of two", before: edit },
      ]);
      await host.ask("Now finish the second file", [{ fail: true }]);

      const [request] = (await next.ask("Go on")).requests;
      assertHolds(
        request,
        "Rename the cookie, using [masked]",
        "Renamed in one file of two",
        "Now finish the second file",
        "src/login.js",
      );
      assert.ok(!request.includes(token));
      assert.equal(machine.git("status", "--porcelain"), " M src/login.js\n");
    });

    test("still answers with the store damaged, and with the runtime gone", async (t) => {
      const machine = await Machine.start(t, "--trail");
      const host = await new Host(machine).wire();
      await machine.pappra(["checkpoint", "--task", TASK.task, "--objective", TASK.objective]);
      const assertAnswers = async () => {
        const { status, output } = await host.ask("Hello");
        assert.equal(status, 0, output);
        assertHolds(output, "SCRIPTED_ANSWER");
      };

      const store = readdirSync(join(machine.repo, ".git/pappra"), {
        recursive: true,
        withFileTypes: true,
      });
      for (const file of store.filter((entry) => entry.isFile()))
        writeFileSync(join(file.parentPath, file.name), "\0{");
      await assertAnswers();
      assert.equal((await machine.pappra(["doctor"], { status: 1 })).summary.exitCode, 1);

      rmSync(machine.data, { recursive: true });
      await assertAnswers();
    });
  });
}
