import assert from "node:assert/strict";
import { createHash, randomUUID } from "node:crypto";
import { symlinkSync, truncateSync } from "node:fs";
import { test } from "node:test";

import { mapNativeHookEvent, runHostHook } from "@phyzess/pappra/hosts";
import { KnowledgeService } from "@phyzess/pappra/knowledge";

import { call } from "../dist/call.js";
import { sandbox, workspace } from "./support/sandbox.mjs";

const CATALOG = ".pappra/knowledge/catalog.json";
const digest = (content) => `sha256:${createHash("sha256").update(content).digest("hex")}`;
const found = (app, ...args) => app.json("docs", "search", ...args).results.map(({ path }) => path);
const listed = (app, ...flags) =>
  app.json("docs", "list", ...flags).documents.map(({ location }) => location.path);
const flagged = (app) =>
  Object.fromEntries(
    app
      .json("docs", "check", "--include-private")
      .entries.filter(({ reasons }) => reasons.length > 0)
      .map(({ path, reasons }) => [path, reasons.map(({ code }) => code)]),
  );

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

test("check flags what cited code has outrun, and nothing else", (t) => {
  const auth = (name, body) => `def ${name}():\n    return 1\n\ndef other():\n    return ${body}\n`;
  const app = workspace(t, {
    "src/auth.py": auth("refresh_token", 1),
    "src/config.json": "{}",
    "src/db/schema.sql": "one",
    "docs/symbol.md": "Call `refresh_token()` hourly. See [the settings](file.md).",
    "docs/file.md": "Settings are in src/config.json.",
    "docs/declared.md": "The schema is small.",
  });
  app.pappra("docs", "scan", "--apply");
  app.pappra("docs", "add", "docs/declared.md", "--cites", "src/db");
  app.write({ "src/auth.py": auth("refresh_token", 2), "new.py": "" }).commit();
  assert.deepEqual([flagged(app), app.json("docs", "check", "--include-private").exit], [{}, 0]);

  app.write({
    "src/auth.py": auth("renew_token", 2),
    "src/config.json": "[]",
    "src/db/schema.sql": "two",
  });
  assert.deepEqual(flagged(app), {
    "docs/declared.md": ["source_changed"],
    "docs/file.md": ["source_changed"],
    "docs/symbol.md": ["symbol_missing"],
  });
  assert.equal(app.json("docs", "check", "docs/file.md").exit, 1);
  assert.equal(app.json("docs", "search", "hourly").results[0].freshness, "needs-review");

  app.write({ "docs/symbol.md": "Call `renew_token()` hourly." }).pappra("docs", "review", "--all");
  assert.deepEqual(flagged(app), {});
  app
    .write({
      "src/auth.py": auth("renew_token", 2).replace("1", "3"),
      "docs/declared.md": "Edited",
    })
    .remove("src/config.json");
  assert.deepEqual(flagged(app), {
    "docs/declared.md": ["document_changed"],
    "docs/file.md": ["source_missing"],
    "docs/symbol.md": ["symbol_changed"],
  });
});

test("a page is tied to the definitions that it documents, not to their namesakes", (t) => {
  const sources = (value) => ({
    "app/cache.py": `class BaseCache:\n    def get(self):\n        return ${value}\n`,
    "app/text.py": `def slugify():\n    return ${value}\n`,
  });
  const namesakes = (value) => ({
    "app/filters.py": `def slugify():\n    return ${value}\n\nclass Query:\n    def get(self):\n        return ${value}\n`,
    "tests/test_views.py": `def my_view():\n    return ${value}\n`,
  });
  const page =
    ".. module:: app.text\n\n.. function:: slugify()\n\n.. method:: cache.get()\n\nAs in my_view().\n\n.. image:: figure.*\n";
  const app = workspace(t, { ...sources(1), ...namesakes(1), "docs/ref.txt": page });
  app.pappra("docs", "scan", "--apply");
  assert.deepEqual(flagged(app.write(namesakes(2))), {});
  assert.deepEqual(flagged(app.write(sources(2))), {
    "docs/ref.txt": ["symbol_changed", "symbol_changed"],
  });
});

test("a name is followed through packages, crates and instances", (t) => {
  const sources = (ending) => ({
    "shop/lib/money.py": `def round_up${ending}(): pass\n`,
    "pkg/mod.py": `def compute${ending}(): pass\nclass HttpClient:\n  def refresh${ending}(self): pass\n`,
    "src/lib.rs": `pub fn parse_all${ending}() {}\npub fn swap${ending}() {}\n`,
  });
  const app = workspace(t, {
    ...sources(""),
    "docs/a.md":
      "`shop.lib.money.round_up()` `pkg.mod.compute` `http_client.refresh()` `my_crate::parse_all`",
    "Cargo.toml": '[package]\nname = "my-crate"\n',
    "docs/b.md": "`tokio::swap` `other.refresh()` `elsewhere.compute()`",
  });
  app.pappra("docs", "scan", "--apply");
  assert.deepEqual(flagged(app.write(sources("_new"))), {
    "docs/a.md": Array(4).fill("symbol_missing"),
  });
});

