// The web inbox as a person uses it.
import assert from "node:assert/strict";
import { test } from "node:test";

import { QUESTION } from "../support/inbox.mjs";
import { agent, change, png } from "../support/postbox.mjs";
import { sandbox, workspace } from "../support/sandbox.mjs";
import {
  ask,
  assertAccessible,
  button,
  heading,
  lookAway,
  note,
  PHONE,
  read,
  resolution,
  send,
  serve,
  shows,
  until,
  useBrowser,
} from "./support.mjs";

const visit = useBrowser();

test("on a desktop, questions arrive live and are answered from the keyboard", async (t) => {
  const place = sandbox(t);
  const page = await visit(t, (await serve(t, place, "--profile", "work")).link);
  const work = place.with({ PAPPRA_POSTBOX_PROFILE: "work" });
  await heading(page, "Nothing to decide");
  assert.equal(await page.getByTitle("Profile").innerText(), "work");
  assert.equal(new URL(page.url()).hash, "");

  const first = ask(work);
  const second = ask(work, { question: "Which need a backup?", mode: "multi" });
  const third = ask(work, { question: "Still wanted?" });
  await until(async () => (await page.title()) === "(3) Postbox");
  await heading(page, QUESTION.question);
  assert.equal(new URL(page.url()).pathname, `/q/${first}`);

  await page.keyboard.press("o");
  assert.equal(await button(page, "Send answer").isDisabled(), true, "Other needs a note");
  await page.keyboard.type("SQLite, 1 file");
  await page.keyboard.press("Escape");
  await page.keyboard.press("j");
  await heading(page, "Which need a backup?");
  await page.keyboard.press("k");
  await read(page, QUESTION.question);
  assert.equal(await note(page).inputValue(), "SQLite, 1 file");
  await assertAccessible(page);
  await page.keyboard.press("Enter");

  await read(page, "Which need a backup?");
  const { selectedValues, note: sent, by } = await until(() => resolution(work, first));
  assert.deepEqual(
    [selectedValues, sent, by.device],
    [["other"], "SQLite, 1 file", "Chrome on Linux"],
  );
  for (const key of ["2", "1", "Enter"]) await page.keyboard.press(key);
  await heading(page, "Still wanted?");
  await lookAway(page);
  assert.deepEqual((await until(() => resolution(work, second))).selectedValues, [
    "redis",
    "postgres",
  ]);

  await button(page, "Cancel question").click();
  await button(page, "Keep it").click();
  assert.equal(resolution(work, third), undefined);
  await button(page, "Cancel question").click();
  await page.getByRole("textbox", { name: "Reason" }).fill("Dropped");
  await assertAccessible(page);
  await button(page, "Yes, cancel it").click();
  await heading(page, "Nothing to decide");
  await lookAway(page);
  assert.equal((await until(() => resolution(work, third))).note, "Dropped");
  assert.equal(await page.title(), "Postbox");

  await page.getByRole("link", { name: "History" }).click();
  const rows = page.getByRole("main").getByRole("listitem");
  await until(async () => (await rows.count()) === 3);
  await assertAccessible(page);
  await page.getByRole("searchbox").fill("sqlite");
  await until(async () => (await rows.count()) === 1);
  await rows.click();
  await page.getByText("from Chrome on Linux").waitFor();
});

test("a phone pairs by code, and a long question keeps its context and actions in view", async (t) => {
  const place = sandbox(t).repo("shop").init();
  place.write({ "a.png": png(1600, 1000), "b.png": png(900, 1400) });
  const id = ask(place, {
    question: `Which layout?\n\n\`\`\`js\n${"wide(); ".repeat(60)}\n\`\`\`\n\n${"More to read.\n\n".repeat(60)}${"x".repeat(300)}`,
    images: [
      { path: "a.png", alt: "First" },
      { path: "b.png", alt: "Second", caption: "With a sidebar" },
    ],
  });
  const { port } = await serve(t, place, "--public-url", "http://inbox.test");
  const page = await visit(t, `http://inbox.test:${port}`, PHONE);
  await page.getByLabel("Pairing code").fill("0000-0000-0000-0000");
  await button(page, "Pair").tap();
  await page.getByText("wrong, used or out of date").waitFor();
  await assertAccessible(page);
  await page
    .getByLabel("Pairing code")
    .fill(place.json("postbox", "pair", "--name", "Pixel").code.toLowerCase());
  await button(page, "Pair").tap();

  await page.getByRole("link", { name: "Which layout?" }).tap();
  await button(page, "Options").tap();
  await button(page, "Options").waitFor({ state: "detached" });
  await button(page, "First").tap();
  const viewer = page.getByRole("dialog");
  const touch = await page.context().newCDPSession(page);
  async function drag(from, to) {
    for (const [type, xs] of [
      ["touchStart", from],
      ["touchMove", to],
      ["touchEnd", []],
    ])
      await touch.send("Input.dispatchTouchEvent", {
        type,
        touchPoints: xs.map((x, id) => ({ x, y: 400, id })),
      });
  }
  await drag([300], [100]);
  await viewer.getByText("With a sidebar").waitFor();
  await drag([170, 220], [120, 270]);
  await viewer.getByText("300%").waitFor();
  await page.keyboard.press("0");
  await viewer.getByText("100%").waitFor();
  await page.keyboard.press("ArrowLeft");
  await viewer.getByRole("img", { name: "First" }).waitFor();
  await assertAccessible(page);
  await button(page, "Close").tap();

  await page.getByText("Postgres").tap();
  for (const fixed of [page.getByText("shop", { exact: true }), button(page, "Send answer")]) {
    const { x, y, width, height } = await fixed.boundingBox();
    assert.ok(y >= 0 && y + height <= PHONE.viewport.height && x + width <= PHONE.viewport.width);
  }
  assert.equal(
    await page.locator(".answer .scroll").evaluate((box) => box.scrollWidth - box.clientWidth),
    0,
  );
  await assertAccessible(page);
  await send(page);
  await heading(page, "Nothing to decide");
  assert.deepEqual(
    [resolution(place, id).selectedValues, resolution(place, id).by.device],
    [["postgres"], "Pixel"],
  );

  place.pappra("postbox", "revoke", "Pixel");
  await heading(page, "Let this browser in");
  await shows(page, "This device was revoked");
  await page.reload();
  await shows(page, "This device was revoked");
});

