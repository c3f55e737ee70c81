// An answer or a cancellation goes only to the question and revision that the person was looking at.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { QUESTION } from "../support/inbox.mjs";
import { agent, change } from "../support/postbox.mjs";
import { sandbox } from "../support/sandbox.mjs";
import {
  ask,
  assertAccessible,
  button,
  heading,
  holdRequests,
  link,
  lookAway,
  note,
  PHONE,
  read,
  resolution,
  serve,
  shows,
  tapTwice,
  until,
  useBrowser,
  watchPosts,
} from "./support.mjs";

const visit = useBrowser();
const redis = (page) => page.getByRole("radio", { name: "Redis" });
const idsOf = (posts) => posts.map(({ id }) => id);

/** Asks one question for each title. Each has Redis chosen in a saved draft, and the first is open. */
async function withDrafts(t, titles, options) {
  const place = sandbox(t);
  const asker = agent(place, "asker");
  const ids = [];
  for (const question of titles) ids.push((await asker.ask({ ...QUESTION, question })).questionId);
  const server = await serve(t, place);
  const page = await visit(t, server.link, options);
  for (const id of ids.toReversed()) {
    await page.goto(`${server.url}/q/${id}`);
    await redis(page).check();
  }
  await read(page, titles[0]);
  return { place, asker, ids, server, page, posts: watchPosts(page) };
}

test("a note goes on being a note when its question is resolved elsewhere", async (t) => {
  const { place, ids, page, posts } = await withDrafts(t, ["A?", "B?", "C?"]);
  for (const [id, title, command, said] of [
    [ids[0], "A?", ["answer", ids[0], "postgres"], "Answered"],
    [ids[1], "B?", ["cancel", ids[1]], "Cancelled"],
  ]) {
    await link(page, title).click();
    await note(page).pressSequentially("Use Redis");
    place.pappra("postbox", ...command);
    await page.getByRole("status").filter({ hasText: said }).getByText("the terminal").waitFor();
    await page.keyboard.type(" and keep 1 backup\n", { delay: 50 });
    assert.equal(await note(page).inputValue(), "Use Redis and keep 1 backup\n");
    assert.ok(page.url().endsWith(id));
  }
  await assertAccessible(page);
  assert.deepEqual(await posts(), []);
});

test("a second tap or Enter does not answer the next question", async (t) => {
  const titles = ["A?", "B?", "C?", "D?", "E?", "F?"];
  const { ids, page, posts } = await withDrafts(t, titles);
  const twice = [100, 250, 400].map(
    (gap) => () => tapTwice(page, button(page, "Send answer"), gap),
  );
  for (const gap of [100, 900])
    twice.push(async () => {
      await page.keyboard.press("1");
      await page.keyboard.press("Enter");
      await sleep(gap);
      await page.keyboard.press("Enter");
    });
  for (const [at, act] of twice.entries()) {
    await act();
    await read(page, titles[at + 1]);
    assert.deepEqual(idsOf(await posts()), ids.slice(0, at + 1));
  }
});

test("on a phone, a second tap acts neither on the question that a row opens nor on a dialog", async (t) => {
  const place = sandbox(t);
  const options = Array.from("abcdefghij", (value) => ({ value, label: value }));
  for (let number = 0; number < 6; number++) ask(place, { question: `Part ${number}?`, options });
  const page = await visit(t, (await serve(t, place)).link, PHONE);
  await tapTwice(page, link(page, "Part 4?"), 400);
  await read(page, "Part 4?");
  assert.equal(await page.getByRole("radio", { checked: true }).count(), 0);

  await button(page, "Cancel question").tap();
  await tapTwice(page, button(page, "Keep it"), 300);
  assert.equal(await page.getByRole("radio", { checked: true }).count(), 0);
});

test("typing outside a field neither chooses nor sends", async (t) => {
  const { page, posts } = await withDrafts(t, ["A?", "B?"]);
  for (const sentence of ["is 2 faster", "just 2", "1 or 2", "keep 2 backups"]) {
    await page.keyboard.press("Escape");
    await page.keyboard.type(`${sentence}\n`, { delay: 120 });
    await shows(page, "Shortcuts are off");
    assert.equal(await redis(page).isChecked(), true, sentence);
  }
  assert.deepEqual(await posts(), []);
});

