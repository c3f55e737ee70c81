// A stand-in for `pi --mode rpc`, for chats that need no real host.
import { chmodSync } from "node:fs";

// It repeats what the person said last, and says with which model. To "hang" it never finishes.
const PROGRAM = String.raw`#!/usr/bin/env node
const { readFileSync } = require("node:fs");
const { defaultModel } = JSON.parse(readFileSync(process.env.HOME + "/pi.json"));
const given = process.argv.indexOf("--model");
const model = given < 0 ? defaultModel : process.argv[given + 1];
const described = (name) => ({ provider: name.split("/")[0], id: name.split("/")[1] });
const say = (line) => console.log(JSON.stringify(line));
const reply = (command, data) => say({ type: "response", command, success: true, data });
function end(message) {
  say({ type: "message_end", message: { role: "assistant", ...message } });
  say({ type: "agent_settled" });
}
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { type, message } = JSON.parse(line);
  if (type === "get_state") reply(type, { model: described(model) });
  if (type === "get_available_models")
    reply(type, { models: ["acme/small", "acme/large", "acme/broken"].map(described) });
  if (type === "abort") end({ stopReason: "aborted" });
  if (type !== "prompt") return;
  const errorMessage = '429 {"type":"error","error":{"type":"rate_limit","message":"Out of credit"}}';
  if (model === "acme/broken") return end({ stopReason: "error", errorMessage });
  const { person } = JSON.parse(message.split("\n").at(-1));
  const text = model + " heard: " + person;
  say({ type: "message_update", assistantMessageEvent: { type: "text_delta", delta: text } });
  if (person !== "hang") end({ stopReason: "stop", content: [{ type: "text", text }] });
});
`;

/** Puts it on a sandbox's PATH, or changes its default: `acme/small`, `acme/large` or `acme/broken`. */
export function scriptPi(place, defaultModel = "acme/small") {
  const program = `${place.env.PATH}/pi`;
  place.write({ [program]: PROGRAM, [`${place.env.HOME}/pi.json`]: { defaultModel } });
  chmodSync(program, 0o755);
  return place;
}
