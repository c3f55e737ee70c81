// Uncommitted work of every kind, and a way to compare two checkouts.
import { createHash } from "node:crypto";
import * as fs from "node:fs";

export const TOKEN = `ghp_${"a1B2".repeat(9)}`;

export const COMMITTED = {
  ".gitignore": "*.log\n",
  "edited.js": "1\n",
  "staged.js": "1\n",
  "both.js": "1\n",
  "deleted/last.js": "1\n",
  "untracked-now.js": "1\n",
  "old name.js": "moved\n",
  "run.sh": "run\n",
  "logo.bin": Buffer.from([0, 1]),
  "becomes-dir": "file\n",
  "becomes-file/inner.js": "inner\n",
  "becomes-link": "file\n",
  "other.js": "1\n",
};

export function makeWork(app) {
  for (const path of ["deleted", "becomes-dir", "becomes-file", "becomes-link"]) app.remove(path);
  app.write({ "staged.js": "2\n", "both.js": "2\n", "added.js": "added\n" });
  app.git("add", "staged.js", "both.js", "added.js");
  app.git("mv", "old name.js", "né w.js");
  app.git("rm", "-q", "--cached", "untracked-now.js");
  app.write({
    "edited.js": "no final newline",
    "both.js": "3\n",
    "logo.bin": Buffer.from([0, 255, 13, 10, 0]),
    "new/deep/mixed.txt": "a\r\nb\nc\r",
    '-odd "name"\n.txt': "odd\n",
    empty: "",
    "becomes-dir/inner.js": "inner\n",
    "becomes-file": "file\n",
  });
  fs.chmodSync(app.path("run.sh"), 0o755);
  fs.symlinkSync("edited.js", app.path("becomes-link"));
  fs.symlinkSync("../nowhere", app.path("dangling"));
  return app;
}

export function discardWork(app) {
  app.git("reset", "-q", "--hard");
  app.git("clean", "-qfd");
  return app;
}

/** The index, and each file's kind and bytes. */
export function stateOf(place) {
  const files = {};
  const visit = (dir) => {
    for (const name of fs.readdirSync(place.path(dir))) {
      const [path, full] = [`${dir}/${name}`, place.path(`${dir}/${name}`)];
      if (name === ".git" || name === ".pappra") continue;
      const stat = fs.lstatSync(full);
      if (stat.isDirectory()) visit(path);
      else if (stat.isSymbolicLink()) files[path] = `link to ${fs.readlinkSync(full)}`;
      else files[path] = `${stat.mode & 0o100} ${sha256(fs.readFileSync(full))}`;
    }
  };
  visit(".");
  return { files, index: place.git("ls-files", "--stage") };
}

export const sha256 = (content) => createHash("sha256").update(content).digest("hex");

export const everyObject = (place) => place.git("cat-file", "--batch-all-objects", "--batch");

/** `git submodule` is a script that needs more tools than a sandbox has. */
export const submodule = (place, ...args) =>
  place
    .with({ PATH: process.env.PATH, GIT_ALLOW_PROTOCOL: "file" })
    .git("submodule", "-q", ...args);

/** A bare remote that has `app`'s branch, and a clone of it. */
export function share(app, name = "app", ...initFlags) {
  const remote = app.at("..").repo(`${name}.git`, undefined, "--bare", ...initFlags);
  app.git("remote", "add", "origin", remote.dir);
  app.git("push", "-q", "-u", "origin", "main");
  return { remote, clone: cloneOf(remote, `${name}-clone`) };
}

export function cloneOf(remote, name) {
  remote.at("..").git("clone", "-q", "--no-local", remote.dir, name);
  return remote.at(`../${name}`);
}

/** A seeded generator of whole numbers below a bound. */
export function seeded(seed) {
  let count = 0;
  return (bound) => Number.parseInt(sha256(`${seed} ${count++}`).slice(0, 8), 16) % bound;
}