test("a revision that arrives mid-answer keeps the note, and must be read first", async (t) => {
  const place = sandbox(t);
  const asker = agent(place, "one");
  const { questionId } = await asker.ask(QUESTION);
  const page = await visit(t, (await serve(t, place)).link);
  await page.getByRole("radio", { name: "Redis" }).check();
  await note(page).fill("Mind the cost");

  await change(asker, questionId, "revise", {
    ...QUESTION,
    question: "Which store should we drop?",
  });
  await heading(page, "Which store should we drop?");
  assert.equal(await button(page, "Send answer").isDisabled(), true);
  await page.getByText("Earlier versions").click();
  await page.getByText(QUESTION.question).waitFor();
  await assertAccessible(page);

  await button(page, "I have read it").click();
  await send(page);
  await heading(page, "Nothing to decide");
  const { revision, note: sent } = resolution(place, questionId);
  assert.deepEqual([revision, sent], [2, "Mind the cost"]);
});

test("a page outlives its server, and shows who answered meanwhile", async (t) => {
  const place = sandbox(t);
  const first = ask(place);
  const server = await serve(t, place);
  const page = await visit(t, server.link);
  await page.getByRole("radio", { name: "Redis" }).check();
  await note(page).fill("Half written");

  await server.kill();
  await page.getByText("Trying again").waitFor();
  await button(page, "Send answer").click();
  await lookAway(page);
  await page.getByRole("alert").getByText("cannot be reached").waitFor();
  const second = ask(place, { question: "Asked meanwhile?" });
  await serve(t, place, "--port", server.port);
  await page.getByRole("link", { name: "Asked meanwhile?" }).waitFor();
  await page.getByRole("alert").getByText("is back").waitFor();
  assert.equal(await page.getByText("cannot be reached").count(), 0);
  await page.reload();
  await send(page);
  await heading(page, "Asked meanwhile?");
  assert.equal(resolution(place, first).note, "Half written");

  await note(page).fill("Too late");
  place.pappra("postbox", "answer", second, "postgres");
  await shows(page, "Your note was not sent");
  assert.equal(await note(page).inputValue(), "Too late");
  assert.equal(await page.getByRole("radio", { name: "Postgres" }).isChecked(), true);
});

test("a chat that cannot start blocks no answer, and stale chat settings are not saved", async (t) => {
  const place = sandbox(t);
  const id = ask(place);
  const { link, api } = await serve(t, place);
  const page = await visit(t, link);
  await button(page, "Chat").click();
  await button(page, "Retry").waitFor();
  await assertAccessible(page);
  await page.getByRole("radio", { name: "Redis" }).check();
  await send(page);
  await heading(page, "Nothing to decide");
  assert.deepEqual(resolution(place, id).selectedValues, ["redis"]);

  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByLabel("Effort").selectOption("high");
  await api("PUT", "/api/settings", { revision: 0, chat: { model: "acme/large", effort: "low" } });
  await button(page, "Save").click();
  await page.getByText("changed on another device").waitFor();
  await until(async () => (await page.getByLabel("Effort").inputValue()) === "low");
  await page.getByLabel("Effort").selectOption("max");
  await button(page, "Save").click();
  await page.getByText("Saved", { exact: true }).waitFor();
  assert.deepEqual((await api("GET", "/api/settings")).chat, {
    model: "acme/large",
    effort: "max",
  });
});

test("tabs left open do not use up the browser's connections, and keep their count", async (t) => {
  const place = sandbox(t);
  const { link, url } = await serve(t, place);
  const page = await visit(t, link);
  let hidden;
  for (let tabs = 0; tabs < 6; tabs++) {
    hidden = await page.context().newPage();
    // A headless browser hides no tab.
    await hidden.addInitScript(() => Object.defineProperty(document, "hidden", { value: true }));
    await hidden.goto(url);
  }
  ask(place);
  await heading(page, QUESTION.question);
  await until(async () => (await hidden.title()) === "(1) Postbox");
});

