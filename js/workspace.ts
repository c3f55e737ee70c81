import { call, callSync, type CallOptions } from "./call.js";

export type {
  StoredMachineConfig as MachineConfig,
  StoredWorkspaceConfig as WorkspaceConfig,
} from "./generated/responses.js";

/** The workspace that a directory belongs to; `state` says whether there is one. */
export function resolveWorkspaceRoot(dir = process.cwd()) {
  return callSync("workspace.root", dir, {});
}

/** The repositories, documents, validation commands and hosts that `init` could configure. */
export function discoverWorkspace(root = process.cwd(), options?: CallOptions) {
  return call("workspace.discover", root, {}, options);
}

/** Reads and checks `.pappra/workspace.json`. A fault is named by its line or JSON Pointer. */
export function inspectWorkspaceConfig(root = process.cwd()) {
  return callSync("workspace.config", root, {});
}

/** Reads and checks `.pappra/local/machine.json`, or gives what it would hold. */
export function inspectMachineConfig(root = process.cwd()) {
  return callSync("workspace.machine", root, {});
}

export { inspectMachineConfig as loadMachineConfig, inspectWorkspaceConfig as loadWorkspaceConfig };
