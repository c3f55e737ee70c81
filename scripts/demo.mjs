// Plays a handoff in a scratch repository with its own data directory, then removes both.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { root } from "./run.mjs";

const scratch = mkdtempSync(join(tmpdir(), "pappra-demo-"));
const cwd = join(scratch, "shop");
const env = {
  PATH: process.env.PATH,
  SystemRoot: process.env.SystemRoot,
  HOME: scratch,
  PAPPRA_DATA_HOME: join(scratch, "data"),
  // So that the commits have the same ids in every run.
  GIT_AUTHOR_DATE: "2026-01-01T12:00:00Z",
  GIT_COMMITTER_DATE: "2026-01-01T12:00:00Z",
};

const write = (path, text) => writeFileSync(join(cwd, path), text);
const git = (...args) =>
  execFileSync("git", ["-c", "user.name=Demo", "-c", "user.email=demo@example.test", ...args], {
    cwd,
    env,
  });
const auth = (body) => `export function refreshToken(session) {\n  ${body}\n}\n`;

function pappra(...args) {
  console.log(`\n$ pappra ${args.map((arg) => (arg.includes(" ") ? `"${arg}"` : arg)).join(" ")}`);
  execFileSync(process.execPath, [join(root, "dist/cli/main.js"), ...args], {
    cwd,
    env,
    stdio: "inherit",
  });
}

try {
  mkdirSync(join(cwd, "src"), { recursive: true });
  write("src/auth.js", auth("return session.renew();"));
  git("init", "-q", "-b", "main");
  git("add", "-A");
  git("commit", "-qm", "Start");

  pappra("init", "--yes", "--apply");
  pappra("checkpoint", "--task", "fix-login", "--objective", "Stop the double token refresh");
  pappra(
    "checkpoint",
    "--attempted",
    "A mutex in src/auth.js deadlocks",
    "--next-action",
    "Test two tabs at once",
  );

  console.log("\n# The session ends. Someone else changes src/auth.js and commits.");
  write("src/auth.js", auth("return (session.pending ??= session.renew());"));
  git("commit", "-qam", "Share one refresh");

  pappra("resume");
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
