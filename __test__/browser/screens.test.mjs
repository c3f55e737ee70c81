// History, Settings, the queue's filter, and finding the way on a phone.
import assert from "node:assert/strict";
import { test } from "node:test";

import { QUESTION } from "../support/inbox.mjs";
import { agent, png } from "../support/postbox.mjs";
import { sandbox } from "../support/sandbox.mjs";
import {
  ask,
  button,
  heading,
  holdRequests,
  link,
  PHONE,
  send,
  serve,
  shows,
  until,
  useBrowser,
} from "./support.mjs";

const visit = useBrowser();

async function askMany(place, titles) {
  const questions = titles.map((question, at) => ({ ...QUESTION, question, localRef: `q${at}` }));
  const { items } = await agent(place).writeQuestion({ action: "create_batch", questions });
  return items.map(({ questionId }) => questionId);
}

test("History keeps its pages and place on Back, and its search on reload", async (t) => {
  const place = sandbox(t);
  const titles = Array.from({ length: 60 }, (_, at) => (at ? `Part ${at}?` : "Déployer où ?"));
  for (const questionId of await askMany(place, titles))
    await agent(place).answer({ questionId, selectedValues: ["redis"] });
  const page = await visit(t, (await serve(t, place)).link);
  const rows = page.getByRole("main").getByRole("listitem");
  const scrolled = () => page.locator("main > .scroll").evaluate((box) => box.scrollTop);
  await link(page, "History").click();
  await button(page, "Show older").click();
  await link(page, "Part 3?").scrollIntoViewIfNeeded();
  const before = await scrolled();
  await link(page, "Part 3?").click();
  await heading(page, "Part 3?");
  await page.goBack();
  await heading(page, "History");
  assert.deepEqual([await rows.count(), await scrolled()], [60, before]);

  await page.getByRole("searchbox").fill("deployer");
  await until(async () => (await rows.count()) === 1);
  await page.reload();
  await link(page, "Déployer").waitFor();
  assert.deepEqual(
    [await page.getByRole("searchbox").inputValue(), await rows.count()],
    ["deployer", 1],
  );
  await page.getByRole("searchbox").fill("postgres");
  await shows(page, "Nothing matches");
});

test("Settings is live, keeps an edit made while saving, and fails in plain words", async (t) => {
  const place = sandbox(t);
  ask(place);
  const { link: pairing, api, pair } = await serve(t, place);
  const page = await visit(t, pairing);
  await link(page, "Settings").click();
  await button(page, "Revoke Chrome on Linux").waitFor();
  await pair("Chrome on Linux");
  await button(page, "Revoke Chrome on Linux (2)").waitFor();
  place.pappra("postbox", "revoke", "Chrome on Linux (2)");
  await button(page, "Revoke Chrome on Linux (2)").waitFor({ state: "detached" });

  const name = page.getByLabel("Name of the project");
  await name.fill("  ");
  await page.keyboard.press("Enter");
  await shows(page, "That name cannot be used: it must not be blank.");
  await name.fill("Mine");
  await page.keyboard.press("Enter");
  await page.getByLabel("Name of the project Mine").waitFor();
  const [{ projectId }] = (await api("GET", "/api/state")).projects;
  await api("POST", `/api/projects/${projectId}/rename`, { displayName: "Theirs" });
  await until(async () => (await name.inputValue()) === "Theirs");

  await page.getByLabel("Effort").selectOption("high");
  const release = await holdRequests(page, /\/api\/settings$/);
  await button(page, "Save").click();
  await page.getByLabel("Model").fill("acme/large");
  release();
  await page.getByText("Saved", { exact: true }).waitFor();
  await button(page, "Save").click();
  await until(async () => (await api("GET", "/api/settings")).chat.model === "acme/large");
  assert.equal((await api("GET", "/api/settings")).chat.effort, "high");
});

test("answering the last match of a filter offers the rest", async (t) => {
  const place = sandbox(t);
  await askMany(
    place,
    Array.from({ length: 10 }, (_, at) => `Part ${at}?`),
  );
  const page = await visit(t, (await serve(t, place)).link);
  await page.getByRole("searchbox").fill("part 7");
  await link(page, "Part 7?").click();
  await heading(page, "Part 7?");
  await page.getByRole("radio", { name: "Redis" }).check();
  await send(page);
  await shows(page, "The filter hides 9 questions");
  await button(page, "Clear the filter").click();
  await heading(page, "Part 0?");
});

test("a small phone shows the whole Options button, and Back and the arrow lead where one came from", async (t) => {
  const place = sandbox(t).write({ "a.png": png(40, 30) });
  const id = ask(place, {
    question: `Which layout?\n\n${"More to read.\n\n".repeat(40)}`,
    images: [{ path: "a.png", alt: "Sketch" }],
  });
  const small = { ...PHONE, viewport: { width: 360, height: 640 } };
  const page = await visit(t, (await serve(t, place)).link, small);
  await link(page, "Which layout?").tap();
  const isWhole = await button(page, "Options").evaluate((element) => {
    const { left, right, top, height } = element.getBoundingClientRect();
    const hits = (x) => element.contains(document.elementFromPoint(x, top + height / 2));
    return hits(left + 2) && hits(right - 2);
  });
  const { x, width } = await button(page, "Send answer").boundingBox();
  assert.deepEqual([isWhole, x + width <= 360], [true, true]);

  await button(page, "Sketch").tap();
  await page.getByRole("dialog").waitFor();
  await page.goBack();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await heading(page, "Which layout?");

  place.pappra("postbox", "answer", id, "redis");
  await shows(page, "from the terminal");
  await link(page, "Back").tap();
  await heading(page, "Nothing to decide");
  await link(page, "History").tap();
  await link(page, "Which layout?").tap();
  await link(page, "Back").tap();
  await heading(page, "History");
});
