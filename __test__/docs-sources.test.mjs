// Which documents and commands a workspace knows, and which of them the brief names.
import assert from "node:assert/strict";
import { test } from "node:test";

import { mapNativeHookEvent, runHostHook } from "@phyzess/pappra/hosts";

import { found } from "./support/docs.mjs";
import { sandbox, workspace } from "./support/sandbox.mjs";

const configOf = (app) => JSON.parse(app.read(".pappra/workspace.json"));

test("AsciiDoc is searched and read by section", (t) => {
  const section = "== Rolling back\n\nUndo it.\n\n=== Data\n\nRestore it.\n\n";
  const app = workspace(t, { "docs/ops.adoc": `= Operations\n\n${section}== Other\n` });
  const { path, line, heading } = app.json("docs", "search", "undo").results[0];
  assert.deepEqual([path, line, heading], ["docs/ops.adoc", 3, "Rolling back"]);
  assert.equal(app.pappra("docs", "read", "docs/ops.adoc#_rolling_back"), section);
});

test("README and CONTRIBUTING are searched without being sources, unless excluded", (t) => {
  const wanted = [".github/CONTRIBUTING.md", "CONTRIBUTING.rst", "README", "web/README.md"];
  const others = ["tests/sample/README.md", "images/README.md", "NOTES.md"];
  const app = workspace(t, {
    ...Object.fromEntries([...wanted, ...others].map((path) => [path, "aardvark"])),
    "web/package.json": {},
    "tests/sample/package.json": {},
  });
  assert.deepEqual(configOf(app).knowledge.sources, []);
  assert.deepEqual(found(app, "aardvark").toSorted(), wanted);
  app.write({ ".pappra/workspace.json": { ...configOf(app), excludes: ["web", "README"] } });
  assert.deepEqual(found(app, "aardvark").toSorted(), wanted.slice(0, 2));
});

test("init finds the documents and checks of a monorepo's packages", (t) => {
  const app = workspace(t, {
    ".gitignore": "out/\n",
    "package.json": { scripts: { lint: "x" } },
    "pnpm-lock.yaml": "",
    "packages/api/package.json": { scripts: { test: "x", lint: "x" } },
    "packages/api/AGENTS.md": "",
    "packages/api/docs/a.md": "",
    "packages/api/fixtures/app/package.json": { scripts: { test: "x" } },
    "services/go/go.mod": "",
    "services/py/pyproject.toml": "[tool.pytest]",
    "out/app/package.json": { scripts: { test: "x" } },
  });
  const { knowledge, validation } = configOf(app);
  assert.deepEqual(knowledge.sources, ["packages/api/AGENTS.md", "packages/api/docs"]);
  assert.deepEqual(
    validation.map(({ id, executable, args }) => `${id}: ${executable} ${args.join(" ")}`),
    [
      "lint: pnpm run lint",
      "packages-api-test: pnpm -C packages/api run test",
      "services-go-test: go -C services/go test ./...",
      "services-go-vet: go -C services/go vet ./...",
      "services-py-pytest: pytest services/py",
    ],
  );
});

test("a package's test script runs in the package", (t) => {
  const app = workspace(t, {
    "web/package.json": { scripts: { test: "node check.js" } },
    "web/check.js": "require('fs').writeFileSync('ran', '')",
  });
  const [{ executable, args }] = configOf(app).validation;
  app.must(executable, args);
  assert.ok(app.exists("web/ran"));
});

test("a monorepo with more packages than a configuration can list is still set up", (t) => {
  const files = Array.from({ length: 130 }, (_, n) => [
    [`packages/p${n}/package.json`, { scripts: { test: "x" } }],
    [`packages/p${n}/AGENTS.md`, ""],
  ]);
  const app = sandbox(t).repo("app", Object.fromEntries(files.flat()));
  const { diagnostics } = app.json("init", "--yes", "--apply", "--no-runtime");
  assert.equal(diagnostics.filter(({ code }) => code === "limit_exceeded").length, 2);
  const { knowledge, validation } = configOf(app);
  assert.deepEqual([knowledge.sources.length, validation.length], [128, 128]);
});

test("scan --shared shares what a private scan registered, and accepts no change", (t) => {
  const app = workspace(t, {
    "docs/a.md": "See src/settings.json.",
    "docs/b.md": "B",
    "notes/mine.md": "Mine",
    "src/settings.json": "1",
  });
  app.pappra("docs", "scan", "--apply");
  app.pappra("docs", "add", "notes/mine.md");
  app.pappra("docs", "add", "docs/b.md", "--cites", "notes/mine.md");
  app.write({ "src/settings.json": "2" });
  const listed = () => app.json("docs", "list").documents.map(({ location }) => location.path);

  assert.match(app.pappra("docs", "scan", "--shared"), /Found 1 private document to share/);
  assert.deepEqual(listed(), []);
  const { shared, diagnostics } = app.json("docs", "scan", "--shared", "--apply");
  assert.deepEqual([shared, listed()], [["docs/a.md"], ["docs/a.md"]]);
  assert.deepEqual(
    diagnostics.map(({ code, source }) => [code, source]),
    [["private_reference", "docs/b.md"]],
  );
  assert.equal(app.json("docs", "check", "docs/a.md").entries[0].reasons[0].code, "source_changed");
});

test("the brief names no document that only shares a word with the task", async (t) => {
  const app = workspace(t, {
    "docs/billing.md": "# Billing\n\nInvoices are monthly. We fix a wrong one in the next build.",
    "docs/uploads.md": "# Files\n\n## Resuming an upload\n\nSend the missing parts.",
    "docs/style.md": "# Style\n\nAdd tests. Close all windows.",
  });
  app.pappra("docs", "search", "anything");
  const named = async (task, objective) => {
    app.as(task).pappra("checkpoint", "--task", task, "--objective", objective);
    const event = { hook_event_name: "SessionStart", cwd: app.dir, session_id: task };
    const { context } = await runHostHook(mapNativeHookEvent("claude", event), { env: app.env });
    assert.ok(context.includes(objective));
    return context.match(/docs\/\w+\.md/g) ?? [];
  };
  assert.deepEqual(await named("a", "Fix the flaky build on Windows"), []);
  assert.deepEqual(await named("b", "Resume an upload after a crash"), ["docs/uploads.md"]);
  assert.deepEqual(await named("c", "Fix the rounding of invoices in billing"), [
    "docs/billing.md",
  ]);
});
