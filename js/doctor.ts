import { call } from "./call.js";

export type { Check, DoctorReport } from "./generated/responses.js";

export interface DoctorOptions {
  root?: string;
  dataDir?: string;
  homeDir?: string;
  pathEnv?: string;
  /** The time to put on the report. */
  now?: Date | string | number | (() => Date | string | number);
}

/** Checks the workspace, the runtime and the hosts. It writes nothing and runs nothing. */
export async function runDoctor({
  root = process.cwd(),
  dataDir,
  homeDir,
  pathEnv,
  now,
}: DoctorOptions = {}) {
  const env = { ...process.env };
  if (dataDir !== undefined) env.PAPPRA_DATA_HOME = dataDir;
  if (homeDir !== undefined) env.HOME = env.USERPROFILE = homeDir;
  if (pathEnv !== undefined) env.PATH = pathEnv;
  const time = typeof now === "function" ? now() : now;
  return call(
    "doctor",
    root,
    { now: time === undefined ? null : new Date(time).toJSON() },
    { env },
  );
}
