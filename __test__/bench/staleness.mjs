// How often the stale flag is right, across real releases and real formatters, and what it costs a session's start.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";

import { CheckpointService } from "@phyzess/pappra/continuity";

import { cached, must, npmInstall, packageSource } from "./downloads.mjs";
import { claudeHook, django, emptyScript, interleave, report } from "./measure.mjs";
import { functionsIn, sourceFiles, withTruth } from "./staleness-truth.mjs";

const UPGRADES = [
  { registry: "pypi", name: "rich", from: "12.0.0", to: "14.0.0", dir: "rich" },
  { registry: "pypi", name: "httpx", from: "0.23.0", to: "0.28.1", dir: "httpx" },
  { registry: "npm", name: "rxjs", from: "7.0.0", to: "7.8.1", dir: "src" },
  { registry: "npm", name: "@tanstack/query-core", from: "5.0.0", to: "5.59.0", dir: "src" },
  { registry: "crates", name: "clap_builder", from: "4.2.0", to: "4.5.20", dir: "src" },
  { registry: "crates", name: "hyper", from: "1.0.0", to: "1.6.0", dir: "src" },
];
const EXTENSIONS = { pypi: "py", npm: "ts", crates: "rs" };
const NOTES_PER_CHECKPOINT = 64;

/** Each gives its command, with settings that none of the packages uses. */
const FORMATTERS = {
  py: () => {
    const dir = cached("ruff-0.14.0", (staging) =>
      must(staging, "python3", "-m", "pip", "install", "-q", "--target", ".", "ruff==0.14.0"),
    );
    const settings = [
      "line-length=60",
      "format.quote-style='single'",
      "format.indent-style='tab'",
      "format.line-ending='cr-lf'",
      "format.skip-magic-trailing-comma=true",
    ];
    return [
      join(dir, "bin/ruff"),
      "format",
      "-q",
      "--no-cache",
      ...settings.flatMap((setting) => ["--config", setting]),
    ];
  },
  ts: () => [
    join(npmInstall("prettier", "3.6.2"), ".bin/prettier"),
    ..."--write --print-width 60 --use-tabs --no-semi --trailing-comma none --arrow-parens avoid --end-of-line crlf".split(
      " ",
    ),
  ],
  rs: () => [
    "rustfmt",
    "--edition",
    "2021",
    "--config",
    "max_width=70,hard_tabs=true,newline_style=Windows,match_block_trailing_comma=true",
  ],
};

const withPath = ({ name, path }) => `\`${name}\` in ${path} must stay as it is`;
const nameAlone = ({ name }) => `\`${name}\` must stay as it is`;
const pathAlone = ({ path }) => `All of ${path} must stay as it is`;

export default async function staleness(place) {
  for (const upgrade of UPGRADES) await acrossReleases(place, upgrade);
  for (const upgrade of UPGRADES) await acrossFormatting(place, upgrade);
  await sessionStart(place);
}

async function acrossReleases(place, { registry, name, from, to, dir }) {
  const [earlier, later] = [from, to].map((version) => packageSource(registry, name, version));
  const extension = EXTENSIONS[registry];
  const functions = withTruth(
    functionsIn(earlier, dir, extension),
    functionsIn(later, dir, extension),
  );
  // A name that several files define has no right answer without a path.
  const unique = functions.filter((one) =>
    functions.every((other) => other === one || other.name !== one.name),
  );
  const repo = repositoryOf(place, `upgraded/${name}`, earlier, dir);
  await saveNotes(repo, [...functions.map(withPath), ...unique.map(nameAlone)]);
  repo.remove(dir);
  cpSync(join(later, dir), repo.path(dir), { recursive: true });
  const flagged = await flaggedNotes(repo.commit("Upgrade"));

  for (const [label, subjects, noteOn] of [
    ["name and path", functions, withPath],
    ["name alone", unique, nameAlone],
  ]) {
    const stale = subjects.filter((subject) => subject.isStale);
    const raised = subjects.filter((subject) => flagged.has(noteOn(subject)));
    const right = raised.filter((subject) => subject.isStale).length;
    const title = `${name} ${from} to ${to}, ${label}`;
    const target = { unit: "", atLeast: 0.95 };
    report(`${title}: precision`, right / raised.length, {
      ...target,
      detail: `${right} of ${raised.length} flags`,
    });
    report(`${title}: recall`, right / stale.length, {
      ...target,
      detail: `${right} of ${stale.length} stale, in ${subjects.length} notes`,
    });
  }
}

