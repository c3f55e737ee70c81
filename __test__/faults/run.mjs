// The whole campaign: `npm run test:faults [-- --sample <cases> --seed <n> <scenario>…]`.
import { parseArgs } from "node:util";

import { campaign } from "./campaign.mjs";
import { scenarios } from "./scenarios.mjs";

const { values, positionals } = parseArgs({
  options: { sample: { type: "string" }, seed: { type: "string" } },
  allowPositionals: true,
});
const options = { sample: Number(values.sample ?? Infinity), seed: values.seed };

const total = { cases: 0, failures: 0 };
for (const name of positionals.length > 0 ? positionals : Object.keys(scenarios)) {
  const cleanups = [];
  try {
    const scope = { after: (cleanup) => cleanups.push(cleanup) };
    const { steps, cases, failures } = campaign(scope, scenarios[name], options);
    console.log(`${name}: ${steps} steps, ${cases} cases, ${failures.length} failed`);
    for (const failure of failures) console.log(`  ${failure.replaceAll("\n", "\n    ")}`);
    total.cases += cases;
    total.failures += failures.length;
  } finally {
    for (const cleanup of cleanups) cleanup();
  }
}
console.log(`${total.cases} cases, ${total.failures} failed`);
process.exitCode = total.failures > 0 ? 1 : 0;
