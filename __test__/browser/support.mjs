// The web inbox in a real Chromium: the one on PATH, or the program that CHROMIUM names.
import assert from "node:assert/strict";
import { after, before } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import axe from "axe-core";
import { chromium } from "playwright-core";

import { which } from "../support/sandbox.mjs";

export { ask, serve } from "../support/inbox.mjs";
export { until } from "../support/until.mjs";

export const DESKTOP = { viewport: { width: 1360, height: 860 } };
export const PHONE = { viewport: { width: 390, height: 780 }, isMobile: true, hasTouch: true };

export function launch(options = {}) {
  const executablePath = process.env.CHROMIUM ?? which("chromium");
  // Under this name the page is no secure context, as on a phone over plain HTTP.
  const args = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP inbox.test 127.0.0.1",
  ];
  return chromium.launch({ executablePath, args, ...options });
}

/** Opens `link` in a new profile. The test fails if the page throws, breaks its policy or calls another origin. */
export async function visit(t, browser, link, options = DESKTOP) {
  const context = await browser.newContext(options);
  const faults = [];
  context.on("weberror", (thrown) => faults.push(thrown.error().stack));
  context.on(
    "console",
    (line) => /Content Security Policy/.test(line.text()) && faults.push(line.text()),
  );
  context.on("request", (request) => {
    const { origin, protocol } = new URL(request.url());
    if (protocol !== "data:" && origin !== new URL(link).origin) faults.push(request.url());
  });
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  const page = await context.newPage();
  await page.goto(link);
  await page.getByRole("main").waitFor();
  return page;
}

/** Fails on whatever axe finds serious or critical, in the light and in the dark. */
export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate("axe.run({ preload: false })");
    const serious = violations.filter(
      ({ impact }) => impact === "serious" || impact === "critical",
    );
    const found = serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    assert.deepEqual(found, [], `${colorScheme}: ${page.url()}`);
  }
}

/** Keeps one browser for the tests of a file. Gives `visit` for it. */
export function useBrowser() {
  let browser;
  before(async () => (browser = await launch()));
  after(() => browser.close());
  return (t, link, options) => visit(t, browser, link, options);
}

export const resolution = (place, id) => place.json("postbox", "show", id).resolution;
export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const link = (page, name) => page.getByRole("link", { name });
export const heading = (page, name) => page.getByRole("heading", { name }).waitFor();
export const note = (page) => page.getByRole("textbox", { name: "Note" });
export const shows = (page, text) => page.getByText(text).first().waitFor();

/** Long enough that the next tap on the same spot is no double tap. */
export const pause = () => sleep(700);

/** Waits for a question, and then for as long as a person would look at it before acting. */
export async function read(page, title) {
  await heading(page, title);
  await pause();
  await page.locator("[aria-disabled=true]").first().waitFor({ state: "detached" });
}

/** Hides the page for a moment, which makes it send what it holds for undoing. */
export function lookAway(page) {
  return page.evaluate(() => {
    Object.defineProperty(document, "hidden", { value: true, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
    delete document.hidden;
  });
}

/** Sends the answer, and waits until the inbox has it. */
export async function send(page) {
  const replied = page.waitForResponse(/\/answer$/);
  await button(page, "Send answer").click();
  await lookAway(page);
  await replied;
}

/** Collects the answers and cancellations that the page posts. */
export function watchPosts(page) {
  const posts = [];
  page.on("request", (request) => {
    const [, id, action] = request.url().match(/requests\/([^/]+)\/(answer|cancel)$/) ?? [];
    if (id) posts.push({ id, action, ...request.postDataJSON() });
  });
  /** Gives them all, with those that the page still held. */
  return async () => {
    await lookAway(page);
    await page.evaluate(() => fetch("/healthz").then(() => {}));
    return posts;
  };
}

/** Two taps on one spot. They carry their own times, so a busy machine cannot stretch the gap. */
export async function tapTwice(page, target, gapMs, { timeout } = {}) {
  await target.click({ trial: true, timeout });
  const { x, y, width, height } = await target.evaluate(
    (element) => element.getBoundingClientRect().toJSON(),
    undefined,
    { timeout },
  );
  const input = await page.context().newCDPSession(page);
  const started = Date.now();
  for (const delay of [0, gapMs]) {
    await sleep(Math.max(0, started + delay - Date.now()));
    for (const type of ["mousePressed", "mouseReleased"])
      await input.send("Input.dispatchMouseEvent", {
        type,
        x: x + width / 2,
        y: y + height / 2,
        button: "left",
        clickCount: 1,
        timestamp: (started + delay) / 1000,
      });
  }
  await input.detach();
}

/** Holds back the replies to matching requests, until the returned function is called. */
export async function holdRequests(page, pattern) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(pattern, (route) => released.then(() => route.continue()).catch(() => {}));
  return release;
}
