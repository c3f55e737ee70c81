import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

import { bin, which } from "./sandbox.mjs";

const KEYS = { Enter: "\r", Space: " ", Down: "\x1b[B", "C-c": "\x03" };

/** Runs a `pappra` command in a real terminal. Gives a function that waits for a text, then presses keys. */
export function terminal(t, place, words) {
  const command = `${which("stty")} cols 160 rows 50; trap : INT; node "$BIN" ${words}; echo "exit $?"`;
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
      child.stdin.write(KEYS[key] ?? key);
    }
  };
}