test("the Cancel dialog refuses a revision that came while it was open, and keeps its reason", async (t) => {
  const { place, asker, ids, page, posts } = await withDrafts(t, ["A?"]);
  const reason = page.getByRole("textbox", { name: "Reason" });
  await button(page, "Cancel question").click();
  await reason.pressSequentially("Not needed");
  await change(asker, ids[0], "revise", { ...QUESTION, question: "A, revised?" });
  await shows(page, "Read it again before you cancel it");
  await button(page, "Yes, cancel it").click({ force: true });
  assert.deepEqual(await posts(), []);

  await button(page, "Back to the question").click();
  await button(page, "I have read it").click();
  await button(page, "Cancel question").click();
  place.pappra("postbox", "answer", ids[0], "redis");
  await shows(page, "Meanwhile the question was answered from the terminal");
  await page.keyboard.press("End");
  await page.keyboard.type(" now");
  await assertAccessible(page);
  await button(page, "Back to the question").click();
  await shows(page, "Your reason to cancel was not sent: Not needed now");
});

test("what is refused after the person has moved on leads back to its question", async (t) => {
  const { place, asker, ids, page } = await withDrafts(t, ["A?", "B?", "C?"]);
  const release = await holdRequests(page, /\/(answer|cancel)$/);
  await note(page).fill("Mind the cost");
  await button(page, "Send answer").click();
  await heading(page, "B?");
  await button(page, "Cancel question").click();
  await button(page, "Yes, cancel it").click();
  await heading(page, "C?");
  for (const id of ids.slice(0, 2))
    await change(asker, id, "revise", { ...QUESTION, question: "Revised?" });
  await lookAway(page);
  release();

  await shows(page, "Your cancellation was not sent. The agent had revised the question.");
  await assertAccessible(page);
  await link(page, "Back to “A?”").click();
  await heading(page, "Revised?");
  assert.equal(await note(page).inputValue(), "Mind the cost");
  assert.equal(place.json("postbox", "list").total, 3);
});

test("while an answer is on its way, its form is locked and says so", async (t) => {
  const { place, ids, page } = await withDrafts(t, ["A?", "B?"]);
  const release = await holdRequests(page, /\/answer$/);
  await button(page, "Send answer").click();
  await lookAway(page);
  await heading(page, "B?");
  await page.goBack();
  await page.getByRole("main").getByText("Sending “Redis”…").waitFor();
  await page.keyboard.press("2");
  assert.deepEqual(
    [await redis(page).isChecked(), await redis(page).isEnabled(), await note(page).isEditable()],
    [true, false, false],
  );
  await assertAccessible(page);
  release();
  await shows(page, "from Chrome on Linux");
  assert.deepEqual(resolution(place, ids[0]).selectedValues, ["redis"]);
});

test("an answer can be undone for five seconds, and goes if the page closes in them", async (t) => {
  const { place, ids, page, posts } = await withDrafts(t, ["A?", "B?"]);
  await note(page).fill("First thought");
  await button(page, "Send answer").click();
  await heading(page, "B?");
  await button(page, "Undo").click();
  await read(page, "A?");
  assert.equal(await note(page).inputValue(), "First thought");
  await page.keyboard.press("Enter");
  await heading(page, "B?");
  await page.keyboard.press("u");
  await read(page, "A?");
  assert.deepEqual(await posts(), []);

  await button(page, "Send answer").click();
  await page.close({ runBeforeUnload: true });
  assert.equal((await until(() => resolution(place, ids[0]))).note, "First thought");
});

test("a revision that removes the chosen option says so", async (t) => {
  const { asker, ids, page } = await withDrafts(t, ["A?"]);
  await change(asker, ids[0], "revise", { ...QUESTION, options: QUESTION.options.slice(1) });
  await shows(page, "Your choice “Redis” is no longer offered");
  await button(page, "I have read it").click();
  assert.equal(await button(page, "Send answer").isDisabled(), true);
});
