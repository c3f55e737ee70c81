// Disturbs one command at each of its write steps, and checks what a user would be left with.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";

import { bin, packageRoot, sandbox } from "../support/sandbox.mjs";
import { seeded } from "../support/work.mjs";

const FAULTS = ["kill", "full", "io", "denied"];
const KILLED = 137;

/**
 * A scenario's `prepare(top)` builds the starting state, and gives:
 * - `place`, `args`, and perhaps `input` and `main`: the command;
 * - `intact()`, which asserts what must hold at any instant;
 * - `done()`, which asserts what must hold once the command has reported success;
 * - for a command that talks and cannot be repeated: `resultOf(events)`, and `again()`, which gives
 *   the arguments of the next try.
 *
 * Gives the number of steps and cases, and the failures. `sample` limits the cases.
 */
export function campaign(t, prepare, { sample = Infinity, seed = 1 } = {}) {
  const tools = sandbox(t);
  execFileSync("cc", [
    "-O1",
    "-pthread",
    "-o",
    tools.path("inject"),
    join(packageRoot, "__test__/faults/inject.c"),
  ]);
  const top = sandbox(t);
  const root = top.path("..");
  const { place, args, input, main = bin, intact, done, resultOf, again } = prepare(top);
  execFileSync("cp", ["-a", root, tools.path("start")]);

  const run = (step, fault, words = args) => {
    const command = [root, `${step}`, fault, process.execPath, main, ...words, "--json"];
    const stdio = ["pipe", "pipe", "pipe", "pipe"];
    const { status, stdout, stderr, output } = place.spawn(tools.path("inject"), command, {
      input,
      stdio,
    });
    const steps = output[3].split("\n").slice(0, -1);
    if (status === KILLED) return { result: null, steps };
    const shape = resultOf ? /\n$/ : /^[^\n]+\n$/;
    assert.match(stdout, shape, `no result: exit ${status} ${stderr}`);
    const lines = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    return { result: resultOf?.(lines) ?? lines[0], steps };
  };
  const succeed = (words) => {
    const { result, steps } = run(0, "none", words);
    assert.ok(result.ok, `${result.code}: ${result.message}`);
    done();
    return steps;
  };
  const steps = succeed();
  const healthy = findings(place);

  const cases = steps.flatMap((_, at) => FAULTS.map((fault) => ({ step: at + 1, fault })));
  const pick = seeded(seed);
  while (cases.length > sample) cases.splice(pick(cases.length), 1);
  const failures = [];
  for (const { step, fault } of cases) {
    fs.rmSync(root, { recursive: true });
    execFileSync("cp", ["-a", tools.path("start"), root]);
    let call = steps[step - 1];
    try {
      const disturbed = run(step, fault);
      const { result } = disturbed;
      call = disturbed.steps[step - 1];
      if (result && !result.ok)
        assert.ok(result.message && result.code !== "internal_error", JSON.stringify(result));
      intact();
      if (result?.ok) done();
      succeed(again?.());
      intact();
      assert.deepEqual(findings(place), healthy);
      assert.deepEqual(litter(place), []);
    } catch (error) {
      failures.push(`${fault} at step ${step} (${call}): ${error.message}`);
    }
  }
  return { steps: steps.length, cases: cases.length, failures };
}

function findings(place) {
  const unwell = place.json("doctor").checks.filter(({ status }) => status !== "ok");
  return unwell.map(({ id, status }) => `${id} ${status}`);
}

/** Unfinished files where the user would see them. */
function litter(place) {
  const all = [place.dir, place.env.HOME].flatMap((dir) =>
    fs.readdirSync(dir, { recursive: true }),
  );
  const isPrivate = /^(\.git|\.pappra\/local|\.local\/share\/pappra)\//;
  return all.filter((path) => path.includes(".pappra-tmp") && !isPrivate.test(path));
}