async function acrossFormatting(place, { registry, name, to, dir }) {
  const source = packageSource(registry, name, to);
  const extension = EXTENSIONS[registry];
  const paths = sourceFiles(source, dir, extension);
  const functions = [...functionsIn(source, dir, extension).values()];
  const files = paths.map((path) => ({ path }));
  const repo = repositoryOf(place, `formatted/${name}`, source, dir);
  await saveNotes(repo, [...functions.map(withPath), ...files.map(pathAlone)]);
  const [formatter, ...args] = FORMATTERS[extension]();
  execFileSync(formatter, [...args, ...paths], { cwd: repo.dir });
  const rewritten = new Set(repo.git("diff", "--name-only").split("\n"));
  const flagged = await flaggedNotes(repo);

  for (const [label, subjects, noteOn] of [
    ["a function", functions, withPath],
    ["a file", files, pathAlone],
  ]) {
    const notes = subjects.filter(({ path }) => rewritten.has(path)).map(noteOn);
    const raised = notes.filter((note) => flagged.has(note)).length;
    report(`${name} reformatted, flagged notes on ${label}`, (100 * raised) / notes.length, {
      unit: "%",
      atMost: 5,
      detail: `${raised} of ${notes.length}`,
    });
  }
}

/** The notes name ten functions in each of twenty files, and the first of each ten is then edited. */
async function sessionStart(place) {
  const repo = django(place).init().commit();
  repo.pappra("host", "install", "--host", "claude", "--scope", "user", "--apply");
  const functions = [...functionsIn(repo.dir, "django/db", "py").values()];
  const paths = [...new Set(functions.map(({ path }) => path))];
  const byFile = paths.map((path) => functions.filter((one) => one.path === path).slice(0, 10));
  const named = byFile.filter((ten) => ten.length === 10).slice(0, 20);
  await saveNotes(repo, named.flat().map(withPath));
  for (const [{ path, name }] of named) {
    const start = `def ${name.split(".").at(-1)}(`;
    repo.write({ [path]: repo.read(path).replace(start, `${start}edited, `) });
  }
  assert.equal((await flaggedNotes(repo)).size, 20);

  const hook = claudeHook(repo);
  const empty = emptyScript(repo);
  let sessions = 0;
  const ms = await interleave({
    empty: () => repo.must(process.execPath, [empty]),
    start: () =>
      assert.match(
        hook("SessionStart", { session_id: `new-${sessions++}` }),
        /changed its signature/,
      ),
  });
  report("session start, Django, 200 notes and 20 edited files", ms.start / ms.empty, {
    atMost: 1.8,
    detail: `${ms.start.toFixed(0)} ms against ${ms.empty.toFixed(0)}`,
  });
}

function repositoryOf(place, name, source, dir) {
  cpSync(join(source, dir), place.path(join(name, dir)), { recursive: true });
  return place.repo(name, {}).init().commit();
}

const tasksOf = (repo) => new CheckpointService(repo.dir, { env: repo.env });

async function saveNotes(repo, notes) {
  for (let at = 0; at < notes.length; at += NOTES_PER_CHECKPOINT) {
    const decisions = notes.slice(at, at + NOTES_PER_CHECKPOINT);
    const saved = await tasksOf(repo).save({ taskId: "notes", objective: "Keep notes", decisions });
    assert.ok(saved.ok, saved.message);
  }
}

async function flaggedNotes(repo) {
  const { ok, message, packet } = await tasksOf(repo).resume({ full: true });
  assert.ok(ok, message);
  return new Set(packet.notes.filter((note) => note.stale).map((note) => note.text));
}
