import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));
/** That of Node's own builds. */
export const GLIBC_FLOOR = "2.28";

export function fail(message) {
  console.error(`error: ${message}`);
  process.exit(1);
}

/** Runs a program in the repository, and exits if it fails. Its output goes to standard error, since `npm pack` prints its result on the other stream. */
export function run(program, args, options = {}) {
  const shell = process.platform === "win32" && program === "npm";
  const { status, error, stdout } = spawnSync(program, args, {
    cwd: root,
    stdio: ["ignore", 2, 2],
    shell,
    ...options,
  });
  if (error)
    console.error(
      `error: cannot run ${program}: ${error.message}\nhint: building needs Node, Rust and a C compiler`,
    );
  if (status !== 0) process.exit(status ?? 1);
  return stdout;
}
