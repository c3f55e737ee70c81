import { call, type CallOptions } from "./call.js";
import type { InitPlan, InitRequest } from "./generated/requests.js";

export type { InitChoices, InitPlan, InitRequest } from "./generated/requests.js";

/** What is there to configure, and the choices that `--yes` would make, with their reasons. */
export function inspectInitContext(root = process.cwd(), options?: CallOptions) {
  return call("init.choices", root, {}, options);
}

export { inspectInitContext as deriveInitChoices };

/** Plans the workspace's files and writes nothing. Without `choices`, it takes the suggested ones. */
export function planWorkspaceInit(
  root = process.cwd(),
  request: Pick<InitRequest, "choices" | "reconfigure" | "repositories"> = {},
  options?: CallOptions,
) {
  return call("init", root, { ...request, yes: true, apply: false }, options);
}

/** Writes a plan's files, unless one has changed since. It installs no runtime. */
export function applyInitPlan(plan: InitPlan, options?: CallOptions) {
  return call("init.apply", plan?.workspaceRoot, plan, options);
}

/** All of `pappra init`, without the wizard. */
export function initWorkspace(root: string, request: InitRequest, options?: CallOptions) {
  return call("init", root, request, options);
}
