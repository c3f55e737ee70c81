// The rules for questions, through the Node API.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { test } from "node:test";

import { agent, ask, change, DRAFT, hook, int, ok, png } from "./support/postbox.mjs";
import { sandbox, workspace } from "./support/sandbox.mjs";
import { until } from "./support/until.mjs";

const STORE = ".local/share/pappra/postbox/default";
const pi = (ownerId) => ({ harness: "pi", ownerId });
const end = (place, session) => hook(place, session, "session_shutdown", {}, "pi");

test("a question is asked outside any workspace, answered once, and read by its owner only", async (t) => {
  const place = sandbox(t);
  const [asker, stranger, person] = [agent(place, "a"), agent(place, "b"), agent(place)];
  const { questionId, ...handle } = await asker.ask(DRAFT);
  assert.deepEqual(handle, {
    ok: true,
    action: "create",
    revision: 1,
    ownerRevision: 1,
    status: "pending",
    disposition: "created",
    diagnostics: [],
  });
  assert.equal((await asker.getAnswer(questionId)).type, "pending");

  const reply = { questionId, selectedValues: ["lite"], note: "For now" };
  await ok(person.answer(reply));
  assert.equal((await person.answer(reply)).duplicate, true);
  const late = await person.answer({ questionId, selectedValues: ["pg"] });
  assert.equal(late.code, "request_already_resolved");
  assert.match(late.message, /lite \(For now\)/);

  const readState = async () =>
    (await asker.listQuestionStatus({ includeTerminal: true })).statuses[0].readState;
  await ok(asker.getQuestions({ questionIds: [questionId], view: "full" }));
  assert.equal((await stranger.getAnswer(questionId)).code, "wrong_owner");
  assert.equal(await readState(), "unread");
  const read = await asker.getAnswer(questionId);
  assert.deepEqual(read, {
    ok: true,
    questionId,
    answerId: read.answerId,
    answer: ["lite"],
    note: "For now",
    diagnostics: [],
  });
  assert.deepEqual(await asker.getAnswer(questionId), read);
  assert.equal(await readState(), "read");
  assert.deepEqual((await asker.listQuestionStatus()).statuses, []);
  assert.equal(statSync(`${place.env.HOME}/${STORE}/postbox.sqlite`).mode & 0o777, 0o600);
});

test("what is wrong with a draft or an answer is named, and nothing is stored", async (t) => {
  const place = sandbox(t);
  const [asker, person] = [agent(place, "a"), agent(place)];
  const option = { value: "x", label: "X" };
  for (const [fields, pointer] of [
    [{ ambiguity: " " }, "/ambiguity"],
    [{ ambiguity: undefined }, "/ambiguity"],
    [{ question: "é".repeat(128_001) }, "/question"],
    [{ options: [] }, "/options"],
    [{ options: [option, option] }, "/options/1/value"],
    [{ options: [{ ...option, value: "other" }] }, "/options/0/value"],
    [{ options: [{ ...option, recommended: true }, DRAFT.options[0]] }, "/options/1/recommended"],
    [{ options: [{ value: 1, label: "X" }] }, "/options/0/value"],
    [{ options: [{ ...option, value: `ghp_${"a1B2".repeat(9)}` }] }, "/options/0/value"],
    [{ mode: "many" }, "/mode"],
    [{ note: "Another action's" }, "/note"],
    [{ urgency: "high" }, "/urgency"],
  ]) {
    const refused = await asker.ask({ ...DRAFT, ...fields });
    assert.deepEqual(
      [refused.status, refused.diagnostics[0].pointer],
      ["invalid", pointer],
      refused.message,
    );
  }
  assert.equal((await person.list({ all: true })).total, 0);

  const questionId = await ask(asker, { question: "é".repeat(128_000) });
  for (const [selectedValues, pointer] of [
    [["other"], "/note"],
    [["pg", "lite"], "/selectedValues"],
    [["mongo"], "/selectedValues/0"],
    [[], "/selectedValues"],
  ])
    assert.equal(
      (await person.answer({ questionId, selectedValues })).diagnostics[0].pointer,
      pointer,
    );
  await ok(person.answer({ questionId, selectedValues: ["other"], note: "Files" }));

  const several = await ask(asker, {
    mode: "multi",
    options: [option, { value: "a,b", label: "Both" }],
  });
  await ok(person.answer({ questionId: several, selectedValues: ["a,b", "x"] }));
  assert.deepEqual((await asker.getAnswer(several)).answer, ["a,b", "x"]);
});

