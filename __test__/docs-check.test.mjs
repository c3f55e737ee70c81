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

const client = ({ name = "send", signature = "body", hidden = "1" } = {}) =>
  `class Client:\n    def ${name}(self, ${signature}):\n        return self._pack(body, 'json', True)\n\n    def _pack(self):\n        return ${hidden}\n`;

test("a document that names a class rests on its public signatures, wherever it moves", (t) => {
  const app = workspace(t, { "src/net.py": client(), "docs/a.md": "Make one `Client`." });
  app.pappra("docs", "scan", "--apply");
  assert.deepEqual(flagged(app.write({ "src/net.py": client({ hidden: "2  # why" }) })), {});
  assert.deepEqual(flagged(app.write({ "src/net.py": "", "src/http.py": client() })), {});
  app.write({ "src/net.py": client({ signature: "body, retries", hidden: "2" }) });
  assert.match(
    app.run("docs", "check", "--include-private").stdout,
    /it cites Client in src\/net\.py, which changed \[Client\.send\] in uncommitted work/,
  );
  assert.deepEqual(flagged(app.write({ "docs/a.md": "Call the server." })), {});
});

test("a dead link fails the check in a document that is not registered", (t) => {
  const app = workspace(t, { "docs/a.md": "[b](b.md)", "docs/b.md": "" });
  assert.equal(app.json("docs", "check").exit, 0);
  app.remove("docs/b.md");
  assert.deepEqual(flagged(app), { "docs/a.md": ["link_dead"] });
});

test("check --since reports what a branch outdated and did not update, and the links that it broke", (t) => {
  const app = workspace(t, {
    "src/net.py": client(),
    "src/limits.json": "[1]",
    "docs/forgotten, 100%.md": "# Sending\n\nCall `Client.send` in src/net.py.",
    "docs/updated.md": "Call `Client.send`.",
    "docs/links.md": "[always dead](none.md)\n[guide](guide.md#install)\nSee src/limits.json.",
    "docs/guide.md": "# Install",
  });
  app.commit().git("branch", "work");
  app.write({ "src/limits.json": "[2]" }).commit().git("checkout", "-q", "work");
  const check = (...flags) => app.run("docs", "check", "--since", "main", ...flags);
  app.write({ "src/net.py": client({ hidden: "2" }) }).commit();
  assert.equal(check().status, 0);

  app.write({
    "src/net.py": client({ name: "post", hidden: "2" }),
    "docs/updated.md": "Call `Client.post`, which was `Client.send`.",
    "docs/guide.md": "# Setup",
  });
  const { status, stdout } = check("--format", "github");
  assert.equal(status, 1);
  assert.deepEqual(stdout.trim().split("\n"), [
    "::error file=docs/forgotten%2C 100%25.md,line=3,title=symbol_missing::it cites Client.send in src/net.py, which is now Client.post in src/net.py",
    "::error file=docs/links.md,line=2,title=anchor_dead::line 2 links to guide.md#install, and there is no such heading",
  ]);
  assert.equal(app.json("docs", "check", "--since", "nowhere").code, "commit_not_found");
});
