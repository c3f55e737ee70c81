// Loads Pappra's Pi extension from the installed runtime. Without one, it does nothing.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const USER_DATA_DIR = undefined;

async function load(module) {
  const { env } = process;
  const dataDir = [
    USER_DATA_DIR,
    env.PAPPRA_DATA_HOME,
    env.XDG_DATA_HOME && join(env.XDG_DATA_HOME, "pappra"),
    join(homedir(), ".local/share/pappra"),
    join(homedir(), "Library/Application Support/Pappra"),
    env.LOCALAPPDATA && join(env.LOCALAPPDATA, "Pappra"),
  ].find((dir) => dir && existsSync(join(dir, "current")));
  if (!dataDir) return undefined;
  const version = readFileSync(join(dataDir, "current"), "utf8").trim();
  const root = join(dataDir, "runtimes", version, "node_modules/@phyzess/pappra");
  const loaded = await import(pathToFileURL(join(root, module)).href);
  return { ...loaded, options: { dataDir, origin: USER_DATA_DIR ? "user" : "project" } };
}

export default async function pappra(pi) {
  try {
    const runtime = await load("dist/hosts/pi.js");
    runtime?.createPiExtension(pi, runtime.options);
  } catch {
    // Pi would exit. `pappra doctor` names what is wrong with the runtime.
  }
}
