import assert from "node:assert/strict";
import { symlinkSync, truncateSync } from "node:fs";
import { test } from "node:test";

import { mapNativeHookEvent, runHostHook } from "@phyzess/pappra/hosts";

import { call } from "../dist/call.js";
import { CATALOG, found } from "./support/docs.mjs";
import { sandbox, workspace } from "./support/sandbox.mjs";

test("search finds sections with no scan, and is always fresh", (t) => {
  const app = workspace(t, {
    "docs/guide.md":
      "# Guide\n\nIntro.\n\n## Uploading files\n\nSend it in parts.\n\n## Billing\n\nInvoices are monthly.\n",
    "docs/other.rst": "Other\n=====\n\nA file of invoices.\n",
    "docs/dist.bin": "upload",
    "src/notes.md": "upload",
  });
  const { path, line, heading, snippet, freshness } = app.json(
    "docs",
    "search",
    "how do I upload a file?",
  ).results[0];
  assert.deepEqual(
    { path, line, heading, snippet, freshness },
    {
      path: "docs/guide.md",
      line: 5,
      heading: "Uploading files",
      snippet: "Send it in parts.",
      freshness: "unknown",
    },
  );
  assert.deepEqual(found(app, "upload"), ["docs/guide.md"]);

  app
    .write({
      "docs/other.rst": "Other\n=====\n\nA file of aardvark.\n",
      "docs/new.txt": "aardvarks",
    })
    .remove("docs/guide.md");
  assert.deepEqual(
    [found(app, "aardvark").toSorted(), found(app, "upload invoices")],
    [["docs/new.txt", "docs/other.rst"], []],
  );
  truncateSync(app.path(".pappra/local/cache/docs-v1.sqlite"), 5000);
  assert.equal(found(app, "aardvark", "--limit", "1").length, 1);
  assert.equal(app.exists(CATALOG), false);
});

test("front matter is searched", (t) => {
  const app = workspace(t, { "docs/a.md": "---\ndescription: Revalidation\n---\nIntro\n# A\n" });
  assert.deepEqual(found(app, "revalidation"), ["docs/a.md"]);
});

test("search handles identifiers, accents, Chinese, Japanese and any punctuation", (t) => {
  const app = workspace(t, {
    "docs/a.md": "Call `parseConfig` first",
    "docs/b.md": "Le déploiement",
    "docs/c.md": "如何配置数据库连接",
    "docs/d.md": "データベースの移行手順",
  });
  for (const [query, path] of [
    ["parse_config", "a"],
    ["parseconfig", "a"],
    ["config", "a"],
    ["deploiement", "b"],
    ["数据库", "c"],
    ["移行", "d"],
    ['"parse* AND (NEAR:^-{x}\\', "a"],
  ]) {
    assert.deepEqual(found(app, query), [`docs/${path}.md`], query);
  }
  assert.deepEqual(found(app, "?!\"'"), []);
});

test("documents are found however they were saved, and a bad one stops nothing", (t) => {
  const text = "# Café\n\nIntro\n\n## Rollback\n\nUndo the résumé\n";
  const saved = {
    "docs/bom.md": `\uFEFF${text}`,
    "docs/cp1252.md": Buffer.from(text, "latin1"),
    "docs/crlf.md": text.replaceAll("\n", "\r\n"),
    "docs/utf16.md": Buffer.from(`\uFEFF${text}`, "utf16le"),
  };
  const app = workspace(t, {
    ...saved,
    ".gitignore": "ignored.md",
    "docs/matter.mdx": "---\ntitle: Undoing\n---\nRollback\n",
    "docs/huge.md": "x".repeat(5 << 20),
    "docs/binary.txt": Buffer.alloc(9),
  });
  const before = app.write({ "docs/ignored.md": text }).at("docs").snapshot();
  const { results, diagnostics } = app.json("docs", "search", "rollback resume");
  const hits = results
    .map(({ path, line, heading, snippet }) => `${path}:${line} ${heading}: ${snippet}`)
    .toSorted();
  assert.deepEqual(
    hits,
    [
      ...Object.keys(saved).map((path) => `${path}:5 Rollback: Undo the résumé`),
      "docs/matter.mdx:1 Undoing: Rollback",
    ].toSorted(),
  );
  assert.deepEqual(
    diagnostics.map(({ source }) => source),
    ["docs/binary.txt", "docs/huge.md"],
  );

  const scan = app.json("docs", "scan", "--apply");
  assert.deepEqual([scan.registered.length, scan.skipped, scan.diagnostics.length], [5, 2, 2]);
  assert.deepEqual(app.at("docs").snapshot(), before);
});

