/** Ends an attempt, and reports it. */
import { call, callSync } from "../call.js";
import type { ClockOptions, Result, Started } from "../collaboration.js";
import type { AttemptFinish, AttemptReport } from "../generated/responses.js";
import type { ControllerSession } from "./controllers.js";

const results = new WeakMap<object, Promise<object>>();

/** Waits for the worker, and saves its result as evidence. Every call gives the same result. */
export async function finishStarted({
  session,
  preparedFile,
}: Started): Promise<Result<AttemptFinish>> {
  return call("collab.settle", ".", {
    preparedFile,
    finish: { ...(await collectFinish(session)) },
  });
}

/** Waits for the session and disposes of it, once. */
export function collectFinish(session: ControllerSession): Promise<object> {
  const collect = async () => {
    const finish = await attempt(
      () => session.finish(),
      (reason) => ({ status: "unknown" as const, reason }),
    );
    await attempt(
      () => session.dispose?.(),
      () => {},
    );
    return finish;
  };
  const result = results.get(session) ?? collect();
  results.set(session, result);
  return result;
}

/** Accepted only if it is how the attempt was seen to finish. Sending it again is a duplicate. */
export function submitResultReport(
  { preparedFile }: Started,
  finish: AttemptFinish,
  _options?: ClockOptions,
): AttemptReport {
  const sent = callSync("collab.report", ".", { preparedFile, finish: { ...finish } });
  return sent.ok
    ? sent.value
    : { ok: false, messageId: "", duplicate: false, classification: null, detail: sent.message };
}

/** A controller is someone else's code, and may throw. */
export async function attempt<Value, Fallback>(
  step: () => Value,
  otherwise: (reason: string) => Fallback,
): Promise<Awaited<Value> | Fallback> {
  try {
    return await step();
  } catch (error) {
    return otherwise(String(error));
  }
}
