// What Claude Code and Codex run for a hook. CommonJS, because Node starts that sooner.
import { load } from "../addon.cjs";

try {
  const { addon, location } = load();
  addon.runHook(process.argv.slice(2), location.root, location.addon, location.node);
} finally {
  // Whatever went wrong, the host carries on. `pappra doctor` tells why.
  process.exit(0);
}