test("check finds dead links and anchors", (t) => {
  const links =
    "# Top\n[a](b%20c.md#set-up) [b](#top) [c](https://example.test/x) [d](../src) `[e](none.md)` [f](guide) <a href='./guide'>g</a>\n";
  const app = workspace(t, {
    "docs/a.md": links,
    "docs/b c.md": "# Set up",
    "docs/guide.md": "",
    "docs/r.rst": "See :doc:`/guide`.",
    "src/x.js": "",
  });
  app.pappra("docs", "review", "docs/a.md", "docs/r.rst");
  assert.deepEqual(flagged(app), {});
  app.write({ "docs/b c.md": "# Installing" }).remove("docs/guide.md");
  assert.deepEqual(flagged(app), {
    "docs/a.md": ["anchor_dead", "link_dead", "link_dead"],
    "docs/r.rst": ["link_dead"],
  });
  assert.equal(app.json("docs", "review", "--all").diagnostics.length, 2);
  assert.deepEqual(flagged(app), {});
});

test("scan previews, registers once, and follows a moved document", (t) => {
  const app = workspace(t, {
    "AGENTS.md": "Rules",
    "docs/adr/one.md": "One",
    "docs/setup.md": "Set up",
  });
  assert.deepEqual(
    app.json("docs", "scan").candidates.map(({ kind }) => kind),
    ["rule", "decision", "architecture"],
  );
  const ids = app.json("docs", "scan", "--apply").registered.map(({ documentId }) => documentId);
  assert.deepEqual(
    [listed(app), app.json("docs", "list").diagnostics[0].code, app.git("status", "--porcelain")],
    [[], "private_hidden", ""],
  );

  app.git("mv", "docs/adr/one.md", "docs/first.md");
  app.write({ "docs/howto/setup.md": "Set up, edited" }).remove("docs/setup.md");
  assert.deepEqual(app.json("docs", "scan", "--apply").registered, []);
  const { documents } = app.json("docs", "list", "--include-private");
  assert.deepEqual(
    documents.map(({ documentId, location }) => [documentId, location.path]),
    [
      [ids[0], "AGENTS.md"],
      [ids[1], "docs/first.md"],
      [ids[2], "docs/howto/setup.md"],
    ],
  );
});

test("retired documents are left out, and a shared record never names a private one", (t) => {
  const app = workspace(t, {
    "docs/old.md": "deploy",
    "docs/new.md": "deploy",
    "docs/aside.md": "deploy",
  });
  app.pappra("docs", "add", "docs/old.md", "--shared");
  app.pappra("docs", "scan", "--apply");
  assert.equal(
    app.json("docs", "supersede", "docs/old.md", "--by", "docs/new.md").code,
    "private_reference",
  );
  assert.equal(
    app.json("docs", "add", "docs/old.md", "--cites", "docs/new.md").code,
    "private_reference",
  );
  app.pappra("docs", "share", "docs/new.md");
  app.pappra("docs", "supersede", "docs/old.md", "--by", "docs/new.md");
  assert.deepEqual(
    [1, 2].map(() => app.json("docs", "archive", "docs/aside.md").status),
    ["archived", "unchanged"],
  );

  assert.deepEqual(
    [found(app, "deploy"), found(app, "deploy", "--include-archived").length],
    [["docs/new.md"], 3],
  );
  assert.deepEqual(listed(app, "--include-archived"), ["docs/new.md", "docs/old.md"]);
  assert.ok(!app.read(CATALOG).includes("aside"));
  assert.equal(app.json("docs", "forget", "docs/new.md", "--apply").code, "document_referenced");
});

