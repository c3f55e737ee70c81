// Input just past a limit is refused with that limit, and docs/limits.md states it.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { bin, packageRoot, workspace } from "./support/sandbox.mjs";
import { goalFor, questionFor } from "./support/stubs.mjs";

const rows = fs.readFileSync(join(packageRoot, "docs/limits.md"), "utf8").split("\n");
const text = (length) => "x".repeat(length);
const list = (length, item = (at) => `v${at}`) => Array.from({ length }, (_, at) => item(at));
const grouped = (number) => number.toLocaleString("en-US");

test("input past a limit is refused, and stores nothing", async (t) => {
  const app = workspace(t, { "docs/a.md": "# A\n", "a.js": "1\n" });
  app.at("..").write({ "domain/.keep": "" });
  const save = (fields) => [
    ["checkpoint", "--input", "-"],
    { taskId: "t", objective: "O", ...fields },
  ];
  const ask = (fields) => [
    ["postbox", "ask", "--input", "-", "--session", "s"],
    { ...questionFor("r"), ...fields },
  ];
  const prepare = (fields) => {
    app.write({ "../goal.json": { ...goalFor(app, "t", "docs"), ...fields } });
    return [["collab", "prepare", "--goal", "../goal.json", "--domain-root", "../domain"]];
  };
  const cases = [
    ["An id", 64, (n) => save({ taskId: text(n) })],
    ["A session id", 256, (n) => save({ authorSession: text(n) })],
    ["A path", 2048, (n) => save({ artifacts: [text(n)] })],
    ["A note or objective", 4096, (n) => save({ decisions: [text(n)] })],
    ["Each list in one checkpoint", 64, (n) => save({ decisions: list(n) })],
    ["A search", 1024, (n) => [["docs", "search", text(n)]]],
    ["A search", 100, (n) => [["docs", "search", "a", "--limit", `${n}`]]],
    ["A code query", 1024, (n) => [["code", "query", "--kind", "text", "--query", text(n)]]],
    [
      "Each list of a code answer",
      10_000,
      (n) => [["code", "query", "--kind", "map", "--limit", `${n}`]],
    ],
    ["A delegated request", 10_000, (n) => [["collab", "delegate", "--to", "pi", text(n)]]],
    ["A goal's texts", 20_000, (n) => prepare({ prompt: text(n) })],
    ["A goal's lists", 32, (n) => prepare({ acceptance: list(n) })],
    ["A question's prompt", 128_000, (n) => ask({ question: text(n) })],
    ["A request id", 200, (n) => ask({ requestId: text(n) })],
    [
      "Options",
      20,
      (n) => ask({ options: list(n, (at) => ({ value: `v${at}`, label: `L${at}` })) }),
    ],
  ];
  for (const [what, limit, past] of cases) {
    await t.test(`${what}: ${limit}`, () => {
      assert.ok(rows.some((row) => row.includes(`| ${what}`) && row.includes(grouped(limit))));
      const [args, input] = past(limit + 1);
      const { status, stdout } = app.spawn(process.execPath, [bin, ...args, "--json"], {
        input: JSON.stringify(input),
      });
      assert.equal(status, 2, stdout.slice(0, 500));
      assert.match(JSON.parse(stdout).message, new RegExp(`\\b(${limit}|${grouped(limit)})\\b`));
    });
  }

  await t.test("endless input is cut off, not read to its end", () => {
    const endless = fs.openSync("/dev/zero");
    for (const command of ["checkpoint --input", "postbox ask --input", "init --config"]) {
      const { stdout } = app.spawn(process.execPath, [bin, ...command.split(" "), "-", "--json"], {
        stdio: [endless, "pipe", "pipe"],
      });
      assert.match(JSON.parse(stdout).message, /limit of 4 MiB/);
    }
    fs.closeSync(endless);
  });
  assert.deepEqual([app.json("task", "list").total, app.json("postbox", "list").total], [0, 0]);
});
