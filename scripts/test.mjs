// Runs the JavaScript tests against the built package. Arguments name test files or their directories.
import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";

import { root, run } from "./run.mjs";

const named = process.argv.length > 2 ? process.argv.slice(2) : ["__test__"];
const files = named.flatMap((path) => {
  if (path.endsWith(".mjs")) return path;
  const tests = readdirSync(resolve(root, path)).filter((name) => name.endsWith(".test.mjs"));
  return tests.map((name) => join(path, name));
});
run(process.execPath, ["--test", "--test-concurrency=2", "--test-reporter=spec", ...files], {
  stdio: "inherit",
});
