// One pass over each native part. Unlike the other tests, it is written for every platform.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { CodeIntelligenceService } from "../dist/code.js";
import { CheckpointService } from "../dist/continuity.js";
import { initWorkspace } from "../dist/init.js";
import { KnowledgeService } from "../dist/knowledge.js";
import { PostboxService } from "../dist/postbox.js";

async function ok(call) {
  const result = await call;
  assert.ok(result.ok, JSON.stringify(result));
  return result;
}

test(`the addon works on ${process.platform}-${process.arch}`, async (t) => {
  const top = fs.realpathSync.native(fs.mkdtempSync(join(tmpdir(), "pappra-")));
  t.after(() => fs.rmSync(top, { recursive: true, force: true, maxRetries: 5 }));
  const [app, clone] = [join(top, "app"), join(top, "clone")];
  const { PATH, PATHEXT, SystemRoot } = process.env;
  const env = {
    PATH,
    PATHEXT,
    SystemRoot,
    HOME: top,
    USERPROFILE: top,
    PAPPRA_DATA_HOME: join(top, "data"),
    GIT_CONFIG_NOSYSTEM: "1",
  };
  const git = (cwd, words) => execFileSync("git", words.split(" "), { cwd, env });
  const write = (path, text) => fs.writeFileSync(join(app, path), text);

  fs.writeFileSync(join(top, ".gitconfig"), "[user]\nname = Test\nemail = test@example.test\n");
  fs.mkdirSync(join(app, "docs"), { recursive: true });
  write("a.js", "export function renew() {}\n");
  write("b.go", "package b\n\nfunc Serve() {}\n");
  write("docs/auth.md", "# Sessions\n\nTokens are refreshed hourly.\n");
  git(app, "init -q -b main");
  await ok(initWorkspace(app, { yes: true, apply: true }, { env }));
  for (const words of [
    "add -A",
    "commit -qm Start",
    "clone -q --bare . ../remote",
    "remote add origin ../remote",
  ])
    git(app, words);
  git(top, "clone -q remote clone");

  const code = new CodeIntelligenceService(app, { env });
  for (const [query, path] of Object.entries({ renew: "a.js", Serve: "b.go" }))
    assert.equal((await ok(code.query({ kind: "symbol", query }))).result.items[0].path, path);
  const found = await ok(new KnowledgeService(app, { env }).search({ query: "refresh token" }));
  assert.equal(found.results[0].path, "docs/auth.md");

  const postbox = new PostboxService(app, { env, session: "s" });
  const options = ["a", "b"].map((value) => ({ value, label: value }));
  await ok(postbox.ask({ question: "Which?", ambiguity: "Both work", options }));
  assert.equal((await ok(postbox.listQuestions())).questions.length, 1);

  const [here, there] = [app, clone].map((dir) => new CheckpointService(dir, { env }));
  write("a.js", "export function renew(session) {}\n");
  await ok(here.save({ taskId: "t", objective: "Travel" }));
  await ok(here.push({ apply: true }));
  await ok(there.pull());
  assert.equal((await ok(there.resume())).packet.codeDrift.status, "changed");
  await ok(there.restore({ apply: true }));
  assert.equal((await ok(there.resume())).packet.codeDrift.status, "unchanged");
});
