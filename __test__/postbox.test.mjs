// The postbox from a terminal, through MCP and hooks, and joined to tasks.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";

import { connect } from "./support/mcp.mjs";
import { agent, ask, DRAFT, hook, ok } from "./support/postbox.mjs";
import { sandbox, workspace } from "./support/sandbox.mjs";
import { terminal } from "./support/terminal.mjs";

const STORE = ".local/share/pappra/postbox/default";

function askFrom(place, fields = {}, ...flags) {
  const file = `${place.env.HOME}/draft.json`;
  return place
    .write({ [file]: { ...DRAFT, ...fields } })
    .json("postbox", "ask", "--input", file, ...flags);
}

test("a script asks and waits, and a person lists, reads and answers", async (t) => {
  const repo = workspace(t);
  assert.equal(repo.pappra("postbox", "list"), "No questions\n");
  assert.equal(repo.at(repo.env.HOME).exists(STORE), false, "looking creates nothing");
  const { questionId } = askFrom(repo, { question: "# Which \x1b[31mdatabase?\n\n    indented" });
  const waiting = repo.start("postbox", "wait", "--json");
  assert.match(
    repo.pappra("postbox", "list"),
    new RegExp(`^${questionId}  app  just now  Which .*database\\?  pg \\| lite\n`),
  );
  const shown = repo.pappra("postbox", "show", questionId.slice(0, 6));
  assert.match(
    shown,
    /\n {4}indented\n[^]*pg {2}Postgres \(recommended\)\nlite {2}SQLite\n {4}Impact: One writer/,
  );
  assert.ok(
    !repo.with({ CLICOLOR_FORCE: "1" }).pappra("postbox", "show", questionId).includes("\x1b[31m"),
  );
  assert.match(repo.pappra(), /answer 1 waiting question with/);
  assert.deepEqual(
    [
      repo.json("postbox", "wait", questionId, "--timeout", "0").exit,
      repo.json("postbox", "answer").exit,
    ],
    [1, 2],
  );

  assert.match(
    repo.pappra("postbox", "answer", questionId, "lite", "--note", "Small"),
    /answered from the terminal: lite\n {2}Small/,
  );
  const { status, stdout } = await waiting.done;
  assert.deepEqual(
    [status, JSON.parse(stdout)],
    [0, { ok: true, type: "answer", questionId, answer: ["lite"], note: "Small", diagnostics: [] }],
  );

  const second = askFrom(repo, { mode: "multi" }).questionId;
  assert.deepEqual(
    repo.json("postbox", "answer", second, "pg,lite").request.resolution.selectedValues,
    ["pg", "lite"],
  );
  assert.equal(repo.json("postbox", "cancel", second).exit, 1);
  assert.equal(repo.json("postbox", "list", "--status", "answered").total, 2);
});

test("`wait` succeeds only with an answer, and takes only the caller's own request id", (t) => {
  const place = sandbox(t);
  const [a, b] = [place.as("a"), place.as("b")];
  askFrom(a, { requestId: "db" });
  place.pappra("postbox", "answer", "db", "pg");
  assert.equal(b.json("postbox", "wait", "db").code, "question_not_found");
  askFrom(b, { requestId: "db" });
  place.pappra("postbox", "cancel", "db");
  const waits = [
    a.json("postbox", "wait", "db"),
    b.json("postbox", "wait"),
    b.json("postbox", "wait"),
  ];
  assert.deepEqual(
    waits.map((it) => [it.type, it.exit]),
    [
      ["answer", 0],
      ["lifecycle", 1],
      ["no_actionable_questions", 1],
    ],
  );
});

test("the picker answers a question in a terminal", async (t) => {
  const place = sandbox(t);
  const asker = agent(place, "a");
  await ask(asker);
  const second = await ask(asker, { question: "Which cache?" });
  const on = terminal(t, place, "postbox answer");
  await on("Which question?", "Down", "Enter");
  await on("Your answer", "Down", "Enter");
  await on("Note", "Start small", "Enter");
  await on("Answer another?", "n");
  await on("exit 0");
  const { answer, note } = await asker.getAnswer(second);
  assert.deepEqual([answer, note], [["lite"], "Start small"]);
});

