// The only extension of the Pi that runs a Question Chat: it gives the chat's tools, and nothing else.
import { Bridge } from "../bridge.js";
import type { PiApi } from "../pi.js";

export default function chat(pi: PiApi): void {
  const bridge = new Bridge("pi", {});
  const session = { id: "chat", cwd: process.cwd() };
  for (const { name, description, inputSchema: parameters } of bridge.tools(session.cwd)) {
    const execute = async (_id: string, input: unknown, signal: AbortSignal | undefined) => ({
      content: [{ type: "text", text: await bridge.call(session, name, input, signal) }],
      details: {},
    });
    pi.registerTool({ name, label: name, description, parameters, execute } as never);
  }
}
