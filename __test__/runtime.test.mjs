// The real package as a runtime. Edge cases of the launcher are in crates/hosts/tests.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { installRuntime, removeRuntime, resolveUserDataDir } from "@phyzess/pappra/install";

import { listen } from "./support/http.mjs";
import { packageRoot, sandbox, which, workspace } from "./support/sandbox.mjs";

const run = promisify(execFile);
const addon = readdirSync(packageRoot).find((name) => name.endsWith(".node"));
const manifest = JSON.parse(readFileSync(join(packageRoot, "package.json"), "utf8"));

/** A tarball of these parts of the built package, under another manifest. */
function pack(place, name, fields, parts) {
  const dir = place.at(name).write({ "package/package.json": fields });
  for (const part of parts)
    cpSync(join(packageRoot, part), dir.path(`package/${part}`), { recursive: true });
  dir.must("sh", ["-c", '"$0" cf - package | "$1" -1 > package.tgz', which("tar"), which("gzip")]);
  return dir.path("package.tgz");
}

test("install, status, verify and remove give their results and exit codes", (t) => {
  const repo = workspace(t);
  const plan = repo.json("runtime", "install", "--bind");
  assert.deepEqual([plan.source, plan.workspaceRoot], ["self", repo.dir]);
  assert.deepEqual(
    [repo.json("runtime", "status").runtime.status, repo.json("runtime", "verify").exit],
    ["missing", 1],
  );

  assert.equal(repo.json("runtime", "install", "--bind", "--apply").runtime.status, "installed");
  const status = repo.json("runtime", "status");
  assert.deepEqual(
    [status.runtime.status, status.machineRuntime.version],
    ["content-match", manifest.version],
  );
  assert.equal(
    JSON.parse(repo.must(status.launcher, ["runtime", "verify", "--json"], { env: {} })).status,
    "complete",
  );

  const damaged = repo.at(join(status.launcher, "../../runtimes", manifest.version));
  damaged.remove(`node_modules/${manifest.name}/dist/hosts.js`);
  const itself = repo.spawn(status.launcher, ["runtime", "install", "--apply"]);
  assert.match(itself.stderr, /changed or missing[^]*--from registry/);
  assert.equal(repo.json("runtime", "install", "--apply").runtime.status, "installed");

  assert.deepEqual(
    [repo.json("runtime", "remove").exit, repo.json("runtime", "remove", "--apply").exit],
    [2, 1],
  );

  const removed = repo.json("runtime", "remove", "--apply", "--force");
  assert.deepEqual([removed.removed, removed.machineBindingRetained], [true, true]);
  assert.equal(repo.json("runtime", "status", "--runtime-version", "../x").exit, 2);
});

test("hooks keep answering while the runtime is replaced and upgraded", async (t) => {
  const repo = workspace(t);
  const { runtime } = await installRuntime({ root: repo.dir, env: repo.env });
  const parts = ["dist", "assets", addon];
  const tarballs = [manifest.version, "99.0.0"].map((version) =>
    pack(repo.at(".."), version, { ...manifest, version }, parts),
  );

  const upgraded = new AbortController();
  const upgrade = (async () => {
    for (const tarball of tarballs) {
      assert.equal((await installRuntime({ tarball, env: repo.env })).runtime.status, "installed");
    }
  })().finally(() => upgraded.abort());
  do {
    const hook = run(`${runtime.launcher}-hook`, ["codex", "user"], { env: repo.env });
    hook.child.stdin.end(JSON.stringify({ hook_event_name: "SessionStart", cwd: repo.dir }));
    assert.match((await hook).stdout, /No task is active/);
  } while (!upgraded.signal.aborted);
  await upgrade;

  const data = resolveUserDataDir({ env: repo.env });
  assert.equal(readFileSync(join(data, "current"), "utf8"), "99.0.0\n");
  assert.equal((await removeRuntime({ version: "99.0.0", env: repo.env })).removed, true);
});

test("from a registry, the platform package's addon is taken and no script runs", async (t) => {
  const place = sandbox(t);
  const platformName = `${manifest.name}-${addon.split(".")[1]}`;
  const version = "1.2.3";
  const scripts = { postinstall: "exit 1" };
  const packages = [
    [
      { ...manifest, version, scripts, optionalDependencies: { [platformName]: version } },
      ["dist", "assets"],
    ],
    [{ name: platformName, version, main: addon }, [addon]],
  ].map(([fields, parts], n) => ({ fields, tarball: pack(place, `p${n}`, fields, parts) }));
  const registry = await listen((request, response) => {
    const [name, file] = decodeURIComponent(request.url.slice(1)).split("/-/");
    const found = packages.find(({ fields }) => fields.name === name);
    if (!found) return response.writeHead(404).end("{}");
    const dist = { tarball: `http://${request.headers.host}/${name}/-/package.tgz` };
    const listing = {
      name,
      "dist-tags": { latest: version },
      versions: { [version]: { ...found.fields, dist } },
    };
    response.end(file ? readFileSync(found.tarball) : JSON.stringify(listing));
  });
  t.after(registry.close);
  const env = {
    ...place.env,
    npm_config_registry: registry.url,
    npm_config_update_notifier: "false",
  };

  const installed = await installRuntime({ root: place.dir, env, from: "registry", version });
  assert.equal(installed.source, "version", installed.message);
  assert.ok(`node_modules/@phyzess/pappra/${addon}` in installed.runtime.manifest.files);
  assert.match(place.must(installed.runtime.launcher, ["--version"]), /\d+\.\d+\.\d+/);

  const missing = await installRuntime({
    root: place.dir,
    env,
    from: "registry",
    version: "1.2.4",
  });
  assert.deepEqual([missing.code, missing.status], ["runtime_fetch_failed", "unavailable"]);
});
