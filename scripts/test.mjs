// Runs the JavaScript tests against the built package. Arguments name test files; by default all.
import { readdirSync } from "node:fs";
import { join } from "node:path";

import { root, run } from "./run.mjs";

const all = readdirSync(join(root, "__test__")).filter((name) => name.endsWith(".test.mjs"));
const files =
  process.argv.length > 2 ? process.argv.slice(2) : all.map((name) => join("__test__", name));
run(process.execPath, ["--test", "--test-concurrency=2", "--test-reporter=spec", ...files], {
  stdio: "inherit",
});
