// Document search and staleness on Django's docs, and ranking and speed on a folder in BEIR layout.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { KnowledgeService } from "@phyzess/pappra/knowledge";

import { bin } from "../support/sandbox.mjs";
import { django, emptyScript, interleave, report, resourceUsage } from "./measure.mjs";

export default async function (top, { beir }) {
  await onDjango(django(top).init().commit());
  if (beir === undefined)
    console.log("  nDCG and search speed are not measured: pass --beir <folder>");
  else await onBeir(top, beir);
}

async function onDjango(place) {
  const docs = new KnowledgeService(place.dir, { env: place.env });
  const { questions } = JSON.parse(
    readFileSync(new URL("data/django-questions.json", import.meta.url), "utf8"),
  );
  const ranks = [];
  for (const [query, page] of Object.entries(questions)) {
    const { results } = await docs.search({ query, limit: 100 });
    ranks.push(results.findIndex(({ path }) => path === `docs/${page}`) + 1 || Infinity);
  }
  report(
    "Django questions with their page in the top five, of 10",
    ranks.filter((rank) => rank <= 5).length,
    { unit: "", atLeast: 9, detail: `ranks ${ranks.join(" ")}` },
  );

  await docs.scan({ apply: true });
  await docs.review({ all: true });
  const source = "django/utils/cache.py";
  place.write({ [source]: place.read(source).replace("def get_max_age(", "def read_max_age(") });
  const flagged = (await docs.check({ includePrivate: true })).entries
    .filter(({ freshness }) => freshness !== "current")
    .map(({ path }) => path);
  assert.ok(flagged.includes("docs/ref/utils.txt"));
  report("pages flagged by renaming get_max_age", flagged.length, {
    unit: "",
    detail: flagged.join(" "),
  });
}

async function onBeir(top, folder) {
  const lines = (name) => readFileSync(join(folder, name), "utf8").trim().split(/\r?\n/);
  const corpus = lines("corpus.jsonl").map((line) => JSON.parse(line));
  const files = corpus.map(({ title, text }, n) => [`docs/${n}.md`, `# ${title}\n\n${text}\n`]);
  const place = top.repo("beir", Object.fromEntries(files)).init().commit();
  const judgements = new Map();
  for (const [query, document, gain] of lines("qrels/test.tsv")
    .slice(1)
    .map((line) => line.split("\t"))) {
    judgements.set(query, (judgements.get(query) ?? new Map()).set(document, Number(gain)));
  }
  const queries = lines("queries.jsonl")
    .map((line) => JSON.parse(line))
    .filter(({ _id }) => judgements.has(_id));

  const first = resourceUsage(place, [bin, "docs", "search", queries[0].text]);
  report(`first index of ${corpus.length} files: CPU`, first.cpuSeconds, { unit: " s", atMost: 3 });
  report("  its peak memory", first.megabytes, { unit: " MB", atMost: 150 });

  const docs = new KnowledgeService(place.dir, { env: place.env });
  const discounted = (gains) =>
    gains.slice(0, 10).reduce((sum, gain, at) => sum + gain / Math.log2(at + 2), 0);
  let total = 0;
  for (const { _id, text } of queries) {
    const gains = judgements.get(_id);
    const ranked = new Set(
      (await docs.search({ query: text })).results.map(
        ({ path }) => corpus[path.match(/\d+/)[0]]._id,
      ),
    );
    total +=
      discounted([...ranked].map((id) => gains.get(id) ?? 0)) /
      discounted([...gains.values()].toSorted((a, b) => b - a));
  }
  report(`nDCG@10 over ${queries.length} queries`, total / queries.length, {
    unit: "",
    atLeast: 0.68,
  });

  const script = emptyScript(place);
  let next = 0;
  const cases = {
    empty: () => place.must(process.execPath, [script]),
    search: () => place.pappra("docs", "search", "--", queries[next++ % queries.length].text),
  };
  for (const label of ["CLI search", "CLI search with every file registered"]) {
    const times = await interleave(cases);
    report(label, times.search / times.empty, {
      atMost: 2,
      detail: `${times.search.toFixed(0)} ms against ${times.empty.toFixed(0)}`,
    });
    await docs.scan({ apply: true });
  }
}
