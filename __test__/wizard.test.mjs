import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { chmodSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { bin, sandbox, which } from "./support/sandbox.mjs";

const KEYS = { Enter: "\r", Space: " ", "C-c": "\x03" };

/** Runs `pappra init` in a real terminal. Gives a function that waits for a text, then presses keys. */
function terminal(t, place) {
  const command = `${which("stty")} cols 160 rows 50; trap : INT; node "$BIN" init; echo "exit $?"`;
  const env = { ...place.env, BIN: bin, TERM: "xterm", LANG: "C.UTF-8" };
  const child = spawn(which("script"), ["-qfc", command, "/dev/null"], { cwd: place.dir, env });
  t.after(() => child.kill());
  let screen = "";
  child.stdout.on("data", (chunk) => (screen += chunk));
  return async (expected, ...keys) => {
    for (let tries = 0; !screen.includes(expected); tries++) {
      assert.ok(tries < 600, `waited for "${expected}", but saw:\n${screen}`);
      await sleep(100);
    }
    for (const key of keys) {
      // The prompt is drawn just before the terminal goes into raw mode.
      await sleep(200);
      child.stdin.write(KEYS[key]);
    }
  };
}

test("the wizard sets up what was ticked", async (t) => {
  const app = sandbox(t).repo("app", {
    "README.md": "",
    "package.json": { scripts: { test: "x" } },
  });
  app.write({ [`${app.env.PATH}/claude`]: "#!/bin/sh\necho 2.1.358\n" });
  chmodSync(`${app.env.PATH}/claude`, 0o755);
  const on = terminal(t, app);
  await on("Workspace name", "Enter");
  await on("Another repository", "Enter");
  await on("Which documents", "Space", "Enter");
  await on("Which commands", "Enter");
  await on("Which hosts", "Enter");
  await on("recommended", "Enter");
  await on("Privately keep", "Enter");
  await on("Link the", "Enter");
  await on("Apply it?", "Enter");
  await on("exit 0");

  const config = JSON.parse(app.read(".pappra/workspace.json"));
  assert.deepEqual(
    [config.name, config.knowledge.sources, config.validation[0].id],
    ["app", ["README.md"], "test"],
  );
  assert.equal(JSON.parse(app.read(`.git/pappra/${config.workspaceId}/settings.json`)).trail, true);
  const home = app.at(app.env.HOME);
  assert.match(home.read(".claude/settings.json"), /SessionStart/);
  assert.equal(app.must(home.path(".local/bin/pappra"), ["--version"]), app.pappra("--version"));
});

test("Ctrl-C leaves nothing behind", async (t) => {
  const app = sandbox(t).repo("app", { "a.txt": "" });
  const on = terminal(t, app);
  await on("Workspace name", "Enter");
  await on("Another repository", "C-c");
  await on("exit 130");
  assert.equal(app.exists(".pappra"), false);
});
