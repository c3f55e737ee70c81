import assert from "node:assert/strict";
import { test } from "node:test";

import { flagged } from "./support/docs.mjs";
import { workspace } from "./support/sandbox.mjs";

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
