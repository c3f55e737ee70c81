// Publishes what scripts/stage.mjs packed into a directory. After a failure, run it again.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";

import { fail, run } from "./run.mjs";

const cwd = resolve(process.argv[2] ?? fail("name the directory that was packed into"));
const packages = JSON.parse(readFileSync(join(cwd, "packages.json"), "utf8"));
const { name, version } = packages.at(-1);
const isPrerelease = version.includes("-");

for (const { name, filename } of packages) {
  const found = spawnSync("npm", ["view", `${name}@${version}`, "version"], {
    cwd,
    encoding: "utf8",
  });
  if (found.stdout.trim() === version) continue;
  run("npm", ["publish", `./${filename}`, "--tag", isPrerelease ? "beta" : "latest"], { cwd });
}
// Those who installed the betas follow that tag, and would otherwise stay behind.
if (!isPrerelease) run("npm", ["dist-tag", "add", `${name}@${version}`, "beta"], { cwd });
