// The programs that code navigation is compared with, installed into the cache on first use.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";

import { which } from "../support/sandbox.mjs";
import { cacheDir } from "./measure.mjs";

export function must(cwd, program, ...args) {
  assert.equal(
    spawnSync(program, args, { cwd, stdio: ["ignore", "ignore", "inherit"] }).status,
    0,
    `${program} ${args.join(" ")} failed`,
  );
}

/** A directory of the cache. `fill` makes it in a scratch directory, and may name a part of that to keep. */
export function cached(name, fill) {
  const dir = join(cacheDir, name);
  if (!existsSync(dir)) {
    const staging = `${dir}.staging`;
    rmSync(staging, { recursive: true, force: true });
    mkdirSync(staging, { recursive: true });
    renameSync(join(staging, fill(staging) ?? "."), dir);
    rmSync(staging, { recursive: true, force: true });
  }
  return dir;
}

export function installCodeGraph() {
  return cached("codegraph-1.6.1", (staging) => {
    writeFileSync(join(staging, "package.json"), "{}");
    must(
      staging,
      "npm",
      "install",
      "--no-audit",
      "--no-fund",
      "--ignore-scripts",
      "@colbymchenry/codegraph@1.6.1",
    );
  });
}

/** The same place with CodeGraph on its PATH, without telemetry or a daemon. */
export function withCodeGraph(place) {
  const dir = installCodeGraph();
  // Its launcher is a shell script.
  const tools = cached("launcher-tools", (staging) => {
    for (const name of ["dirname", "basename", "uname"])
      must(staging, "ln", "-s", which(name), name);
  });
  return place.with({
    PATH: [join(dir, "node_modules/.bin"), tools, place.env.PATH].join(delimiter),
    DO_NOT_TRACK: "1",
    CODEGRAPH_TELEMETRY: "0",
    CODEGRAPH_NO_DAEMON: "1",
  });
}

export function ripgrep() {
  if (spawnSync("rg", ["--version"]).status === 0) return which("rg");
  return join(
    cached("ripgrep", (staging) =>
      must(staging, "cargo", "install", "--locked", "--root", ".", "ripgrep"),
    ),
    "bin/rg",
  );
}
