// What every benchmark shares. Times vary between runs, so only ratios from one run are reported.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { packageRoot } from "../support/sandbox.mjs";

/** Downloads are kept here between runs. */
export const cacheDir = join(packageRoot, ".cache");

export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

/** Runs the cases in turn, so that a slow moment hits them all, and gives each one's median in milliseconds. A case is a function, or `{ before, run }` with an untimed step. */
export async function interleave(cases, rounds = 41) {
  const times = Object.fromEntries(Object.keys(cases).map((name) => [name, []]));
  for (let round = -2; round < rounds; round++) {
    for (const [name, step] of Object.entries(cases)) {
      await step.before?.();
      const started = performance.now();
      await (step.run ?? step)();
      if (round >= 0) times[name].push(performance.now() - started);
    }
  }
  return Object.fromEntries(Object.entries(times).map(([name, values]) => [name, median(values)]));
}

/** The script that every command is compared with. */
export function emptyScript(place) {
  const path = join(place.env.HOME, "empty.js");
  writeFileSync(path, "");
  return path;
}

/** The CPU time and peak resident memory of a Node script. */
export function resourceUsage(place, args) {
  const probe = join(place.env.HOME, "usage.cjs");
  // `maxRSS` starts from the parent's at the fork, which would hide anything smaller than this process.
  writeFileSync(
    probe,
    `const fs = require("fs");
    const peak = () => Number(/VmHWM:\\s*(\\d+)/.exec(fs.readFileSync("/proc/self/status", "utf8"))[1]);
    process.on("exit", () => fs.writeSync(3, JSON.stringify({ ...process.resourceUsage(), peak: peak() })));`,
  );
  const { status, output } = place.spawn(process.execPath, ["--require", probe, ...args], {
    stdio: ["ignore", "ignore", "inherit", "pipe"],
  });
  assert.equal(status, 0);
  const { peak, userCPUTime, systemCPUTime } = JSON.parse(output[3]);
  return { megabytes: peak / 1024, cpuSeconds: (userCPUTime + systemCPUTime) / 1e6 };
}

export function peakMemory(place, args) {
  return resourceUsage(place, args).megabytes;
}

/** Prints one figure, and whether it meets its target. */
export function report(label, value, { unit = "x", atMost, atLeast, detail = "" } = {}) {
  const target = atMost ?? atLeast;
  const isMet = atMost === undefined ? value >= atLeast : value <= atMost;
  const verdict = target === undefined ? "" : `${isMet ? "meets" : "MISSES"} ${target}${unit}`;
  console.log(
    `  ${label.padEnd(62)} ${`${Number(value.toPrecision(3))}${unit}`.padStart(9)}  ${verdict.padEnd(14)} ${detail}`.trimEnd(),
  );
}

/** Unpacks a source distribution in `dir`, and names the directory that holds it. */
export function unpackFromPypi(dir, name, version) {
  const flags = ["-q", "--no-deps", "--no-binary", name];
  for (const [program, ...args] of [
    ["python3", "-m", "pip", "download", ...flags, `${name}==${version}`],
    ["tar", "xzf", `${name}-${version}.tar.gz`, "--no-same-owner"],
  ]) {
    const { status } = spawnSync(program, args, { cwd: dir, stdio: "inherit" });
    assert.equal(status, 0, `${program} failed`);
  }
  return `${name}-${version}`;
}

/** A Git copy of the Django 5.2.7 source distribution at `path` below `place`. The first use downloads it with pip. */
export function django(place, path = "django") {
  const source = join(cacheDir, "django-5.2.7");
  if (!existsSync(source)) {
    const staging = join(cacheDir, "staging");
    mkdirSync(staging, { recursive: true });
    renameSync(join(staging, unpackFromPypi(staging, "django", "5.2.7")), source);
  }
  cpSync(source, place.path(path), { recursive: true });
  return place.repo(path, {});
}