test("a request id is its owner's own, and stands for one text", async (t) => {
  const place = sandbox(t).write({ "a.png": png(2, 2) });
  const [one, two] = [agent(place, "a"), agent(place, "b")];
  const draft = { ...DRAFT, requestId: "db", images: [{ path: "a.png", alt: "A" }] };
  const [first, second] = [await ask(one, draft), await ask(two, draft)];
  assert.notEqual(first, second);
  await ok(agent(place).answer({ questionId: first, selectedValues: ["pg"] }));
  assert.deepEqual(
    [(await one.getAnswer("db")).answer, (await two.getAnswer("db")).type],
    [["pg"], "pending"],
  );

  place.remove("a.png");
  const again = await one.ask(draft);
  assert.deepEqual(
    [again.questionId, again.disposition, again.status],
    [first, "idempotent", "answered"],
  );
  assert.equal((await one.ask({ ...draft, question: "Which queue?" })).code, "request_id_conflict");
});

test("every change quotes both counters, and the history keeps each revision", async (t) => {
  const place = workspace(t);
  const [one, two, person] = [agent(place, "a"), agent(place, "b"), agent(place)];
  const id = await ask(one);
  const text = { question: "Which store?", ambiguity: DRAFT.ambiguity };
  assert.equal((await change(one, id, "revise", text)).revision, 2);
  assert.equal(
    (await person.answer({ questionId: id, selectedValues: ["pg"], expectedRevision: 1 })).code,
    "stale_revision",
  );
  assert.equal(
    (await change(one, id, "revise", { ...text, expectedRevision: 1 })).code,
    "stale_revision",
  );
  assert.equal((await change(one, id, "revise", { ...text, mode: "multi" })).status, "invalid");
  assert.equal(
    (await change(one, id, "transfer", { expectedOwner: pi("a"), owner: pi("b") })).code,
    "owner_not_found",
  );
  assert.equal((await change(two, id, "cancel")).code, "wrong_owner");
  assert.equal(
    (await change(two, id, "takeover", { expectedOwner: pi("a") })).code,
    "owner_not_offline",
  );

  const moved = await change(one, id, "transfer", { expectedOwner: pi("a"), owner: pi("b") });
  assert.deepEqual([moved.revision, moved.ownerRevision], [2, 2]);
  assert.equal(
    (await change(two, id, "cancel", { expectedOwnerRevision: 1 })).code,
    "stale_owner_revision",
  );
  await end(place, "b");
  assert.equal(
    (await change(one, id, "takeover", { expectedOwner: pi("a") })).code,
    "owner_changed",
  );
  assert.equal((await change(one, id, "takeover", { expectedOwner: pi("b") })).ownerRevision, 3);

  const firstPage = await one.getQuestionHistory({ questionId: id, pageSize: 2 });
  assert.equal(
    (await change(one, id, "supersede", { replacementQuestionId: id })).status,
    "invalid",
  );
  const replacementQuestionId = await ask(one);
  assert.equal((await change(one, id, "supersede", { replacementQuestionId })).revision, 3);
  assert.equal((await change(one, id, "cancel")).code, "question_terminal");
  const ended = await one.getAnswer(id);
  assert.deepEqual(
    [ended.type, ended.status, ended.replacementQuestionId],
    ["lifecycle", "superseded", replacementQuestionId],
  );

  assert.equal(firstPage.initial.question.prompt, DRAFT.question);
  assert.deepEqual(
    firstPage.revisions.map((it) => [it.question.prompt, it.options]),
    [["Which store?", undefined]],
  );
  const rest = await one.getQuestionHistory({ questionId: id, cursor: firstPage.nextCursor });
  assert.deepEqual(
    rest.events.map((it) => it.reason),
    ["transfer", "takeover"],
  );
  const full = await one.getQuestionHistory({ questionId: id, view: "full" });
  assert.deepEqual(
    [full.revisions.map((it) => it.options.length), full.events.at(-1).type],
    [[2, 2], "superseded"],
  );
});

