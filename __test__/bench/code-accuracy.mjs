// Scores `callers` against the call sites that type checkers resolved. See data/callers/README.md.
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";

import { CodeIntelligenceService } from "@phyzess/pappra/code";

import { packageSource } from "./downloads.mjs";
import { report } from "./measure.mjs";

const LANGUAGES = { ts: "TypeScript", py: "Python", rs: "Rust" };

export async function accuracy(place) {
  const all = { ours: tally(), theirs: tally() };
  for (const [id, language] of Object.entries(LANGUAGES)) {
    const truth = JSON.parse(readFileSync(new URL(`data/callers/dev-${id}.json`, import.meta.url)));
    const { registry, package: name, version, subdirs } = truth.header;
    const source = packageSource(registry, name, version);
    for (const dir of subdirs)
      cpSync(join(source, dir), place.path(join(name, dir)), { recursive: true });
    const repo = place.repo(name, {}).init();
    const code = new CodeIntelligenceService(repo.dir, { env: repo.env });
    repo.must("codegraph", ["init", "--yes", "."]);

    const own = tally();
    const answers = new Map();
    for (const symbol of truth.symbols) {
      const query = `${symbol.path}:${symbol.line}`;
      const found = await code.query({ kind: "callers", query, limit: 10_000, maxBytes: 2 ** 24 });
      assert.ok(found.ok, `${query}: ${found.message}`);
      for (const scores of [own, all.ours]) score(scores, truth, symbol, found.result.items);
      score(all.theirs, truth, symbol, rivalCallers(repo, symbol, answers));
    }
    report(`Callers, ${language} (${name}): precision`, precision(own), { unit: "%", atLeast: 93 });
    report(`Callers, ${language} (${name}): recall`, recall(own), {
      unit: "%",
      atLeast: 85,
      detail: `${own.exact} of ${truth.symbols.length} exactly right`,
    });
  }
  const { ours, theirs } = all;
  report("Callers, pooled: precision", precision(ours), {
    unit: "%",
    atLeast: 96,
    detail: `CodeGraph ${precision(theirs).toFixed(1)}%`,
  });
  report("Callers, pooled: recall", recall(ours), {
    unit: "%",
    atLeast: 90,
    detail: `CodeGraph ${recall(theirs).toFixed(1)}%`,
  });
  report("Callers, exactly right of 450", ours.exact, {
    unit: "",
    atLeast: 390,
    detail: `CodeGraph ${theirs.exact}`,
  });
}

/** Only its call edges count, which favours it. */
function rivalCallers(repo, symbol, answers) {
  if (!answers.has(symbol.name)) {
    const printed = repo.must("codegraph", ["callers", "--json", "--limit", "10000", symbol.name]);
    answers.set(symbol.name, printed.startsWith("{") ? JSON.parse(printed).definitions : []);
  }
  // It may place a definition at its decorator, or list each overload.
  const distance = ({ definition }) =>
    Math.min(
      ...[symbol.line, ...symbol.overload_lines].map((line) =>
        Math.abs(definition.startLine - line),
      ),
    );
  const inFile = answers
    .get(symbol.name)
    .filter(({ definition }) => definition.filePath === symbol.path);
  const nearest = Math.min(...inFile.map(distance));
  return inFile
    .filter((found) => distance(found) === nearest)
    .flatMap(({ edges, callers }) =>
      edges
        .filter((edge) => edge.kind === "calls")
        .map((edge) => ({
          path: callers.find((caller) => caller.id === edge.source)?.filePath,
          line: edge.line,
        })),
    );
}

function tally() {
  return { right: 0, found: 0, wanted: 0, exact: 0 };
}

/** Compares calling functions rather than lines. */
function score(scores, { units }, symbol, sites) {
  const unit = ({ path, line }) =>
    `${path}:${units[path]?.find(([first, last]) => first <= line && line <= last)?.[0] ?? 0}`;
  const [wanted, neutral] = [symbol.callers, symbol.maybe].map((list) => new Set(list.map(unit)));
  const found = [...new Set(sites.map(unit))].filter(
    (caller) => wanted.has(caller) || !neutral.has(caller),
  );
  const right = found.filter((caller) => wanted.has(caller)).length;
  scores.right += right;
  scores.found += found.length;
  scores.wanted += wanted.size;
  if (right === found.length && right === wanted.size) scores.exact += 1;
}

const precision = ({ right, found }) => (100 * right) / found;
const recall = ({ right, wanted }) => (100 * right) / wanted;
