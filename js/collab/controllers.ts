/** What starts a worker: a real host through the addon, the fixture, or your own. */
import { join } from "node:path";

import { call, callSync, type CallOptions, type Failure } from "../call.js";
import type { ControllerId } from "../generated/requests.js";
import type {
  AttemptFinish,
  AttemptOutcome,
  CollaborationNamespace,
  CollaborationPreparation,
  LaunchToken,
} from "../generated/responses.js";

type Soon<Value> = Value | Promise<Value>;

export interface StartRequest extends CollaborationPreparation {
  capabilitiesFile: string;
  prompt: string;
  promptFile: string;
  taskRoot: string;
  evidenceDir: string;
  namespace: CollaborationNamespace;
}

export interface SessionFinish extends Partial<Omit<AttemptFinish, "outputs" | "nativeRef">> {
  status: AttemptOutcome;
  outputs?: unknown[];
  nativeRef?: unknown;
}

export interface ControllerSession {
  query(): Soon<{ status: string; detail?: string | null; data?: unknown }>;
  cancel(): Soon<{ acknowledged: boolean; terminal_observed: boolean; stop_evidence: unknown }>;
  /** Whether there was still a run to send it to. */
  steer?(text: string): Soon<boolean>;
  /** Resolves when the work is over. Any status but `unknown` says that the worker has stopped. */
  finish(): Soon<SessionFinish>;
  dispose?(): unknown;
}

export type StartResult =
  | { ok: true; session: ControllerSession }
  | {
      ok: false;
      status: string;
      code: string;
      message: string;
      nextAction?: string | null;
      possible_start?: boolean;
    };

export interface Controller {
  id: string;
  start(token: LaunchToken, request: StartRequest): Soon<StartResult>;
}

/** Runs a real host headless. */
export class HostController implements Controller {
  readonly id: ControllerId;
  readonly #options: CallOptions;

  constructor(id: ControllerId, options: Pick<CallOptions, "env"> = {}) {
    this.id = id;
    this.#options = options;
  }

  async start(token: LaunchToken, { prepared }: StartRequest): Promise<StartResult> {
    const which = { preparedFile: join(prepared.prepared_dir, "prepared.json") };
    const started = await call(
      "collab.worker.start",
      ".",
      { ...which, controller: this.id, token },
      this.#options,
    );
    if (!started.ok) return started;
    const dispose = () => callSync("collab.worker.dispose", ".", which);
    process.once("exit", dispose);
    const isTrue = (result: { ok: true; value: boolean } | Failure) => result.ok && result.value;
    const session: ControllerSession = {
      query: async () => ({
        status: isTrue(await call("collab.worker.isLive", ".", which)) ? "live" : "disposed",
      }),
      steer: async (text) => isTrue(await call("collab.worker.steer", ".", { ...which, text })),
      cancel: async () => ({
        acknowledged: isTrue(await call("collab.worker.cancel", ".", which)),
        terminal_observed: false,
        stop_evidence: null,
      }),
      async finish() {
        const finished = await call("collab.worker.finish", ".", which);
        return finished.ok ? finished.value : { status: "unknown", reason: finished.message };
      },
      dispose() {
        process.off("exit", dispose);
        return call("collab.worker.dispose", ".", which);
      },
    };
    return { ok: true, session };
  }
}

export class PiRpcController extends HostController {
  constructor(options: Pick<CallOptions, "env"> = {}) {
    super("pi-rpc", options);
  }
}

export interface FixtureOptions {
  status?: Exclude<AttemptOutcome, "unknown">;
  outputs?: unknown[];
  sessionId?: string;
}

/** Launches nothing, and finishes as it is told to. For tests. */
export class FixtureController implements Controller {
  readonly id = "fixture";
  readonly #finish: FixtureOptions;

  constructor(options: FixtureOptions = {}) {
    this.#finish = options;
  }

  start(): StartResult {
    const { status = "completed", outputs = [], sessionId } = this.#finish;
    const session: ControllerSession = {
      query: () => ({ status: "disposed" }),
      cancel: () => ({ acknowledged: false, terminal_observed: true, stop_evidence: null }),
      finish: () => ({ status, outputs, sessionId, nativeRef: "fixture" }),
    };
    return { ok: true, session };
  }
}
