/** `collab run`'s commands and events, for a session that JavaScript holds. */
import { randomUUID } from "node:crypto";

import { call } from "../call.js";
import type { ClockOptions, Result, Started } from "../collaboration.js";
import type { AttemptReport } from "../generated/responses.js";
import { attempt, finishStarted, submitResultReport } from "./finish.js";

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

interface Command {
  action: "query" | "steer" | "cancel" | "finish";
  request_id: string;
  text?: string;
  status?: string;
}

const STATUSES = ["completed", "failed", "cancelled", "needs_input", "unknown"];
const DETAIL_CHARS = 4096;
const DATA_BYTES = 8192;

type Reply = [kind: string, status: string, detail?: string | null, data?: unknown];

/** A command is an object or its JSON text. If they end before a `finish` is accepted, the worker is cancelled. */
export async function driveRun(
  started: Started,
  commands: AsyncIterable<unknown> | Iterable<unknown>,
  emit: (event: CollaborationEvent) => unknown,
  { clock }: ClockOptions = {},
): Promise<Result<AttemptReport>> {
  let sequence = 0;
  const tell = (request_id: string | null, [kind, status, detail = null, data = null]: Reply) => {
    const at = new Date(clock ?? Date.now()).toISOString();
    return emit({
      schema: "pappra/collaboration-event/1",
      sequence: ++sequence,
      request_id,
      kind,
      at,
      status,
      detail: detail?.slice(0, DETAIL_CHARS) ?? null,
      data,
    });
  };
  const seen = new Set<string>();
  try {
    await tell(null, ["started", "started"]);
    for await (const given of commands) {
      const command = await attempt(
        () => parse(given),
        (reason) => reason,
      );
      if (typeof command === "string") await tell(null, ["refused", "invalid", command]);
      else if (seen.has(command.request_id))
        await tell(command.request_id, ["refused", "duplicate_request"]);
      else {
        seen.add(command.request_id);
        const [reply, report] = await serve(started, command);
        await tell(command.request_id, reply);
        if (report) return report;
      }
    }
  } finally {
    // Storing the request fails, and the worker is left alone, if the attempt has finished.
    await cancel(started, randomUUID());
    await finishStarted(started);
  }
  const message = "the commands ended before a `finish` was accepted";
  return {
    ok: false,
    status: "failed",
    code: "run_closed",
    message,
    nextAction: "see how it ended with inspectPreparedHistory",
    diagnostics: [],
  };
}

function parse(given: unknown): Command {
  const command = (typeof given === "string" ? JSON.parse(given) : given) as Command & {
    schema: string;
  };
  const hasItsField = {
    query: true,
    cancel: true,
    steer: typeof command.text === "string",
    finish: STATUSES.includes(command.status ?? ""),
  };
  const hasId = typeof command.request_id === "string" && /^.{1,128}$/su.test(command.request_id);
  if (command.schema !== "pappra/collaboration-command/1")
    throw new Error("`schema` must be pappra/collaboration-command/1");
  if (!hasId) throw new Error("`request_id` must have 1 to 128 characters");
  if (hasItsField[command.action] !== true)
    throw new Error(
      "`action` must be query, cancel, steer with `text`, or finish with a known `status`",
    );
  return command;
}

async function serve(started: Started, command: Command): Promise<[Reply, Result<AttemptReport>?]> {
  const { session } = started;
  switch (command.action) {
    case "query": {
      const {
        status = "unknown",
        detail,
        data,
      } = await attempt(
        async () => ({ ...(await session.query()) }),
        (detail) => ({ status: "unknown", detail, data: null }),
      );
      const fits = Buffer.byteLength(JSON.stringify(data ?? null)) <= DATA_BYTES;
      return [
        fits
          ? ["query", status, detail, data]
          : ["query", status, "its data was too long to pass on"],
      ];
    }
    case "steer": {
      const isSent = await attempt(
        () => session.steer?.(command.text ?? ""),
        () => false,
      );
      return [
        isSent
          ? ["steer", "steer-sent"]
          : ["refused", "conflict", "the run is over, or cannot be steered"],
      ];
    }
    case "cancel":
      return [await cancel(started, command.request_id)];
    case "finish": {
      const finished = await finishStarted(started);
      if (!finished.ok) return [["finished", "failed", finished.message], finished];
      const { status, outcome, reason } = finished.value;
      if (status !== command.status)
        return [["refused", "conflict", `the real result is ${status}`, { status, outcome }]];
      const report = submitResultReport(started, finished.value);
      return [
        ["finished", report.ok ? "finished" : "failed", reason, { status, outcome, report }],
        { ok: true, value: report },
      ];
    }
  }
}

/** The worker hears of it only once the request is stored. */
async function cancel({ session, preparedFile }: Started, requestId: string): Promise<Reply> {
  const stored = await call("collab.cancel", ".", { preparedFile, requestId });
  if (!stored.ok)
    return ["cancel", "cancel-intent-failed", stored.message, { intent: null, native: null }];
  return [
    "cancel",
    "cancel-requested",
    null,
    {
      intent: "stored",
      native: await attempt(
        () => session.cancel(),
        () => null,
      ),
    },
  ];
}
