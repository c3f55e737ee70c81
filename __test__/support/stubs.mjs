// Stand-ins for what is slow to make.
import * as fs from "node:fs";

import { packageRoot, which } from "./sandbox.mjs";

/** The arguments that install a runtime which only prints its version, and so is quick to copy. */
export function stubRuntime(top, version) {
  const addon = fs.readdirSync(packageRoot).find((name) => name.endsWith(".node"));
  const dir = top.at(version).write({
    "package/package.json": { name: "@phyzess/pappra", version },
    "package/dist/cli/main.js": `console.log("${version}")`,
    "package/dist/hosts/hook.cjs": "",
    [`package/${addon}`]: "",
  });
  dir.must("sh", ["-c", '"$0" cf - package | "$1" > p.tgz', which("tar"), which("gzip")]);
  return ["runtime", "install", "--from", "tarball", "--tarball", dir.path("p.tgz"), "--apply"];
}

/** A goal for a worker in `app` that claims one path. */
export function goalFor(app, task_id, path) {
  const who = { agent_id: "w", session_id: "s", harness: "fixture" };
  return {
    schema: "pappra/collaboration-goal/1",
    task_id,
    subtask_id: "s",
    attempt: 1,
    phase: "fix",
    objective: "Fix",
    acceptance: ["Fixed"],
    prompt: "Fix it",
    coordinator: { ...who, agent_id: "lead", owner_epoch: 1 },
    assignee: { ...who, cwd: app.dir, surface: "test", configuration_id: "c" },
    resources: [{ path: app.path(path), access: "write" }],
    required: { skills: [], tools: [] },
  };
}

export function questionFor(requestId) {
  const options = ["a", "b"].map((value) => ({ value, label: value }));
  return { requestId, question: "Which?", ambiguity: "Both work", options };
}
