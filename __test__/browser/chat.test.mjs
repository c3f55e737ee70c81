// Question Chat's panel, with a scripted host.
import assert from "node:assert/strict";
import { test } from "node:test";

import { QUESTION } from "../support/inbox.mjs";
import { hook } from "../support/postbox.mjs";
import { sandbox, workspace } from "../support/sandbox.mjs";
import { scriptPi } from "../support/scripted-pi.mjs";
import {
  ask,
  assertAccessible,
  button,
  heading,
  holdRequests,
  link,
  pause,
  PHONE,
  read,
  resolution,
  send,
  serve,
  shows,
  until,
  useBrowser,
  watchPosts,
} from "./support.mjs";

const visit = useBrowser();
const message = (page) => page.getByRole("textbox", { name: "Message" });

async function openChat(page) {
  await button(page, "Chat").click();
  await shows(page, "Pi · acme/");
}

async function say(page, text) {
  await message(page).fill(text);
  await page.keyboard.press("Enter");
}

for (const [name, options] of [
  ["beside the question", undefined],
  ["over the question", { viewport: { width: 1100, height: 800 } }],
  ["on a phone", PHONE],
])
  test(`with Chat ${name}, what is typed after any of its buttons goes to the chat`, async (t) => {
    const place = scriptPi(sandbox(t));
    const id = ask(place);
    const { link: pairing, url } = await serve(t, place);
    const page = await visit(t, pairing, options);
    await page.goto(`${url}/q/${id}`);
    const posts = watchPosts(page);
    await read(page, QUESTION.question);
    async function typeAfter(pressed, text) {
      await button(page, pressed).click();
      await button(page, "Teach me").waitFor();
      await page.keyboard.type(`${text}\n`, { delay: 30 });
      await shows(page, `heard: ${text}`);
      await button(page, "Teach me").waitFor();
    }
    await typeAfter("Chat", "is 1 faster");
    await typeAfter("Elaborate", "2 or 1");
    await message(page).fill("Hello");
    await typeAfter("Send", "1 then");
    await say(page, "hang");
    await shows(page, "heard: hang");
    await typeAfter("Stop", "2 then");
    await shows(page, "Stopped here");
    await assertAccessible(page);
    assert.deepEqual(await posts(), []);
  });

test("ten tabs with Chat open all stay live and can answer, also when the newest closes", async (t) => {
  const place = scriptPi(sandbox(t));
  const id = ask(place);
  // Over plain HTTP, where a page has no Web Locks.
  const { port, link: pairing } = await serve(t, place, "--public-url", "http://inbox.test");
  const first = await visit(t, `http://inbox.test:${port}/${new URL(pairing).hash}`);
  const tabs = [first];
  await openChat(first);
  while (tabs.length < 11) {
    const tab = await first.context().newPage();
    await tab.goto(first.url());
    await openChat(tab);
    tabs.push(tab);
  }
  await tabs.pop().close();
  await say(first, "Hello all");
  for (const tab of tabs) await shows(tab, "heard: Hello all");
  await first.getByRole("radio", { name: "Redis" }).check();
  await send(first);
  assert.deepEqual(resolution(place, id).selectedValues, ["redis"]);
  await shows(tabs[9], "The question was answered from Chrome on Linux, so its conversation");
});

test("a chat keeps the model that it names, says in words that it fails, and can start anew", async (t) => {
  const place = scriptPi(sandbox(t), "acme/broken");
  ask(place);
  const page = await visit(t, (await serve(t, place)).link);
  await openChat(page);
  scriptPi(place, "acme/large");
  await say(page, "Hello");
  await shows(page, "The model failed (429): Out of credit.");
  await shows(page, "The reply broke off here");
  await shows(page, "Pi · acme/broken");
  await assertAccessible(page);

  await button(page, "Start anew").click();
  await shows(page, "Pi · acme/large");
  await shows(page, "The chat was started anew");
  await say(page, "Again");
  await shows(page, "acme/large heard: Again");
  assert.equal(await page.getByText("Hello").count(), 0);
});

test("a message waits for the chat to start, and is never lost, cut or replaced", async (t) => {
  const place = scriptPi(sandbox(t));
  ask(place);
  const page = await visit(t, (await serve(t, place)).link);
  const release = await holdRequests(page, /\/chat$/);
  await button(page, "Chat").click();
  await shows(page, "Starting…");
  await say(page, "Early");
  release();
  await shows(page, "heard: Early");

  await message(page).fill("Unsent");
  // Close lies where Chat was, so a quick click would be taken for a double tap.
  await pause();
  await button(page, "Close").click();
  await pause();
  await openChat(page);
  assert.equal(await message(page).inputValue(), "Unsent");

  await page.route(/\/messages$/, (route) => route.abort(), { times: 1 });
  await page.keyboard.press("Enter");
  await button(page, "Retry").waitFor();
  await message(page).fill("Replaced");
  await button(page, "Retry").click();
  await shows(page, "heard: Replaced");
  assert.equal(await page.getByText("Unsent").count(), 0);

  await page.keyboard.insertText("x".repeat(8005));
  await shows(page, "5 characters over the limit of 8,000");
  assert.equal((await message(page).inputValue()).length, 8005);
  assert.equal(await button(page, "Send").isDisabled(), true);
});

test("a conversation that is deleted says why", async (t) => {
  const app = scriptPi(workspace(t));
  app.pappra("checkpoint", "--task", "t", "--objective", "Work");
  ask(app.as("first"));
  const page = await visit(t, (await serve(t, app)).link);
  await openChat(page);
  await say(page, "One");
  await shows(page, "heard: One");
  app.as("second").pappra("task", "take");
  await shows(page, "The question passed to another agent");

  await say(page, "Two");
  await shows(page, "heard: Two");
  await hook(app, "second", "SessionEnd");
  await shows(page, "The asking agent’s session ended");
  await until(async () => (await page.getByText("heard:").count()) === 0);
});

test("on a phone, Back closes Chat and stays on the question", async (t) => {
  const place = scriptPi(sandbox(t));
  ask(place);
  const page = await visit(t, (await serve(t, place)).link, PHONE);
  await link(page, QUESTION.question).tap();
  await openChat(page);
  await page.goBack();
  await message(page).waitFor({ state: "detached" });
  await heading(page, QUESTION.question);

  await pause();
  await openChat(page);
  await pause();
  await button(page, "Close").tap();
  await until(() => page.evaluate(() => history.state === null));
  await page.goBack();
  await link(page, QUESTION.question).waitFor();
});
