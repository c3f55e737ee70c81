// The packed tarball, used as a new user would.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { packageRoot, sandbox } from "./support/sandbox.mjs";

const manifestOf = (dir) =>
  JSON.parse(readFileSync(join(packageRoot, dir, "package.json"), "utf8"));

test("the tarball works by itself", async (t) => {
  const top = sandbox(t).with({ npm_config_offline: "true", npm_config_update_notifier: "false" });
  const tarball = top.path(
    top.must("npm", ["pack", packageRoot, "--ignore-scripts", "--silent"]).trim(),
  );

  await t.test("npx sets a workspace up, and its advice works after the cache is gone", () => {
    const app = top.repo("app", { "a.js": "1" });
    const { nextActions } = JSON.parse(
      app.must("npx", [
        "--yes",
        "--package",
        tarball,
        "pappra",
        "init",
        "--yes",
        "--apply",
        "--json",
      ]),
    );
    app.remove(join(app.env.HOME, ".npm"));
    const checkpoint = nextActions.at(-1).match(/`(.+)`/)[1];
    app.must("sh", ["-c", checkpoint]);
    assert.match(
      app.write({ "a.js": "2" }).must("sh", ["-c", checkpoint.replace(/checkpoint.*/, "resume")]),
      /changed {2}a\.js/,
    );
  });

  const user = top.at("user").write({ "package.json": { type: "module" } });
  user.must("npm", ["install", tarball, "--no-audit", "--ignore-scripts"]);

  await t.test("its types hold under strict TypeScript", () => {
    const imports = Object.keys(manifestOf(".").exports)
      .filter((path) => !path.endsWith(".json"))
      .map((path) => `import "@phyzess/pappra${path.slice(1)}";`);
    user.write({
      "imports.js": imports.join("\n"),
      "use.ts": `${imports.join("\n")}
        import { CheckpointService } from "@phyzess/pappra/continuity";
        const tasks = new CheckpointService(".");
        const result = await tasks.resume({ taskId: "t" });
        export const text: string = result.ok ? result.packet.boundedContext.objective : result.message;
        // @ts-expect-error: decisions are a list
        await tasks.save({ decisions: "one" });`,
    });
    const flags = [
      "--strict",
      "--noEmit",
      "--module",
      "nodenext",
      "--target",
      "es2023",
      "--types",
      "node",
      "--typeRoots",
      join(packageRoot, "node_modules/@types"),
    ];
    user.must(process.execPath, [
      join(packageRoot, "node_modules/typescript/bin/tsc"),
      ...flags,
      "use.ts",
    ]);
    user.must(process.execPath, ["imports.js"]);
  });

  await t.test("an addon that cannot load is reported with the real cause", () => {
    const installed = user.at("node_modules/@phyzess/pappra");
    const addon = readdirSync(installed.dir).find((name) => name.endsWith(".node"));
    const fail = () => installed.spawn(process.execPath, ["dist/cli/main.js", "--version"]);
    installed.write({ [addon]: "not a library".repeat(20) });
    assert.equal(fail().status, 3);
    assert.match(fail().stderr, /invalid ELF header|mach-o|format error/);
    installed.remove(addon);
    assert.match(fail().stderr, /@phyzess\/pappra-\S+ is not installed/);
  });
});

test("every package has one version and no install script", () => {
  const { version, napi } = manifestOf(".");
  const platforms = readdirSync(join(packageRoot, "npm")).map((name) => `npm/${name}`);
  assert.equal(platforms.length, napi.targets.length);
  for (const manifest of [".", ...platforms].map(manifestOf)) {
    assert.equal(manifest.version, version);
    assert.deepEqual(
      Object.keys(manifest.scripts ?? {}).filter((name) => name.endsWith("install")),
      [],
    );
  }
});
