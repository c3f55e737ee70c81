import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { bin, sandbox, which } from "./support/sandbox.mjs";

/** Runs `pappra init` in a real terminal. */
function terminal(t, place) {
  const socket = place.path("../tmux.sock");
  const tmux = (...args) =>
    place.with({ LANG: "C.UTF-8" }).must(which("tmux"), ["-u", "-S", socket, ...args]);
  tmux(
    "new-session",
    "-d",
    "-x",
    "160",
    "-y",
    "80",
    "sh",
    "-c",
    'node "$0" init; echo "exit $?"; read _',
    bin,
  );
  const server = Number(tmux("display-message", "-p", "#{pid}"));
  t.after(() => process.kill(server));
  return async (expected, ...keys) => {
    for (let tries = 0; !tmux("capture-pane", "-p").includes(expected); tries++) {
      assert.ok(tries < 600, `waited for "${expected}", but saw:\n${tmux("capture-pane", "-p")}`);
      await sleep(100);
    }
    // A key sent before the prompt has switched the terminal to raw mode would be lost.
    await sleep(150);
    if (keys.length > 0) tmux("send-keys", ...keys);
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
