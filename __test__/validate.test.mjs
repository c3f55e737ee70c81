import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { workspace } from "./support/sandbox.mjs";
import { until } from "./support/until.mjs";

/** A workspace with a task, and a shell script for each command. */
function withCommands(t, scripts) {
  const app = workspace(t, { "a.txt": "good" });
  const validation = Object.entries(scripts).map(([id, script]) => ({
    id,
    repositoryId: "app",
    executable: "sh",
    args: ["-c", script],
  }));
  app.write({
    ".pappra/workspace.json": { ...JSON.parse(app.read(".pappra/workspace.json")), validation },
  });
  app.pappra("checkpoint", "--task", "t", "--objective", "o");
  return app;
}

function isRunning(pid) {
  try {
    process.kill(pid, 0);
    // An orphan stays a zombie where nothing reaps it, as in a container.
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

test("a result is tied to the code that it ran on", (t) => {
  const app = withCommands(t, { test: 'echo checking; [ "$(cat a.txt)" = good ]', lint: "exit 0" });
  const passed = app.json("validate", "test");
  assert.deepEqual([passed.exit, passed.results[0].output], [0, "checking"]);
  assert.match(
    app.commit().pappra("resume"),
    /Validation: test passed on this very code; 1 command not run/,
  );

  app.write({ "a.txt": "bad" });
  assert.match(app.pappra("resume"), /test is stale/);
  const failed = app.json("validate");
  assert.deepEqual(
    [failed.ok, failed.exit, failed.results.map(({ result }) => result)],
    [false, 1, ["failed", "passed"]],
  );
  assert.match(app.pappra("resume"), /test failed on this very code/);
  assert.match(
    app.write({ "a.txt": "good" }).pappra("resume"),
    /test passed on this very code; lint is stale/,
  );
  assert.equal(app.json("validate", "other").exit, 2);
});

test("a run during which the code changed proves nothing", (t) => {
  const app = withCommands(t, { fix: "echo fixed > a.txt" });
  assert.equal(app.json("validate").diagnostics[0].code, "tree_changed");
  assert.equal(app.json("resume").validations[0].freshness, "stale");
});

test("nothing outlives a timeout or Ctrl-C", async (t) => {
  const app = withCommands(t, { slow: "sleep 600 & echo $! > ../pid; echo started; wait" });
  assert.equal(app.json("validate", "--timeout", "1").results[0].result, "unknown");
  await until(() => !isRunning(Number(app.read("../pid"))));

  const { child, output, done } = app.start("validate");
  while (!output.stderr.includes("\nstarted")) await once(child.stderr, "data");
  child.kill("SIGINT");
  assert.equal((await done).status, 130);
  await until(() => !isRunning(Number(app.read("../pid"))));
});

test("a pass does not outlast a stash during the run, or an edit in a nested repository", (t) => {
  const app = withCommands(t, { stash: "git stash -q; git stash pop -q", test: "exit 0" });
  app.write({ "a.txt": "edited" }).repo("inner", { "b.txt": "1" });
  const freshness = () => app.json("resume").validations.map((state) => state.freshness);
  for (let run = 0; run < 2; run++) app.pappra("validate");
  assert.deepEqual(freshness(), ["stale", "current"]);
  app.write({ "inner/b.txt": "2" });
  assert.deepEqual(freshness(), ["stale", "stale"]);
});

test("a file that is written and put back unties the result, unless the command always does that", (t) => {
  const app = withCommands(t, { generate: "printf good > a.txt" });
  const digests = [1, 2].map(() => app.json("validate").results[0].treeDigest);
  assert.deepEqual(digests.map(Boolean), [false, true]);
});

test("a later failure outranks a pass that was recorded with the clock ahead", (t) => {
  const app = withCommands(t, { test: "[ ! -e ../broken ]" });
  app.pappra("validate");
  const runs = Object.keys(app.snapshot()).find((path) => path.includes("/validations/"));
  app.write({ [runs]: app.read(runs).replace(/"at": "\d{4}/, '"at": "2999'), "../broken": "" });
  app.run("validate");
  assert.equal(app.json("resume").validations[0].result, "failed");
});

test("any command can be validated with no configuration, and its secrets are not kept", (t) => {
  const app = workspace(t, { "web/check.js": "process.exit(0)\n" });
  app.pappra("checkpoint", "--task", "t", "--objective", "Ship", "--decision", "D");
  const words = [process.execPath, "check.js", "--password", "Tr0ub4dor-91"];
  assert.match(app.at("web").pappra("validate", "--", ...words), /passed/);
  assert.match(
    app.pappra("resume", "--check"),
    /check\.js --password \[masked\] \(in web\) passed on this very code/,
  );
  app.write({ "web/check.js": "process.exit(1)\n" });
  assert.match(app.pappra("resume"), /is stale/);
  assert.equal(app.at("web").run("validate", "--", ...words).status, 1);
  assert.match(app.pappra("resume"), /failed on this very code/);
  assert.equal(spawnSync("grep", ["-rq", "Tr0ub4dor", app.dir]).status, 1);
});
