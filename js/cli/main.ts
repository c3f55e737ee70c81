#!/usr/bin/env node
// CommonJS, because starting Node's ES module loader takes longer than most commands do.
import { dirname } from "node:path";

import { load } from "../addon.cjs";

try {
  const { addon, location } = load(dirname(dirname(__dirname)));
  // The addon writes synchronously, so nothing is left to drain.
  process.exit(addon.runCli(process.argv.slice(2), location.root, location.addon, location.node));
} catch (error) {
  const { failureOf } = require("../failure.cjs") as typeof import("../failure.cjs");
  const failure = failureOf(error);
  if (process.argv.includes("--json")) console.log(JSON.stringify(failure));
  else console.error(`error: ${failure.message}\nhint: ${failure.nextAction}`);
  process.exitCode = 3;
}
