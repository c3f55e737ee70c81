import assert from "node:assert/strict";
import { test } from "node:test";

import { flagged } from "./support/docs.mjs";
import { workspace } from "./support/sandbox.mjs";

test("links that a site resolves are alive until their targets go", (t) => {
  const app = workspace(t, {
    ".gitignore": "/docs/cli.md\n",
    "docs/guide/mkdocs.md": "[a](../setup/#own) [b](../cli.md) $E[X](t)$",
    "docs/guide/setup.md": "## Install { #own }",
    "docs/guide/docusaurus.md": "[a](notes/Note.md)",
    "docs/guide/obsidian.md": "[a](Note.md#Heading%20text)",
    "docs/guide/myst.md": "[a](the-label)",
    "docs/notes/Note.md": "(the-label)=\n# Heading text",
    "docs/book.adoc": "= Book\n\nSee xref:part.adoc#_first_steps[].",
    "docs/part.adoc": "== First steps",
  });
  app.pappra("docs", "scan", "--apply");
  assert.deepEqual(flagged(app), {});

  app.write({ "docs/guide/setup.md": "## Install", "docs/part.adoc": "== Start" });
  app.remove("docs/notes/Note.md");
  const dead = Object.entries(flagged(app)).flatMap(([path, codes]) =>
    codes.filter((code) => code.endsWith("_dead")).map((code) => `${path} ${code}`),
  );
  assert.deepEqual(dead, [
    "docs/book.adoc anchor_dead",
    "docs/guide/docusaurus.md link_dead",
    "docs/guide/mkdocs.md anchor_dead",
    "docs/guide/myst.md link_dead",
    "docs/guide/obsidian.md link_dead",
  ]);
});