test("writes and deletions are applied only against the digest that was seen", async (t) => {
  const app = workspace(t, { "docs/a.md": "one\n" });
  const docs = new KnowledgeService(app.dir, { env: app.env });
  const proposal = await docs.proposeWrite({ document: "docs/a.md", content: "two\n" });
  assert.match(proposal.diff, /-one\n\+two/);
  app.write({ "docs/a.md": "theirs\n" });
  assert.deepEqual(
    [(await docs.applyWrite(proposal)).code, app.read("docs/a.md")],
    ["document_write_conflict", "theirs\n"],
  );
  for (const path of ["../out.md", ".git/x.md", "src/x.js"])
    assert.equal(
      (await docs.applyWrite({ ...proposal, path, beforeDigest: null })).status,
      "invalid",
      path,
    );

  const { path, document } = await docs.applyWrite(
    await docs.proposeWrite({ document: "plan.md", content: "Plan" }),
  );
  assert.deepEqual(
    [path, document.owner, (await docs.read(document.documentId)).content],
    [".pappra/knowledge/plan.md", "agent", "Plan"],
  );
  const preview = await docs.previewDelete(path);
  app.write({ [path]: "Edited" });
  assert.equal(
    (await docs.deleteExplicit({ document: path, fileDigest: preview.digest })).code,
    "document_write_conflict",
  );
  const { backup } = app.json(
    "docs",
    "forget",
    path,
    "--apply",
    "--delete-file",
    app.json("docs", "forget", path).digest,
  );
  assert.deepEqual(
    [app.exists(path), app.read(backup), listed(app, "--include-private")],
    [false, "Edited", []],
  );
});

test("branches that each register a document merge", (t) => {
  const app = workspace(t, { "docs/.keep": "" });
  for (let round = 0; round < 4; round++) {
    app.git("branch", `side${round}`);
    for (const branch of [`side${round}`, "main"]) {
      app.git("switch", "-q", branch);
      const path = `docs/${branch}-${round}.md`;
      app.write({ [path]: path }).pappra("docs", "add", path, "--shared");
      app.commit();
    }
    app.git("merge", "-q", "--no-edit", `side${round}`);
    assert.equal(listed(app).length, 2 * (round + 1));
    // Once the file exists on both sides, the result is strict JSON, as beta.10 needs.
    if (round > 0) assert.equal(JSON.parse(app.read(CATALOG)).records.length, 2 * (round + 1));
  }
  const conflicted = app
    .write({
      [CATALOG]: app.read(CATALOG).replace("[\n", "[\n<<<<<<< HEAD\n=======\n>>>>>>> side\n"),
    })
    .read(CATALOG);
  assert.match(
    app.json("docs", "scan", "--apply").message,
    /catalog\.json:6: has Git conflict markers/,
  );
  assert.equal(app.read(CATALOG), conflicted);
});

test("beta.10's catalogs open whole, and 20,000 records fit", (t) => {
  const app = workspace(t, { "docs/a.md": "a", "src/a.js": "1" }).write({
    ".pappra/local/mine.md": "private words",
  });
  const { workspaceId } = JSON.parse(app.read(".pappra/workspace.json"));
  const record = (location, fields) => ({
    schema: "pappra/document/1",
    documentId: randomUUID(),
    location,
    kind: "plan",
    lifecycle: "active",
    maturity: "draft",
    taskId: null,
    owner: "human",
    digest: digest("a"),
    sources: [],
    supersededBy: null,
    lastReviewedAt: null,
    visibility: "shareable",
    ...fields,
  });
  const catalog = (records) => ({
    schema: "pappra/document-catalog/1",
    workspaceId,
    updatedAt: "2026-01-01T00:00:00.000Z",
    records,
  });
  const cited = record(
    { kind: "source", sourceId: "app", path: "docs/a.md" },
    {
      sources: [
        {
          kind: "code",
          repositoryId: "app",
          path: "src/a.js",
          version: app.git("rev-parse", "HEAD"),
        },
      ],
    },
  );
  const mine = record(
    { kind: "workspace", path: ".pappra/local/mine.md" },
    { visibility: "private", digest: digest("private words") },
  );
  app
    .write({ [CATALOG]: catalog([cited]), ".pappra/local/knowledge/catalog.json": catalog([mine]) })
    .commit();
  assert.deepEqual(
    [app.json("docs", "list", "--include-private").documents, flagged(app), found(app, "words")],
    [[mine, cited], {}, [mine.location.path]],
  );
  assert.deepEqual(flagged(app.write({ "src/a.js": "2" })), { "docs/a.md": ["source_changed"] });

  const many = Array.from({ length: 20_000 }, (_, n) =>
    record({ kind: "workspace", path: `docs/${n}.md` }),
  );
  app.write({ [CATALOG]: catalog([cited, ...many]) }).pappra("docs", "archive", cited.documentId);
  const stored = JSON.parse(app.read(CATALOG));
  assert.deepEqual(
    [
      stored.records.length,
      stored.records.find(({ documentId }) => documentId === cited.documentId),
    ],
    [20_001, { ...cited, lifecycle: "archived" }],
  );

  app.init().remove(".pappra/local/knowledge");
  assert.equal(app.json("docs", "read", mine.documentId).content, "private words");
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