test("markup in any field stays text, on every screen", async (t) => {
  const markup = (field) =>
    `<img class=planted src=x onerror=alert(1)><b class=planted>${field}</b>`;
  const app = workspace(t, {
    ".pi-postbox.json": { name: markup("project"), description: markup("about") },
  });
  app.git("switch", "-qc", "<b>branch</b>");
  app.pappra(
    "checkpoint",
    "--task",
    "one",
    "--objective",
    markup("objective"),
    "--decision",
    markup("decision"),
  );
  app.write({ "a.png": png(40, 30) });
  const links = "[a](javascript:alert(1)) ![b](/icon.svg) [c](/settings) <script>alert(1)</script>";
  ask(app, {
    question: `${markup("title")}\n\n${markup("body")}\n\n${links}\n\n\`\`\`html\n${markup("code")}\n\`\`\`\n\n| ${markup("cell")} |\n|-|`,
    ambiguity: markup("ambiguity"),
    options: [
      {
        value: `"]${markup("value")}`,
        label: markup("label"),
        description: markup("description"),
        impact: markup("impact"),
      },
    ],
    images: [{ path: "a.png", alt: markup("alt"), caption: markup("caption") }],
  });
  const { url } = await serve(t, app);
  const page = await visit(
    t,
    url + new URL(app.json("postbox", "pair", "--name", markup("device")).link).hash,
  );
  async function assertShown(...fields) {
    for (const field of fields)
      await page.getByRole("main").getByText(markup(field)).first().waitFor();
    assert.equal(await page.locator(".planted, b, .prose :is(a, img, script)").count(), 0);
    await assertAccessible(page);
  }

  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByLabel("Name of the machine").fill(markup("machine"));
  await page.keyboard.press("Enter");
  await assertShown("device");
  await page.getByRole("link", { name: "Tasks" }).click();
  await page.getByRole("link", { name: markup("objective") }).click();
  await assertShown("project", "decision", "title");
  await page.getByRole("link", { name: "Inbox" }).click();
  await assertShown(
    "body",
    "code",
    "cell",
    "ambiguity",
    "label",
    "description",
    "impact",
    "caption",
    "objective",
    "machine",
  );
  await page.keyboard.press("1");
  await note(page).fill(markup("note"));
  await send(page);
  await heading(page, "Nothing to decide");
  await page.getByRole("link", { name: "History" }).click();
  await assertShown("title", "label", "note", "device");
});

test("paths and patterns keep their marks, and Other takes what is typed, in every tab", async (t) => {
  const place = sandbox(t);
  const labels = ["Delete __pycache__", "src/*.ts and lib/*.ts", "Match \\d+\\.\\d+ or 2*3*4"];
  const question = "Edit __init__.py and src/**/*.ts or src/**/*.js?";
  const id = ask(place, {
    question,
    options: labels.map((label, n) => ({ value: `v${n}`, label })),
  });
  const page = await visit(t, (await serve(t, place)).link);
  await heading(page, question);
  for (const label of labels) await page.getByText(label, { exact: true }).waitFor();

  const other = await page.context().newPage();
  await other.goto(page.url());
  await heading(other, question);
  await page.bringToFront();
  await page.getByRole("radio", { name: /Other/ }).check();
  await page.keyboard.type("use 2");
  await other.bringToFront();
  await until(async () => (await note(other).inputValue()) === "use 2");
  await send(other);
  const { selectedValues, note: sent } = await until(() => resolution(place, id));
  assert.deepEqual([selectedValues, sent], [["other"], "use 2"]);
});

test("text that is hard to parse is still shown and answerable", async (t) => {
  const place = sandbox(t);
  const texts = ["*a ", "[", "> ", "- ", "`a``", "<a ", "a@", "|a"].map((piece) =>
    piece.repeat(128_000).slice(0, 128_000),
  );
  const id = ask(place, {
    options: texts.map((description, at) => ({ value: `${at}`, label: `Hard ${at}`, description })),
  });
  const page = await visit(t, (await serve(t, place)).link);
  await read(page, QUESTION.question);
  for (const key of ["1", "Enter"]) await page.keyboard.press(key);
  await heading(page, "Nothing to decide");
  await lookAway(page);
  assert.deepEqual((await until(() => resolution(place, id))).selectedValues, ["0"]);
});

test("a question with no options is answered in words", async (t) => {
  const place = sandbox(t);
  const id = ask(place, { question: "What shall it be called?", mode: "text", options: undefined });
  const page = await visit(t, (await serve(t, place)).link);
  await read(page, "What shall it be called?");
  assert.equal(await page.getByRole("radio").count(), 0);
  assert.equal(await button(page, "Send answer").isDisabled(), true);
  await page.getByRole("textbox", { name: "Answer" }).fill("Otter");
  await assertAccessible(page);
  await send(page);
  const { selectedValues, note: words } = resolution(place, id);
  assert.deepEqual([selectedValues, words], [undefined, "Otter"]);
});
