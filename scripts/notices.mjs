// Prints THIRD-PARTY-NOTICES.md: all that the lock files put into the addon of any platform.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";

import { fail, root, run } from "./run.mjs";

/** C sources that a crate builds, and where their terms are. */
const VENDORED = {
  "libgit2-sys": ["libgit2/COPYING"],
  "libz-sys": ["src/zlib/LICENSE"],
  "tree-sitter": ["src/unicode/LICENSE"],
};
const LICENCE_FILE = /^(licen[cs]e|copying|copyright|notice|unlicense)/i;

const read = (path) => readFileSync(path, "utf8");
const cargo = (...args) =>
  run("cargo", [...args, "--locked", "--quiet"], {
    stdio: ["ignore", "pipe", 2],
    encoding: "utf8",
    maxBuffer: Infinity,
  });

function crates() {
  const targets = JSON.parse(read(join(root, "package.json"))).napi.targets;
  const linked = cargo(
    ..."tree --package pappra-addon --edges normal,no-proc-macro --prefix none".split(" "),
    ...targets.map((target) => `--target=${target}`),
  );
  const names = new Set(linked.split("\n").map((line) => line.split(" ", 2).join(" ")));
  const filters = targets.map((target) => `--filter-platform=${target}`);
  return JSON.parse(cargo("metadata", "--format-version=1", ...filters))
    .packages.filter(({ name, version, source }) => source && names.has(`${name} v${version}`))
    .map((crate) => ({ ...crate, dir: dirname(crate.manifest_path) }));
}

/** What the web inbox imports, and what that depends on. */
function bundled() {
  const sources = join(root, "js/inbox");
  const files = readdirSync(sources, { recursive: true }).filter((path) => /\.tsx?$/.test(path));
  const pattern = /(?:from |import\()"(@[\w-]+\/[\w-]+|[a-z][\w-]*)["/]/g;
  const imports = files.flatMap((path) => [...read(join(sources, path)).matchAll(pattern)]);
  const names = new Set(imports.map((match) => match[1]));
  const { packages } = JSON.parse(read(join(root, "package-lock.json")));
  for (const name of names)
    for (const needed of Object.keys(packages[`node_modules/${name}`].dependencies ?? {}))
      names.add(needed);
  return [...names].toSorted().map((name) => ({
    name,
    ...packages[`node_modules/${name}`],
    dir: join(root, "node_modules", name),
    repository: JSON.parse(read(join(root, "node_modules", name, "package.json"))).repository?.url,
  }));
}

function licencesOf({ name, license, dir }) {
  let files = readdirSync(dir)
    .toSorted()
    .filter((file) => LICENCE_FILE.test(file) && statSync(join(dir, file)).isFile());
  // Where there is a choice, we take the MIT licence.
  if (!/ AND /.test(license) && /\bMIT\b/.test(license) && files.some((file) => /mit/i.test(file)))
    files = files.filter((file) => !/apache|zlib|unlicense|0bsd/i.test(file));
  const paths = [...files, ...(VENDORED[name] ?? [])].map((file) => join(dir, file));
  return paths.map((path) =>
    (existsSync(path) ? read(path) : fail(`${path} is gone`)).replaceAll("\r", "").trim(),
  );
}

const texts = new Map();
const rows = [...crates(), ...bundled()].map((part) => {
  if (!part.license) fail(`${part.name} states no licence`);
  const numbers = licencesOf(part).map((text) => {
    const key = text.replace(/\s+/g, " ");
    if (!texts.has(key)) texts.set(key, { number: texts.size + 1, text });
    return texts.get(key).number;
  });
  const links = numbers.map((number) => `[${number}](#text-${number})`).join(" ");
  return `| ${part.name} ${part.version} | ${part.license} | ${links || (part.repository ?? "")} |`;
});

console.log(`# Third-party notices

Generated from the lock files by \`scripts/notices.mjs\`. Pappra's addon holds the Rust standard library (MIT) and the parts below.
Where a part's package carries no licence text, its repository is named; the MIT terms in \`LICENSE\` then apply, with
that part's authors as the holders of its copyright.

\`libgit2-sys\` builds libgit2 (GPL-2.0 with a linking exception), \`libz-sys\` zlib, and \`libsqlite3-sys\` SQLite (public domain).
The source of each part is in its package of that version, on crates.io or npm.

| Part | Licence | Text |
|---|---|---|
${rows.join("\n")}`);
const FENCE = "`````";
for (const { number, text } of texts.values())
  console.log(`\n## Text ${number}\n\n${FENCE}\n${text}\n${FENCE}`);