test("a question that was given to an offline owner does not come back with the task", async (t) => {
  const repo = workspace(t);
  repo.pappra("checkpoint", "--task", "db", "--objective", "Pick a store");
  await ok(agent(repo, "away").listQuestions());
  await end(repo, "away");
  const [giver, next] = [agent(repo, "a"), agent(repo, "b")];
  await ok(
    change(giver, await ask(giver), "transfer", { expectedOwner: pi("a"), owner: pi("away") }),
  );
  const counts = [
    (await giver.listQuestions()).questions.length,
    (await next.listQuestions()).questions.length,
  ];
  assert.deepEqual(counts, [0, 1]);
});

test("questions nest five wide and four deep, and an answer names those still open below it", async (t) => {
  const place = sandbox(t);
  const asker = agent(place, "a");
  const chain = [await ask(asker)];
  while (chain.length < 4) chain.push(await ask(asker, { parentQuestionId: chain.at(-1) }));
  const below = (parentQuestionId) => asker.ask({ ...DRAFT, parentQuestionId });
  assert.equal((await below(chain[3])).code, "depth_limit_reached");
  assert.equal((await below("q-none")).code, "parent_not_found");
  for (let more = 0; more < 4; more++)
    await ok(change(asker, (await below(chain[0])).questionId, "cancel"));
  assert.equal((await below(chain[0])).code, "child_limit_reached");

  const reparent = (id, parentQuestionId) => change(asker, id, "reparent", { parentQuestionId });
  assert.equal((await reparent(chain[1], chain[3])).code, "parent_cycle");
  assert.equal((await reparent(chain[0], await ask(asker))).code, "depth_limit_reached");
  assert.equal((await reparent(chain[3], await ask(agent(place, "b")))).code, "wrong_owner");
  assert.equal((await reparent(chain[3], null)).revision, 2);
  const answered = await agent(place).answer({ questionId: chain[0], selectedValues: ["pg"] });
  assert.deepEqual(answered.affectedDescendantIds, chain.slice(1, 3));
});

test("a batch goes on after a bad image, and stops at any other fault", async (t) => {
  const asker = agent(sandbox(t), "a");
  const batch = async (...items) => {
    const questions = items.map((item, at) => ({ ...DRAFT, localRef: `r${at}`, ...item }));
    const { batchStatus, items: outcomes } = await ok(
      asker.writeQuestion({ action: "create_batch", questions }),
    );
    return [batchStatus, ...outcomes.map((it) => it.reason ?? it.disposition)];
  };
  assert.deepEqual(await batch({}, { parentLocalRef: "r0" }), ["created", "created", "created"]);
  const [parent, child] = (await asker.list()).questions;
  assert.equal(child.parentQuestionId, parent.questionId);
  assert.deepEqual(
    await batch({ images: [{ path: "gone.png", alt: "A" }] }, {}, { options: [] }, {}),
    ["partial", "image_file_unreadable", "created", "invalid_draft", "batch_aborted"],
  );
  assert.deepEqual(await batch({ parentLocalRef: "r1" }, {}), [
    "rejected",
    "forward_parent_reference",
    "batch_aborted",
  ]);
  assert.equal((await asker.list()).total, 3);
});

