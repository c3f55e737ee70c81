// Corpora and tools, downloaded on first use and kept between runs.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { packageRoot } from "../support/sandbox.mjs";

export const cacheDir = join(packageRoot, ".cache");

/** Each unpacks a package in `dir`, and names the directory that holds it. */
const FETCHERS = {
  npm(dir, name, version) {
    must(dir, "npm", "pack", "--silent", `${name}@${version}`);
    must(dir, "tar", "xzf", `${name.replace("@", "").replace("/", "-")}-${version}.tgz`);
    return "package";
  },
  pypi(dir, name, version) {
    const flags = ["-q", "--no-deps", "--no-binary", name];
    must(dir, "python3", "-m", "pip", "download", ...flags, `${name}==${version}`);
    must(dir, "tar", "xzf", `${name}-${version}.tar.gz`, "--no-same-owner");
    return `${name}-${version}`;
  },
  crates(dir, name, version) {
    mkdirSync(join(dir, "src"));
    writeFileSync(join(dir, "src/lib.rs"), "");
    writeFileSync(
      join(dir, "Cargo.toml"),
      `[workspace]\n[package]\nname = "fetch"\nedition = "2021"\n[dependencies]\n${name} = "=${version}"\n`,
    );
    must(dir, "cargo", "vendor", "--quiet");
    return `vendor/${name}`;
  },
};

export function must(cwd, program, ...args) {
  assert.equal(
    spawnSync(program, args, { cwd, stdio: ["ignore", "ignore", "inherit"] }).status,
    0,
    `${program} ${args.join(" ")} failed`,
  );
}

/** A directory of the cache. `fill` makes it in a scratch directory, and may name a part of that to keep. */
export function cached(name, fill) {
  const dir = join(cacheDir, name);
  if (!existsSync(dir)) {
    const staging = `${dir}.staging`;
    rmSync(staging, { recursive: true, force: true });
    mkdirSync(staging, { recursive: true });
    renameSync(join(staging, fill(staging) ?? "."), dir);
    rmSync(staging, { recursive: true, force: true });
  }
  return dir;
}

/** The directory with a release's source. */
export function packageSource(registry, name, version) {
  return cached(`${name.replace("/", "-")}-${version}`, (dir) =>
    FETCHERS[registry](dir, name, version),
  );
}

/** The `node_modules` in which a package is installed. */
export function npmInstall(name, version) {
  const dir = cached(`${name.replace("/", "-")}-${version}-installed`, (staging) => {
    writeFileSync(join(staging, "package.json"), "{}");
    must(
      staging,
      "npm",
      "install",
      "--no-audit",
      "--no-fund",
      "--ignore-scripts",
      `${name}@${version}`,
    );
  });
  return join(dir, "node_modules");
}
