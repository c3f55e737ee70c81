import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

/** Waits up to a minute until `probe` gives something, and gives that. */
export async function until(probe, what = probe.toString()) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(20)) {
    const found = await probe();
    if (found) return found;
  }
  assert.fail(`waited in vain for ${what}`);
}
