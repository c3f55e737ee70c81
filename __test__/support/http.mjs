// A stand-in server on loopback.
import { once } from "node:events";
import { createServer } from "node:http";

/**
 * Calls `handle` with each whole request, whose bytes are in `body`.
 * A request is dropped if its client goes away first, as a killed process does.
 */
export async function listen(handle) {
  const server = createServer((request, response) => {
    const chunks = [];
    request.on("data", (chunk) => chunks.push(chunk));
    request.on("end", () =>
      handle(Object.assign(request, { body: Buffer.concat(chunks) }), response),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  return { server, close, url: `http://127.0.0.1:${server.address().port}` };
}
