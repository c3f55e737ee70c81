// npm runs `prepare` before packing, when installing from Git or a folder, and after a plain install in a clone.
// Only the last needs no build. A published package never runs it.
import { resolve } from "node:path";

import { root, run } from "./run.mjs";

const {
  npm_command: command,
  npm_config_ignore_scripts: ignoreScripts,
  _PACOTE_NO_PREPARE_: fromGit,
} = process.env;
const isHere =
  resolve(process.env.INIT_CWD ?? root) === resolve(root) &&
  process.env.npm_config_global !== "true";
const isPlainInstall = (command === "install" || command === "ci") && isHere && !fromGit;
if (!isPlainInstall && ignoreScripts !== "true")
  run(process.execPath, ["scripts/build.mjs", "--release"]);
