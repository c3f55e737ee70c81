/** `collab run` for a session that JavaScript holds. The addon's driver decides each step, and this carries it out. */
import { call } from "../call.js";
import type { ClockOptions, Result, Started } from "../collaboration.js";
import type { DriveInput, WorkerReply } from "../generated/requests.js";
import type { AttemptReport, RunStep, WorkerCall } from "../generated/responses.js";
import { attempt, collectFinish, finishStarted } from "./finish.js";

export interface CollaborationEvent {
  schema: "pappra/collaboration-event/1";
  sequence: number;
  request_id: string | null;
  kind: string;
  at: string;
  status: string;
  detail: string | null;
  data: unknown;
}

/** A command is an object or its JSON text. If they end before a `finish` is accepted, the worker is cancelled. */
export async function driveRun(
  started: Started,
  commands: AsyncIterable<unknown> | Iterable<unknown>,
  emit: (event: CollaborationEvent) => unknown,
  { clock }: ClockOptions = {},
): Promise<Result<AttemptReport>> {
  const { preparedFile } = started;

  /** Gives the run's result once it has one. */
  async function advance(input: DriveInput): Promise<Result<AttemptReport> | undefined> {
    const result = await call("collab.drive", ".", { preparedFile, input, clock });
    if (!result.ok) return result;
    const next: RunStep = result.value;
    if (next.step === "ask") {
      const reply = await ask(started, next.call);
      return reply.ok ? advance({ kind: "reply", reply: reply.value }) : reply;
    }
    await emit(next.event);
    return next.step === "end" ? { ok: true, value: next.report } : undefined;
  }

  async function serve(): Promise<Result<AttemptReport> | undefined> {
    const failure = await advance({ kind: "start" });
    if (failure) return failure;
    for await (const command of commands) {
      const line = typeof command === "string" ? command : JSON.stringify(command ?? null);
      const result = await advance({ kind: "command", line });
      if (result) return result;
    }
    return undefined;
  }

  let result: Result<AttemptReport> | undefined;
  try {
    result = await serve();
  } finally {
    if (!result?.ok) {
      const closed = await advance({ kind: "close" });
      result ??= closed;
      // Even if the attempt can no longer be opened, the session is ended.
      await collectFinish(started.session);
    }
  }
  // Closing always ends in a failure, so there is a result.
  return result as Result<AttemptReport>;
}

async function ask(started: Started, request: WorkerCall): Promise<Result<WorkerReply>> {
  const { session } = started;
  switch (request.method) {
    case "query": {
      const {
        status = "unknown",
        detail,
        data = null,
      } = await attempt(
        async () => ({ ...(await session.query()) }),
        (detail) => ({ status: "unknown", detail, data: null }),
      );
      return { ok: true, value: { method: "query", status, detail, data } };
    }
    case "steer": {
      const sent = await attempt(
        () => session.steer?.(request.text),
        () => false,
      );
      return { ok: true, value: { method: "steer", sent: Boolean(sent) } };
    }
    case "cancel": {
      const native = await attempt(
        () => session.cancel(),
        () => null,
      );
      return { ok: true, value: { method: "cancel", native: native ?? null } };
    }
    case "finish":
    case "stop": {
      const finished = await finishStarted(started);
      return finished.ok
        ? { ok: true, value: { method: "finish", finish: finished.value } }
        : finished;
    }
  }
}
