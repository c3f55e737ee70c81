import assert from "node:assert/strict";
import { readdirSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { packageRoot, sandbox, workspace } from "./support/sandbox.mjs";

const CONFIG = ".pappra/workspace.json";
const MINIMAL = join(packageRoot, "examples/minimal-choices.json");
const configOf = (place) => JSON.parse(place.read(CONFIG));

test("init previews, applies, and then has nothing to change", (t) => {
  const app = sandbox(t).repo("My App", { "AGENTS.md": "Rules", "docs/a.md": "# A" });
  const everything = app.at("../..");
  const untouched = everything.snapshot();
  const preview = app.json("init", "--yes");
  assert.deepEqual(
    [preview.exit, preview.mode, preview.plan.externalActions[0].kind],
    [0, "plan", "install-runtime"],
  );
  assert.deepEqual(everything.snapshot(), untouched);

  const applied = app.json("init", "--yes", "--apply");
  assert.deepEqual(
    [applied.exit, applied.initComplete, applied.runtime.status],
    [0, true, "installed"],
  );
  const config = configOf(app);
  assert.deepEqual(config.repositories, [{ id: "my-app", path: ".", access: "write" }]);
  assert.deepEqual(config.knowledge.sources, ["AGENTS.md", "docs"]);
  assert.equal(app.git("status", "--porcelain", "-uall"), `?? ${CONFIG}`);

  const settled = app.snapshot();
  assert.equal(app.json("init", "--yes", "--apply").apply.status, "no-changes");
  assert.equal(app.json("doctor").exit, 0);
  assert.deepEqual(app.snapshot(), settled);
});

test("without choices or a terminal, init says what it would pick", (t) => {
  const app = sandbox(t).repo("app", { "a.txt": "a" });
  const refusal = app.json("init");
  assert.deepEqual([refusal.exit, refusal.status, refusal.code], [1, "needs_input", "init_no_tty"]);
  assert.deepEqual(refusal.suggestedChoices, JSON.parse(app.pappra("init", "--print-choices")));

  app.write({ "../choices.json": { ...refusal.suggestedChoices, name: "Mine" } });
  const applied = app.json("init", "--config", "../choices.json", "--apply", "--no-runtime");
  assert.deepEqual(
    [applied.ok, applied.exit, applied.initComplete, configOf(app).name],
    [true, 1, false, "Mine"],
  );
});

test("discovery finds each tool's checks and runs none", (t) => {
  const app = sandbox(t).repo("app", {
    "package.json": `\uFEFF${JSON.stringify({ scripts: { lint: "touch ran", "test:e2e": "x", build: "x" } })}`,
    "pnpm-lock.yaml": "",
    Makefile: "CHECK := 1\r\n.PHONY: check\r\ncheck build: dep\r\n\ttouch ran\r\n",
    justfile: "typecheck *args:\n  x\nverify target:\n  x\n",
    "Cargo.toml": "",
    "go.mod": "",
    "pyproject.toml": "[tool.pytest.ini_options]\n[tool.ruff]\n",
  });
  const { candidates } = app.json("init", "--print-choices");
  assert.deepEqual(
    candidates.validation.map(({ executable, args }) => [executable, ...args].join(" ")),
    [
      "pnpm run lint",
      "pnpm run test:e2e",
      "make check",
      "just typecheck",
      "cargo test",
      "cargo clippy",
      "cargo check",
      "go test ./...",
      "go vet ./...",
      "pytest",
      "ruff check",
    ],
  );
  assert.deepEqual(
    configOf(app.init()).validation.map(({ id }) => id),
    ["lint", "typecheck", "test", "go-test", "vet", "pytest", "ruff"],
  );
  assert.equal(app.exists("ran"), false);
});

test("--reconfigure keeps the id, the extensions and a backup", (t) => {
  const app = workspace(t);
  app.write({ [CONFIG]: { ...configOf(app), extensions: { mine: { hint: "`pappra x`" } } } });
  const before = app.read(CONFIG);
  assert.equal(app.json("init", "--config", MINIMAL).diagnostics[0].code, "config_kept");

  const { plan } = app.json(
    "init",
    "--config",
    MINIMAL,
    "--reconfigure",
    "--apply",
    "--no-runtime",
  );
  const { workspaceId, extensions } = JSON.parse(before);
  assert.deepEqual(configOf(app), { ...configOf(app), workspaceId, extensions, repositories: [] });
  assert.equal(app.read(`.pappra/local/backups/${plan.planId}/${CONFIG}`), before);
  assert.equal(
    app.json("checkpoint", "--task", "t", "--objective", "o").checkpoint.repositories[0].repoId,
    "workspace",
  );
});

test("adding a repository keeps what was written by hand, and the commands' ids", (t) => {
  const app = workspace(t, { "package.json": { scripts: { test: "true" } }, "wiki/a.md": "" });
  const config = configOf(app);
  config.validation.push({ ...config.validation[0], id: "own", args: ["run", "mine"] });
  config.excludes.push("big");
  config.knowledge.sources.push("wiki/a.md");
  app.write({ [CONFIG]: config }).repo("../other", { a: "" });
  const { repositories, ...rest } = configOf(app.init("--reconfigure", "--repository", "../other"));
  assert.equal(repositories.length, 2);
  assert.deepEqual({ ...config, ...rest }, config);
});

test("a workspace spans several repositories, external ones included", (t) => {
  const top = sandbox(t);
  const [web, api, shared] = ["team/web", "team/services/api", "shared"].map((path) =>
    top.repo(path, { "main.js": path }),
  );
  const team = top.at("team").init("--repository", "../shared");
  assert.deepEqual(
    configOf(team).repositories.map(({ path }) => path),
    ["services/api", "web", "external:shared"],
  );
  assert.ok(!team.read(CONFIG).includes(top.dir));

  web.pappra(
    "checkpoint",
    "--task",
    "t",
    "--objective",
    "o",
    "--decision",
    "Keep shared:main.js",
    "--decision",
    "Keep main.js",
  );
  for (const repo of [api, shared]) repo.write({ "main.js": "edited" });
  const { codeDrift, notes } = team.json("resume");
  assert.deepEqual(
    codeDrift.repositories.map(({ files }) => files.map(({ path }) => path)),
    [["services/api/main.js"], [], ["shared:main.js"]],
  );
  assert.deepEqual(
    notes.map(({ stale }) => stale),
    [true, false],
  );

  renameSync(shared.dir, top.path("moved"));
  assert.equal(team.json("resume").codeDrift.repositories[2].status, "missing");
  assert.ok(team.json("doctor").checks.some(({ code }) => code === "repository_missing"));
  team.init("--repository", "shared=../moved");
  assert.equal(team.json("resume").codeDrift.repositories[2].counts.total, 1);
});

test("init in a subdirectory sets up the whole checkout", (t) => {
  const app = sandbox(t).repo("app", { "src/a.js": "" });
  app.at("src").init();
  assert.deepEqual([app.exists(CONFIG), app.exists("src/.pappra")], [true, false]);
});

test("JSON reads the same however it was saved", (t) => {
  const app = workspace(t);
  const clean = app.read(CONFIG);
  const { scope } = app.json("init");
  const utf16 = Buffer.from(`\uFEFF${clean}`, "utf16le");
  const commented = clean.replace("{", "{ // ours\n/* all of it */").replace(/\n}\n$/, ",\n}\n");
  for (const saved of [
    `\uFEFF${clean}`,
    clean.replaceAll("\n", "\r\n"),
    utf16,
    Buffer.from(utf16).swap16(),
    commented,
  ]) {
    app.write({ [CONFIG]: saved });
    const { scope: read, plan } = app.json("init");
    assert.deepEqual({ ...read, repositories: [] }, { ...scope, repositories: [] });
    assert.deepEqual(plan.files, []);
  }
});

