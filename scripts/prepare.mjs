// npm runs `prepare` before packing, when installing from Git, and after a plain install in a clone.
// Only the first two need a build. A published package never runs it.
import { run } from "./run.mjs";

const {
  npm_command: command,
  npm_config_ignore_scripts: ignoreScripts,
  _PACOTE_NO_PREPARE_: fromGit,
} = process.env;
const isPlainInstall = (command === "install" || command === "ci") && !fromGit;
if (!isPlainInstall && ignoreScripts !== "true")
  run(process.execPath, ["scripts/build.mjs", "--release"]);