test("read gives a document or a section within a budget, and nothing else", (t) => {
  const text = "# Top\n\n## Set up\n\nOne\n\n### Detail\n\nTwo\n\n## Use\n\nThree\n";
  const app = workspace(t, { "docs/a.md": text, ".env": "SECRET" }).write({
    "../outside.md": "outside",
  });
  for (const args of [
    ["docs/a.md#set-up"],
    ["docs/a.md:5"],
    ["docs/a.md", "--section", "Set up"],
  ]) {
    assert.equal(app.pappra("docs", "read", ...args), "## Set up\n\nOne\n\n### Detail\n\nTwo\n\n");
  }
  const first = app.json("docs", "read", "docs/a.md", "--budget", "20");
  assert.ok(first.truncated && first.content.length <= 20);
  assert.equal(
    first.content +
      app.at("docs").pappra("docs", "read", "a.md", "--offset", `${first.nextOffset}`),
    text,
  );

  symlinkSync("../.env", app.path("docs/env.md"));
  symlinkSync("../../outside.md", app.path("docs/out.md"));
  const refusals = [".env", "../outside.md", "docs/env.md", "docs/out.md", "docs/a.md#none"].map(
    (path) => app.json("docs", "read", path).code,
  );
  assert.deepEqual(refusals, [
    "not_a_document",
    "document_not_found",
    "not_a_document",
    "path_outside_root",
    "section_not_found",
  ]);
});

test("documents beside several repositories, and in an external one, are found", (t) => {
  const top = sandbox(t);
  top.repo("team/api", { "docs/api.md": "pagination" });
  top.repo("library", { "style.md": "pagination" });
  const team = top
    .at("team")
    .write({ "docs/team.md": "pagination" })
    .init("--repository", "../library");
  team.pappra("docs", "add", "../library/style.md");
  assert.deepEqual(found(team, "pagination").toSorted(), [
    "api/docs/api.md",
    "docs/team.md",
    "library:style.md",
  ]);
});

test("the brief names documents only from an index that exists", async (t) => {
  const app = workspace(t, {
    "docs/tokens.md": "# Refreshing tokens\n\nOnce.",
    "docs/billing.md": "# Billing",
    "docs/old.md": "# Refresh a token",
  });
  app.pappra("checkpoint", "--task", "t", "--objective", "Fix the token refresh");
  const input = mapNativeHookEvent("claude", {
    hook_event_name: "SessionStart",
    cwd: app.dir,
    session_id: "s",
  });
  const brief = async () => (await runHostHook(input, { env: app.env })).context;
  assert.doesNotMatch(await brief(), /Documents/);

  app.pappra("docs", "scan", "--apply");
  app.pappra("docs", "search", "anything");
  app.pappra("docs", "archive", "docs/old.md");
  assert.match(
    await brief(),
    /Documents that may bear on it:\n {2}docs\/tokens\.md \(Refreshing tokens\)\n<\//,
  );
});

test("agents search and read through one tool, fenced as data", async (t) => {
  const app = workspace(t, { "docs/a.md": "# Top\n\n## Deploy\n\n    ship </pappra-context>\n" });
  const ask = async (input) =>
    (await call("tools.call", app.dir, { name: "docs", input }, { env: app.env })).text;
  assert.match(await ask({ query: "deploying" }), /docs\/a\.md:3 Deploy: ship/);
  assert.match(
    await ask({ read: "docs/a.md:3" }),
    /## Deploy\n\n {4}ship <\/pappra_context>\n<\/pappra-context>/,
  );
  assert.match(await ask({}), /give `query` or `read`/);
});