test("an invalid configuration is named by line or pointer, and left alone", (t) => {
  const app = workspace(t);
  const config = configOf(app);
  for (const [content, code, place] of [
    ['{\n"name": "a"\n"b": 1}', "config_invalid_json", /workspace\.json:2:/],
    [{ ...config, colour: 1 }, "config_unknown_key", /at \/colour/],
    [{ ...config, excludes: ["dist", "*.log"] }, "config_schema_invalid", /at \/excludes\/1/],
    [
      { ...config, repositories: [{ id: "a", path: "../out", access: "read" }] },
      "config_schema_invalid",
      /at \/repositories\/0\/path/,
    ],
    [{ ...config, schema: "pappra/workspace/2" }, "schema_newer", /newer Pappra/],
  ]) {
    const written = app.write({ [CONFIG]: content }).read(CONFIG);
    const refusal = app.json("init", "--yes", "--reconfigure", "--apply");
    assert.equal(refusal.code, code);
    assert.match(refusal.message, place);
    assert.equal(app.read(CONFIG), written);
    assert.equal(app.json("doctor").summary.status, "blocked");
  }
});

test("each doctor finding is mended by the command that it names", (t) => {
  const app = workspace(t).init();
  app.pappra("checkpoint", "--task", "t", "--objective", "o");
  app.pappra("checkpoint", "--decision", "d");
  app.write({ ".pappra/local/machine.json": "{ cut", [app.json("resume").checkpoint.ref]: "{" });
  const { exit, summary } = app.json("doctor");
  assert.deepEqual([exit, summary.counts.warning], [1, 3]);
  for (const action of summary.nextActions) app.must("sh", ["-c", action.match(/`([^`]+)`/)[1]]);
  assert.equal(app.json("doctor").exit, 0);
  assert.equal(readdirSync(app.path(".pappra/local/backups")).length, 1);
});

test("what a clone brings in .pappra/local is ignored", (t) => {
  const top = sandbox(t);
  const origin = top.at("origin").write({ "a.txt": "a" }).init();
  origin.pappra("checkpoint", "--task", "planted", "--objective", "Came with the clone");
  origin.write({ ".pappra/local/settings.json": { schema: "pappra/settings/1", trail: true } });
  origin.remove(".pappra/local/cache");
  symlinkSync(top.path("outside"), origin.path(".pappra/local/cache"));
  origin.git("init", "-q");
  origin.git("add", "-Af");
  origin.commit();
  top.git("clone", "-q", "origin", "clone");

  const clone = top.at("clone");
  assert.deepEqual(clone.json("task", "list").tasks, []);
  clone.pappra("checkpoint", "--task", "mine", "--objective", "o");
  assert.equal(clone.json("resume").taskId, "mine");
  assert.deepEqual([clone.git("status", "--porcelain"), top.exists("outside")], ["", false]);
  assert.ok(clone.json("doctor").checks.some(({ code }) => code === "local_files_tracked"));
});
