// `resume` and `checkpoint`, against an empty Node script and against themselves at a tenth of the size.
import assert from "node:assert/strict";
import { appendFileSync, cpSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { CheckpointService } from "@phyzess/pappra/continuity";

import { bin } from "../support/sandbox.mjs";
import { django, emptyScript, interleave, peakMemory, report } from "./measure.mjs";

const FILES = Object.fromEntries(
  Array.from({ length: 30 }, (_, n) => [`src/file${n}.js`, `export const value = ${n};\n`]),
);

export default async function (top) {
  const [few, many] = [await withTasks(top, 100), await withTasks(top, 1000)];
  await againstEmptyScript("1,000 tasks", many, 1.4);
  await scaling("1,000 tasks against 100", few, many);
  await scaling(
    "1,000 revisions against 100",
    await withRevisions(top, 100),
    await withRevisions(top, 1000),
  );

  const big = django(top).init().commit();
  big.pappra(
    "checkpoint",
    "--task",
    "t",
    "--objective",
    "Fix it",
    "--decision",
    "Start in django/db/models/query.py",
  );
  await againstEmptyScript("Django, clean", big, 2);

  const edited = big.git("ls-files", "django/db/*.py").split("\n").slice(0, 20);
  for (const path of edited) appendFileSync(big.path(path), "# edited\n");
  big.write({ "notes.txt": "untracked" });
  await againstEmptyScript("Django, 21 files dirty", big, 2);

  // A copy has new inodes and times, so Git's index matches none of its files.
  cpSync(big.dir, top.path("copy"), { recursive: true });
  const copy = top.at("copy");
  const started = performance.now();
  assert.equal(copy.json("resume").codeDrift.repositories[0].counts.total, 21);
  const first = performance.now() - started;
  const empty = await againstEmptyScript("Django, dirty, stale Git index", copy, 2);
  report("first resume in a copy of Django, which reads every file", first / empty);
  await againstEmptyScript("Django, a file edited before each run", copy, undefined, () =>
    appendFileSync(copy.path(edited[0]), "#\n"),
  );
}

async function againstEmptyScript(label, place, atMost, before) {
  const script = emptyScript(place);
  await sleep(100);
  const times = await interleave({
    empty: () => place.must(process.execPath, [script]),
    resume: { before, run: () => place.pappra("resume") },
  });
  report(`resume, ${label}`, times.resume / times.empty, {
    atMost,
    detail: `${times.resume.toFixed(0)} ms against ${times.empty.toFixed(0)}`,
  });
  report(
    "  its peak memory above the empty script's",
    peakMemory(place, [bin, "resume"]) - peakMemory(place, [script]),
    { unit: " MB", atMost: 30 },
  );
  return times.empty;
}

async function scaling(label, ...places) {
  let count = 0;
  const operations = {
    resume: (tasks) => tasks.resume(),
    checkpoint: (tasks) => tasks.save({ decisions: [`Later ${count++}`] }),
  };
  for (const [name, operation] of Object.entries(operations)) {
    const [small, large] = places
      .map(serviceOf)
      .map((tasks) => async () => assert.ok((await operation(tasks)).ok));
    const times = await interleave({ small, large }, 21);
    report(`${name} in-process, ${label}`, times.large / times.small, {
      atMost: 2,
      detail: `${times.large.toFixed(1)} ms against ${times.small.toFixed(1)}`,
    });
  }
}

const serviceOf = (place) => new CheckpointService(place.dir, { env: place.env });
const withTasks = (top, count) => filled(top, `tasks-${count}`, count, (n) => `task-${n}`);
const withRevisions = (top, count) => filled(top, `revisions-${count}`, count, () => "task");

/** Each checkpoint adds a decision that names a file, so notes pile up too. */
async function filled(top, name, count, taskOf) {
  const place = top.repo(name, FILES).init().commit();
  const tasks = serviceOf(place);
  for (let n = 0; n < count; n++) {
    const saved = await tasks.save({
      taskId: taskOf(n),
      objective: "Ship it",
      decisions: [`Decision ${n} about src/file${n % 30}.js`],
      nextActions: [`Step ${n}`],
    });
    assert.ok(saved.ok, saved.message);
  }
  return place;
}