test("images are turned upright, stripped and kept once, and a gallery is whole or absent", async (t) => {
  const turned = Buffer.concat([
    Buffer.from("MM\0*"),
    int(8),
    Buffer.from([0, 1, 1, 18, 0, 3]),
    int(1),
    int(6 << 16),
    int(0),
  ]);
  const place = sandbox(t).write({
    "shot.png": png(4, 2, { tEXt: "Comment\0taken at home", eXIf: turned }),
    "named.jpg": png(2, 2),
    "drawing.svg": "<svg/>",
    "moving.png": png(2, 2, {
      acTL: Buffer.concat([int(2), int(0)]),
      fcTL: Buffer.concat([0, 2, 2, 0, 0, 65_537].map(int).concat(Buffer.alloc(2))),
    }),
    "wide.png": png(8193, 1),
    "vast.png": png(6000, 6000, {}, 1),
    "cut.png": png(64, 64).subarray(0, 50),
    "heavy.png": Buffer.alloc(8 * 1024 * 1024 + 1),
  });
  const asker = agent(place, "a");
  const images = (...paths) => paths.map((path) => ({ path, alt: "A screen" }));
  for (const [path, code] of Object.entries({
    "named.jpg": "image_extension_mismatch",
    "drawing.svg": "image_format",
    "moving.png": "image_animated",
    "wide.png": "image_dimension_limit",
    "vast.png": "image_pixel_limit",
    "cut.png": "image_decode",
    "heavy.png": "image_byte_limit",
    ".": "image_file_unreadable",
  }))
    assert.equal(
      (await asker.ask({ ...DRAFT, images: images("shot.png", path) })).code,
      code,
      path,
    );
  assert.equal((await asker.list()).total, 0);

  const id = await ask(asker, { images: images("shot.png", place.path("shot.png")) });
  const gallery = async () => (await asker.list({ questionId: id })).questions[0].images;
  const [first, second] = await gallery();
  assert.deepEqual(
    [first.width, first.height, first.mediaType, first.imageId],
    [2, 4, "image/png", second.imageId],
  );
  const dir = `${place.env.HOME}/${STORE}/postbox.sqlite.images`;
  assert.deepEqual(readdirSync(dir), [first.imageId]);
  assert.ok(!readFileSync(`${dir}/${first.imageId}`).includes("at home"));
  assert.ok(!readFileSync(`${dir}/../postbox.sqlite`).includes("shot.png"));

  const text = { question: "Again?", ambiguity: "Still" };
  await ok(change(asker, id, "revise", text));
  assert.equal((await gallery()).length, 2);
  await ok(change(asker, id, "revise", { ...text, images: [] }));
  assert.deepEqual(await gallery(), []);
  assert.equal((await asker.getQuestionHistory(id)).initial.images.length, 2);
});

test("lists widen by scope, and a cursor serves only its own query", async (t) => {
  const repo = workspace(t);
  repo.git("worktree", "add", "-q", "../second");
  const me = agent(repo, "me");
  await ask(agent(repo, "on-main"));
  repo.git("switch", "-qc", "topic");
  await ask(me);
  await ask(agent(repo, "peer"));
  await ask(agent(repo.at("../second"), "elsewhere"));
  await ask(agent(repo.repo("../twin/app", { a: "" }), "unrelated"));
  const counts = [];
  for (const scope of ["owner", "feature", "worktree", "repository", "global"])
    counts.push((await me.listQuestions({ scope })).questions.length);
  assert.deepEqual(counts, [1, 2, 3, 4, 5]);
  assert.equal((await me.listQuestions({ owner: pi("peer") })).questions.length, 1);

  const page = await me.listQuestions({ scope: "global", pageSize: 3 });
  const rest = await me.listQuestions({ scope: "global", cursor: page.nextCursor });
  assert.deepEqual(
    [page.questions.length, rest.questions.length, rest.nextCursor],
    [3, 2, undefined],
  );
  assert.equal(
    (await me.listQuestions({ scope: "repository", cursor: page.nextCursor })).code,
    "invalid_cursor",
  );
  assert.equal(
    (await me.listQuestionStatus({ scope: "global", cursor: page.nextCursor })).code,
    "invalid_cursor",
  );
  assert.equal((await me.listQuestions({ pageSize: 101 })).status, "invalid");

  await ok(agent(repo, "gone").listQuestions());
  await end(repo, "gone");
  await end(repo, "peer");
  const owners = await me.listOwners({ pageSize: 1 });
  assert.deepEqual((await me.listOwners({ cursor: owners.nextCursor })).owners, [
    { owner: pi("peer"), presence: "offline", activeQuestionCount: 1, unreadAnswerCount: 0 },
  ]);
  assert.equal((await me.listOwners({ includeInactive: true })).owners.length, 3);
});