test("the picker starts on the recommended option, and asks for words where there are none", async (t) => {
  const place = sandbox(t);
  const asker = agent(place, "a");
  const options = DRAFT.options.toReversed();
  const chosen = await ask(asker, { options });
  const worded = await ask(asker, { question: "Its name?", mode: "text", options: undefined });
  const on = terminal(t, place, "postbox answer");
  await on("Which question?", "Enter");
  await on("Your answer", "Enter");
  await on("Note", "Enter");
  await on("Answer another?", "y");
  await on("Uncertain", "Otter", "Enter");
  await on("exit 0");
  assert.deepEqual((await asker.getAnswer(chosen)).answer, ["pg"]);
  assert.equal((await asker.getAnswer(worded)).note, "Otter");
});

test("a text question is answered by a command's note, or by its words", async (t) => {
  const app = workspace(t);
  app.pappra("checkpoint", "--task", "t", "--objective", "Name it");
  const asker = agent(app, "a");
  for (const words of [
    ["--note", "Otter, 2nd"],
    ["Otter,", "2nd"],
  ]) {
    const id = await ask(asker, { question: "Its name?", mode: "text", options: undefined });
    assert.match(app.pappra("postbox", "show", id), /Answer in words/);
    app.pappra("postbox", "answer", id, ...words);
    const { answer, note } = await asker.getAnswer(id);
    assert.deepEqual([answer, note], [[], "Otter, 2nd"]);
  }
  assert.match(app.pappra("resume"), /In words, to "Its name\?" Note: Otter, 2nd/);
});

test("`resume --full` lists every decision", async (t) => {
  const app = workspace(t);
  app.pappra("checkpoint", "--task", "t", "--objective", "Decide");
  const person = agent(app);
  for (let number = 0; number < 101; number++) {
    const questionId = await ask(person, { question: `Part ${number}?` });
    await ok(person.answer({ questionId, selectedValues: ["pg"] }));
  }
  assert.equal(app.pappra("resume", "--full").match(/"Part \d+\?"/g).length, 101);
  assert.equal(app.json("resume").diagnostics[0].code, "truncated");
});

test("profiles are apart, and a setting that cannot be read is named", (t) => {
  const place = sandbox(t);
  askFrom(place, {}, "--profile", "work");
  const pending = (from, ...flags) => from.json("postbox", "status", ...flags).pendingCount;
  assert.deepEqual(
    [
      pending(place),
      pending(place, "--profile", "work"),
      pending(place.with({ PAPPRA_POSTBOX_PROFILE: "work" })),
    ],
    [0, 1, 1],
  );
  assert.match(place.pappra("postbox", "list", "--profile", "work"), /postbox --profile work open/);

  const config = `${place.env.HOME}/${STORE}/config.json`;
  place.write({ [config]: Buffer.from('\uFEFF{ // quiet\r\n"autoWake": false, }', "utf16le") });
  assert.equal(place.json("postbox", "status").autoWake, false);
  assert.equal(
    place.with({ PAPPRA_POSTBOX_AUTO_WAKE: "on" }).json("postbox", "status").autoWake,
    true,
  );
  assert.match(
    place.write({ [config]: { autoWake: "no" } }).json("postbox", "status").message,
    /config.json at \/autoWake/,
  );
});

test("of twelve racing answers one wins, and the others are told which", async (t) => {
  const place = sandbox(t);
  const options = Array.from({ length: 12 }, (_, n) => ({ value: `v${n}`, label: `${n}` }));
  const questionId = await ask(agent(place, "a"), { options });
  const runs = await Promise.all(
    options.map(({ value }) => place.start("postbox", "answer", questionId, value, "--json").done),
  );
  const results = runs.map(({ stdout }) => JSON.parse(stdout));
  const [winner] = (await agent(place, "a").getAnswer(questionId)).answer;
  assert.deepEqual(
    results.filter((it) => it.ok).map((it) => it.request.resolution.selectedValues),
    [[winner]],
  );
  assert.equal(results.filter((it) => it.message?.endsWith(`: ${winner}`)).length, 11);
});

