// Bundles the web inbox into crates/server/bundle/, from where the addon embeds it.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";

import { buildSync } from "esbuild";

import { root } from "./run.mjs";

const source = join(root, "js/inbox");
const out = join(root, "crates/server/bundle");

const { outputFiles } = buildSync({
  absWorkingDir: root,
  entryPoints: [
    { in: join(source, "main.tsx"), out: "app" },
    { in: join(source, "styles/index.css"), out: "app" },
    { in: join(source, "worker/worker.ts"), out: "worker" },
  ],
  outdir: out,
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome111", "firefox121", "safari16.4"],
  write: false,
});

const files = new Map(outputFiles.map(({ path, contents }) => [basename(path), contents]));
for (const name of readdirSync(join(source, "static")))
  files.set(name, readFileSync(join(source, "static", name)));

mkdirSync(out, { recursive: true });
for (const name of readdirSync(out)) if (!files.has(name)) rmSync(join(out, name));
// A file that is touched makes Cargo build the server again.
for (const [name, bytes] of files) {
  const path = join(out, name);
  if (!existsSync(path) || !readFileSync(path).equals(bytes)) writeFileSync(path, bytes);
}