test("an offline owner's answer is recovered, and exactly one reader is the first", async (t) => {
  const repo = workspace(t);
  const questionId = await ask(agent(repo, "a"));
  await ok(agent(repo).answer({ questionId, selectedValues: ["pg"] }));
  assert.equal(
    (await agent(repo, "b").recoverQuestionAnswer(questionId)).code,
    "owner_not_offline",
  );
  await end(repo, "a");
  const reads = await Promise.all(
    ["b", "c", "d"].map((name) =>
      ok(agent(repo, name).recoverQuestionAnswer({ questionId, view: "full" })),
    ),
  );
  assert.equal(reads.filter((it) => !it.alreadyRead).length, 1);
  assert.equal(new Set(reads.map((it) => it.firstRead.reader.ownerId)).size, 1);
  assert.deepEqual(reads[0].question.owner, pi("a"));
});

test("a wait ends with an answer, a cancellation, an expiry, a transfer or its signal", async (t) => {
  const place = sandbox(t);
  const [asker, person] = [agent(place, "a"), agent(place)];
  assert.equal((await asker.wait()).type, "no_actionable_questions");
  const during = async (act, options) => {
    const waiting = asker.wait({}, options);
    const state = async () =>
      (await agent(place, "b").getOwnerStatus({ owners: [pi("a")] })).owners[0].state;
    await until(async () => (await state()) === "waiting_for_postbox");
    await act();
    const { type, event, status } = await waiting;
    assert.equal(await state(), "working");
    return event ?? type ?? status;
  };
  const [first, second, third] = [await ask(asker), await ask(asker), await ask(asker)];
  assert.equal((await asker.wait({ waitMs: 30 })).type, "timeout");
  const stop = new AbortController();
  const abort = async () => {
    assert.equal((await asker.wait()).code, "wait_already_active");
    stop.abort();
  };
  assert.equal(await during(abort, { signal: stop.signal }), "cancelled");
  assert.equal((await person.list()).total, 3);
  assert.equal(await during(() => person.cancel(first)), "cancelled");
  assert.equal(
    await during(() =>
      change(asker, second, "transfer", { expectedOwner: pi("a"), owner: pi("b") }),
    ),
    "transferred",
  );
  assert.equal(
    await during(() => person.answer({ questionId: third, selectedValues: ["pg"] })),
    "answer",
  );
  assert.equal((await asker.wait()).questionId, third);
  await ok(asker.getAnswer(third));

  const expiring = await ask(asker, { expiresAt: new Date(Date.now() + 3000).toISOString() });
  assert.equal((await asker.wait()).event, "expired");
  assert.equal(
    (await person.answer({ questionId: expiring, selectedValues: ["pg"] })).code,
    "request_already_resolved",
  );
});

test("a secret is masked in a question and in a note", async (t) => {
  const place = sandbox(t);
  const token = `ghp_${"a1B2".repeat(9)}`;
  const asked = await agent(place, "a").ask({ ...DRAFT, ambiguity: `Use ${token}?` });
  const answered = await agent(place).answer({
    questionId: asked.questionId,
    selectedValues: ["pg"],
    note: token,
  });
  assert.deepEqual(
    [asked, answered].map((it) => it.diagnostics[0].code),
    ["secret_masked", "secret_masked"],
  );
  assert.ok(!readFileSync(`${place.env.HOME}/${STORE}/postbox.sqlite`).includes(token));
});