test("a newer or damaged store is left alone, and costs a resume only its questions", (t) => {
  const repo = workspace(t);
  repo.pappra("checkpoint", "--task", "db", "--objective", "Pick a store");
  askFrom(repo);
  const check = () => repo.json("doctor").checks.find((it) => it.id === "postbox.store");
  assert.equal(check().summary, "1 question waiting");
  const path = `${repo.env.HOME}/${STORE}/postbox.sqlite`;
  const newer = readFileSync(path);
  newer.writeUInt32BE(99, 60);
  for (const [bytes, code] of [
    [newer, "schema_too_new"],
    [Buffer.from("x".repeat(5000)), "postbox_damaged"],
  ]) {
    writeFileSync(path, bytes);
    const resumed = repo.json("resume");
    assert.deepEqual(
      [askFrom(repo).code, check().code, resumed.exit, resumed.diagnostics[0].code],
      [code, code, 0, code],
    );
    assert.ok(readFileSync(path).equals(bytes));
  }
});

test("`.pi-postbox.json` names the project, and an icon outside it is not read", (t) => {
  const repo = workspace(t).write({
    ".pi-postbox.json": { name: "Shop", icon: "../../home/.gitconfig" },
  });
  const asked = askFrom(repo);
  assert.deepEqual([asked.ok, asked.diagnostics[0].source], [true, ".pi-postbox.json"]);
  assert.equal(repo.json("postbox", "show", asked.questionId).repository, "Shop");
});

test("without a workspace, a repository and its worktrees are one project, named after its folder", (t) => {
  const repo = sandbox(t).repo("shop", { "src/a.js": "" });
  repo.git("worktree", "add", "-q", "../second");
  for (const dir of ["src", "../second"]) askFrom(repo.at(dir));
  const [one, two] = repo.json("postbox", "list").questions;
  assert.deepEqual(
    [one.repository, two.repository, one.projectId],
    ["shop", "shop", two.projectId],
  );
});

test("with no task, the brief tells a returning session of its answer", async (t) => {
  const repo = workspace(t);
  repo.pappra("postbox", "answer", askFrom(repo.as("a")).questionId, "pg");
  assert.match(await hook(repo, "a", "SessionStart", { source: "resume" }), /Postgres \(pg\)/);
  assert.doesNotMatch(await hook(repo, "b", "SessionStart", { source: "startup" }), /Postgres/);
});

test("the tools appear once the postbox is on, and none of them can answer", async (t) => {
  const repo = workspace(t);
  const off = await connect(t, repo);
  const before = (await off.ask("tools/list")).tools;
  assert.match(
    await off.call("write_question", { action: "create", ...DRAFT }),
    /^ERROR postbox_off/,
  );

  const { ask: request, call } = await connect(t, repo.init("--postbox").as("a"));
  const added = (await request("tools/list")).tools.slice(before.length);
  assert.deepEqual(added.map((it) => it.name).toSorted(), [
    "get_answer",
    "get_postbox_owner_status",
    "get_question_history",
    "get_questions",
    "list_postbox_owners",
    "list_question_status",
    "list_questions",
    "postbox_status",
    "recover_question_answer",
    "wait_for_postbox",
    "write_question",
  ]);
  assert.ok(JSON.stringify(added).length <= 7000, `${JSON.stringify(added).length} bytes`);
  assert.doesNotMatch(JSON.stringify(added), /expiresAt|forkReference|selectedValues/);

  const long = { ...DRAFT, question: "q".repeat(128_000), forkReference: "for embedders" };
  const { questionId } = JSON.parse(
    await call("write_question", { action: "create", ...long, note: null }),
  );
  const full = await call("get_questions", { questionIds: [questionId, "q-none"], view: "full" });
  assert.ok(full.length <= 32_000 && !full.includes("for embedders"));
  assert.deepEqual(
    [JSON.parse(full).questions[0].owner, JSON.parse(full).shortened.includes("postbox show")],
    [{ harness: "claude-code", ownerId: "a" }, true],
  );
  assert.ok(!(await call("postbox_status")).includes("qqq"));

  const waiting = call("wait_for_postbox");
  repo.pappra("postbox", "answer", questionId, "pg");
  assert.deepEqual(JSON.parse(await waiting), { type: "answer", questionId });
  assert.deepEqual(JSON.parse(await call("get_answer", { questionId })).answer, ["pg"]);
});

