// What the README and the manual tell a reader to run or to open.
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { packageRoot, sandbox } from "./support/sandbox.mjs";

const read = (path) => readFileSync(join(packageRoot, path), "utf8");
const blocks = (language) =>
  [...read("README.md").matchAll(new RegExp(`\`\`\`${language}\n([^\`]+)\n\`\`\``, "g"))].map(
    ([, body]) => body.split("\n"),
  );
const [fromClone, [pack, init], tour] = blocks("sh");

test("the demo prints the handoff that the README shows", (t) => {
  const printed = sandbox(t)
    .must(process.execPath, [join(packageRoot, "scripts/demo.mjs")])
    .split("\n");
  for (const line of blocks("console")[0].filter((text) => text !== "…"))
    assert.ok(printed.includes(line), line);
});

test("the two commands for a fresh clone are the ones that CI runs", () => {
  assert.equal(fromClone.length, 2);
  for (const line of fromClone)
    assert.ok(read(".ci/run").split("\n").includes(line.replace(/ +#.*/, "")), line);
});

test("the commands for a project of one's own work as they are written", (t) => {
  const top = sandbox(t).with({
    npm_config_offline: "true",
    npm_config_yes: "true",
    npm_config_update_notifier: "false",
  });
  const clone = top.at("pappra").write({ ".keep": "" });
  const project = top.repo("your-project", {
    "auth.js": "function login() {}\nfunction start() { login(); }\n",
    "docs/deploy.md": "# Deploying\n\nWe deploy from main.\n",
  });
  // The added words pack the build that is under test, and stand in for the wizard's answers.
  clone.must("sh", ["-c", `${pack} "$0" --ignore-scripts && ${init} --yes --apply`, packageRoot]);
  const linked = project.with({ PATH: `${top.env.HOME}/.local/share/pappra/bin:${top.env.PATH}` });
  const printed = tour.map((line) => linked.must("sh", ["-c", line]));
  assert.match(
    printed.join(""),
    /Workspace your-project[^]*auth\.js:2[^]*deploy\.md:1[^]*No questions/,
  );
});

test("every link in the manual leads somewhere, and the README lists every page", () => {
  const pages = readdirSync(join(packageRoot, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`);
  const anchors = (path) =>
    [...read(path).matchAll(/^#+ (.+)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  for (const page of ["README.md", ...pages]) {
    for (const [link, path, anchor] of read(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)) {
      const target = path ? join(dirname(page), path) : page;
      assert.ok(
        existsSync(join(packageRoot, target)) && (!anchor || anchors(target).includes(anchor)),
        `${page}: ${link}`,
      );
    }
    assert.ok(page === "README.md" || read("README.md").includes(`(${page})`), page);
  }
});
