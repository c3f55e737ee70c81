// The programs that code navigation is compared with, installed into the cache on first use.
import { spawnSync } from "node:child_process";
import { delimiter, join } from "node:path";

import { which } from "../support/sandbox.mjs";
import { cached, must, npmInstall } from "./downloads.mjs";

export function installCodeGraph() {
  return npmInstall("@colbymchenry/codegraph", "1.6.1");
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
    PATH: [join(dir, ".bin"), tools, place.env.PATH].join(delimiter),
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
