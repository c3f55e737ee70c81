// A few cases of each scenario. `npm run test:faults` runs them all.
import assert from "node:assert/strict";
import { test } from "node:test";

import { campaign } from "./faults/campaign.mjs";
import { scenarios } from "./faults/scenarios.mjs";

const SAMPLE = 2;

for (const [name, prepare] of Object.entries(scenarios)) {
  test(`${name} survives a kill or a failed write`, (t) => {
    const { cases, failures } = campaign(t, prepare, { sample: SAMPLE, seed: name });
    assert.deepEqual([cases, failures], [SAMPLE, []]);
  });
}
