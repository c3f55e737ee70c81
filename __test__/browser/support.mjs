// The web inbox in a real Chromium: the one on PATH, or the program that CHROMIUM names.
import assert from "node:assert/strict";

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
