// What `collab delegate` adds to a bare headless run of the same host, on a scripted model.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";

import { Claude, Codex } from "../hosts/support/hosts.mjs";
import { Machine } from "../hosts/support/machine.mjs";
import { interleave, report } from "./measure.mjs";

export default async function delegation() {
  assert.ok(
    existsSync(new URL("../hosts/node_modules", import.meta.url)),
    "run `npm run test:hosts` first: it installs the hosts",
  );
  for (const Host of [Claude, Codex]) {
    let close;
    const machine = await Machine.start({ after: (cleanup) => (close = cleanup) });
    try {
      const host = new Host(machine).onPath();
      await machine.pappra([
        "checkpoint",
        "--task",
        "fix-login",
        "--objective",
        "Stop the login loop",
      ]);
      const bare = () => host.ask("Hello");
      const delegated = () =>
        machine.pappra(["collab", "delegate", "--to", host.id, "Hello"], { env: host.env });
      const ms = await interleave({ bare, delegated }, 9);
      const detail = `${(ms.delegated / ms.bare).toFixed(2)} times the bare ${ms.bare.toFixed(0)} ms`;
      report(`added by delegating to ${host.id}`, (ms.delegated - ms.bare) / 1000, {
        unit: " s",
        atMost: 0.3,
        detail,
      });
    } finally {
      close();
    }
  }
}
