// An MCP client of `pappra mcp`.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

import { bin } from "./sandbox.mjs";

export const HELLO = {
  protocolVersion: "2025-06-18",
  capabilities: {},
  clientInfo: { name: "test", version: "1" },
};
export const line = (message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;

export async function connect(t, place, ...flags) {
  const child = spawn(process.execPath, [bin, "mcp", ...flags], { cwd: place.dir, env: place.env });
  t.after(() => child.kill());
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value);
  let id = 0;
  const ask = async (method, params) => {
    child.stdin.write(line({ id: ++id, method, params }));
    for (;;) {
      const reply = await next();
      if (reply.id === id) return reply.result;
    }
  };
  await ask("initialize", HELLO);
  child.stdin.write(line({ method: "notifications/initialized" }));
  const call = async (name, input, _meta) => {
    const { content, isError } = await ask("tools/call", { name, arguments: input, _meta });
    return `${isError ? "ERROR " : ""}${content[0].text}`;
  };
  return { child, next, ask, call };
}
