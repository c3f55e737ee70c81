/** One bounded request to another agent. The rules are the addon's; this runs JavaScript controllers under them. */
import { join } from "node:path";

import { call, callSync, type CallOptions, type Failure } from "./call.js";
import type { Controller, ControllerSession, StartRequest } from "./collab/controllers.js";
import type { Requests } from "./generated/requests.js";
import type {
  AttemptFinish,
  AttemptReport,
  CollaborationPreparation,
  LaunchToken,
} from "./generated/responses.js";

export * from "./collab/controllers.js";
export { driveRun, type CollaborationEvent } from "./collab/drive.js";
export { finishStarted, submitResultReport } from "./collab/finish.js";
export type { AttemptFinish, AttemptReport };

export type Result<Value> = { ok: true; value: Value } | Failure;

export interface ClockOptions {
  /** The time, in milliseconds. */
  clock?: number;
}

export interface Started extends CollaborationPreparation {
  token: LaunchToken;
  controller: Controller;
  session: ControllerSession;
  reservationId: string | null;
  preparedFile: string;
}

/** Gives one request to a host, for the workspace around `root`. This launches a model. */
export function delegate(
  root: string,
  request: Requests["collab.delegate"],
  options?: CallOptions,
) {
  return call("collab.delegate", root, request, options);
}

/** Stores a goal and claims its paths. Repeating a goal gives the same attempt. */
export function prepareCollaboration(
  goal: object,
  { domainRoot, clock }: { domainRoot: string } & ClockOptions,
) {
  return call("collab.prepare", ".", { goal: { ...goal }, domainRoot, clock });
}

/** Checks the capability card, and gives a token for one launch. */
export function admitPrepared(
  preparedFile: string,
  capabilitiesFile: string,
  { clock }: ClockOptions = {},
) {
  return call("collab.admit", ".", { preparedFile, capabilitiesFile, clock });
}

export function validateLaunchToken(
  token: unknown,
  subject: Requests["collab.checkToken"]["subject"],
): boolean {
  const checked = callSync("collab.checkToken", ".", { token: token as LaunchToken, subject });
  return checked.ok && checked.value;
}

/** Admits the attempt, spends the token and starts the controller. */
export async function startPrepared(
  preparedFile: string,
  {
    capabilitiesFile,
    controller,
    clock,
  }: { capabilitiesFile: string; controller: Controller; controllerId?: string } & ClockOptions,
): Promise<Result<Started>> {
  const admitted = await admitPrepared(preparedFile, capabilitiesFile, { clock });
  if (!admitted.ok) return admitted;
  const { prepared, goal, assignment, admission, token } = admitted.value;
  const { prepared_dir: dir, prompt_path: promptFile, task_root: taskRoot } = prepared;
  const file = join(dir, "prepared.json");
  const reserved = await call("collab.reserve", ".", { preparedFile: file, token, clock });
  if (!reserved.ok) return reserved;

  const places = {
    capabilitiesFile,
    promptFile,
    taskRoot,
    evidenceDir: join(dir, "evidence"),
    namespace: admission.namespace,
  };
  const request: StartRequest = { prepared, goal, assignment, prompt: goal.prompt, ...places };
  const begun = await Promise.resolve()
    .then(() => controller.start(token, request))
    .then((reply) => reply ?? Promise.reject("the controller's `start` gave no result"))
    .catch((error: unknown) => ({
      ok: false as const,
      status: "failed",
      code: "controller_failed",
      message: String(error),
      possible_start: true,
    }));
  if (begun.ok) {
    const { session } = begun;
    return {
      ok: true,
      value: {
        prepared,
        goal,
        assignment,
        token,
        controller,
        session,
        reservationId: null,
        preparedFile: file,
      },
    };
  }
  // A worker that may have started keeps its claims.
  const finish = { status: begun.possible_start ? "unknown" : "failed", reason: begun.message };
  await call("collab.settle", ".", { preparedFile: file, finish });
  return { nextAction: null, diagnostics: [], ...begun } as Failure;
}

/** Reads only stored files, so it cannot say who is alive. */
export function inspectPreparedHistory(preparedFile: string) {
  return callSync("collab.query", ".", { preparedFile });
}

/** Gives up an attempt's claims. Call it only once the worker is known to have stopped. */
export function releasePrepared(preparedFile: string) {
  return call("collab.release", ".", { preparedFile });
}
