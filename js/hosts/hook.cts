// What a host runs for a command hook. CommonJS, because Node starts that sooner.
import { dirname } from "node:path";

import { load } from "../addon.cjs";

try {
  const { addon, location } = load(dirname(dirname(__dirname)));
  addon.runHook(process.argv.slice(2), location.root, location.addon, location.node);
} catch (error) {
  // The launcher keeps this in `launcher.log`.
  if (process.env["PAPPRA_LOG"]) console.error(`nothing to say: ${String(error)}`);
} finally {
  // Whatever went wrong, the host carries on. `pappra doctor` tells why.
  // Nothing listens for the exit, so Node's quicker, undocumented way is taken where it exists.
  (process as { reallyExit?: (code: number) => void }).reallyExit?.(0);
  process.exit(0);
}