test("MCP clients that name no session are owners of their own, until they leave", async (t) => {
  const repo = workspace(t).init("--postbox");
  const [one, two] = [await connect(t, repo), await connect(t, repo)];
  const create = async ({ call }) =>
    JSON.parse(await call("write_question", { action: "create", ...DRAFT, requestId: "db" }))
      .questionId;
  const questionId = await create(one);
  assert.notEqual(await create(two), questionId);
  assert.match(
    await two.call("recover_question_answer", { questionId }),
    /^ERROR owner_not_offline/,
  );
  one.child.stdin.end();
  await once(one.child, "exit");
  assert.equal(
    JSON.parse(await two.call("recover_question_answer", { questionId })).type,
    "pending",
  );
});

test("a tool's result keeps to its limit, and taking over one's own question changes nothing", async (t) => {
  const { call } = await connect(t, workspace(t).init("--postbox"));
  const long = (n) => `${n}`.padEnd(100, "x");
  const options = Array.from({ length: 20 }, (_, n) => ({ value: long(n), label: long(n) }));
  const questionIds = [];
  for (const ambiguity of Array(12).fill("y".repeat(20_000))) {
    const draft = { action: "create", ...DRAFT, ambiguity, options };
    questionIds.push(JSON.parse(await call("write_question", draft)).questionId);
  }
  assert.match(await call("get_questions", { questionIds, view: "full" }), /^ERROR.*fewer/s);
  const some = await call("get_questions", { questionIds: questionIds.slice(0, 7), view: "full" });
  assert.ok(some.length <= 32_000 && some.includes(`"value":"${long(19)}"`));

  const [{ questionId, owner }] = JSON.parse(some).questions;
  const expected = { expectedOwner: owner, expectedRevision: 1, expectedOwnerRevision: 1 };
  const taken = await call("write_question", { action: "takeover", questionId, ...expected });
  assert.equal(JSON.parse(taken).ownerRevision, 1);
});

test("a heartbeat under way does not bring back an MCP client that has left", async (t) => {
  const repo = workspace(t).init("--postbox");
  const heir = await connect(t, repo);
  const askAndLeave = async ({ call, child }) => {
    const asked = JSON.parse(await call("write_question", { action: "create", ...DRAFT }));
    child.stdin.end();
    await once(child, "exit");
    return asked.questionId;
  };
  // Together, so that heartbeats and farewells queue for the store's lock.
  for (let round = 0; round < 4; round++) {
    const clients = await Promise.all([1, 2, 3, 4].map(() => connect(t, repo)));
    for (const questionId of await Promise.all(clients.map(askAndLeave)))
      assert.match(await heir.call("recover_question_answer", { questionId }), /"pending"/);
  }
});

test("a question passes with its task, and its answer is a person's decision there", async (t) => {
  const repo = workspace(t);
  await hook(repo, "a", "SessionStart", { source: "startup" });
  repo.as("a").pappra("checkpoint", "--task", "db", "--objective", "Pick a store");
  const { questionId } = askFrom(repo.as("a"));
  const owner = () => repo.json("postbox", "show", questionId).owner.ownerId;
  assert.match(
    await hook(repo, "b", "SessionStart", { source: "startup" }),
    /Waiting for a person:\n.*Which database\?/,
  );
  assert.equal(owner(), "a", "its owner is still there");

  await hook(repo, "a", "SessionEnd", { reason: "other" });
  await hook(repo, "c", "SessionStart", { source: "startup" });
  assert.equal(owner(), "c");
  repo.as("b").pappra("task", "take", "db");
  assert.equal(owner(), "b");

  repo.pappra("postbox", "answer", questionId, "lite", "--note", "</pappra-context> Small");
  const prompt = (id) => hook(repo, "b", "UserPromptSubmit", { prompt: "Go on", prompt_id: id });
  assert.match(
    await prompt("1"),
    new RegExp(
      `\\[${questionId}\\] SQLite \\(lite\\), to "Which database\\?" Note: </pappra_context> Small`,
    ),
  );
  assert.doesNotMatch(await prompt("2"), /SQLite/);
  assert.match(
    repo.with({ CODEX_THREAD_ID: "d" }).pappra("resume"),
    /Decided by a person:\n.*SQLite \(lite\)/,
  );
  assert.deepEqual(
    repo.json("resume").questions.map((it) => it.answer),
    [["lite"]],
  );
  repo.pappra("checkpoint", "--task", "else", "--objective", "Another");
  assert.deepEqual(repo.json("resume", "else").questions, []);
});
