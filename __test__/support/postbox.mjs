// Agents, drafts and images for tests of the postbox.
import assert from "node:assert/strict";
import { crc32, deflateSync } from "node:zlib";

import { call } from "../../dist/call.js";
import { PostboxService } from "../../dist/postbox.js";

export const DRAFT = {
  question: "Which database?",
  ambiguity: "Either would do",
  options: [
    { value: "pg", label: "Postgres", recommended: true },
    { value: "lite", label: "SQLite", impact: "One writer" },
  ],
};

/** A Pi session in a place; without `session`, a person there. */
export function agent(place, session) {
  return new PostboxService(place.dir, { env: place.env, ...(session && { host: "pi", session }) });
}

export async function ok(outcome) {
  const result = await outcome;
  assert.equal(result.ok, true, JSON.stringify(result));
  return result;
}

export async function ask(asker, fields = {}) {
  return (await ok(asker.ask({ ...DRAFT, ...fields }))).questionId;
}

/** Changes a question as it now is. */
export async function change(asker, questionId, action, fields = {}) {
  const [{ revision, ownerRevision }] = (
    await ok(asker.getQuestions({ questionIds: [questionId] }))
  ).questions;
  const expected = { expectedRevision: revision, expectedOwnerRevision: ownerRevision };
  return asker.writeQuestion({ action, questionId, ...expected, ...fields });
}

/** Reports a host's event, and gives what the agent is told. */
export async function hook(place, session, name, fields, host = "claude") {
  const payload = { hook_event_name: name, session_id: session, cwd: place.dir, ...fields };
  return (
    (await ok(call("hook.run", place.dir, { host, payload }, { env: place.env }))).context ?? ""
  );
}

/** A grey PNG. `chunks` go between its header and its pixels. */
export function png(width, height, chunks = {}, rows = height) {
  const chunk = ([type, data]) => {
    const body = Buffer.concat([Buffer.from(type), Buffer.from(data)]);
    return Buffer.concat([int(body.length - 4), body, int(crc32(body))]);
  };
  const IHDR = Buffer.concat([int(width), int(height), Buffer.from([8, 0, 0, 0, 0])]);
  const IDAT = deflateSync(Buffer.alloc((width + 1) * rows));
  const parts = Object.entries({ IHDR, ...chunks, IDAT, IEND: "" }).map(chunk);
  return Buffer.concat([Buffer.from("\x89PNG\r\n\x1a\n", "latin1"), ...parts]);
}

export function int(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}
