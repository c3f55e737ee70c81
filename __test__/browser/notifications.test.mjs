// The page's and the service worker's side of Web Push. Chromium reaches no push service here, so
// its subscriptions are stand-ins.
import assert from "node:assert/strict";
import { createECDH, randomBytes } from "node:crypto";
import { test } from "node:test";

import { listen } from "../support/http.mjs";
import { sandbox } from "../support/sandbox.mjs";
import { ask, button, link, serve, shows, until, useBrowser } from "./support.mjs";

const visit = useBrowser();
const ALLOWED = { permissions: ["notifications"] };

test("the app can be installed, shows one notification for a project, and withdraws it", async (t) => {
  const place = sandbox(t).repo("shop").init();
  const questionId = ask(place);
  const { link: pairing, url, api } = await serve(t, place);
  const { projectId } = (await api("GET", "/api/state")).projects[0];
  const page = await visit(t, pairing, ALLOWED);
  const devtools = await page.context().newCDPSession(page);
  const { installabilityErrors } = await devtools.send("Page.getInstallabilityErrors");
  assert.deepEqual(
    installabilityErrors.filter(({ errorId }) => errorId !== "in-incognito"),
    [],
  );

  let registrationId;
  devtools.on(
    "ServiceWorker.workerRegistrationUpdated",
    ({ registrations }) => (registrationId ??= registrations[0]?.registrationId),
  );
  await page.evaluate("navigator.serviceWorker.ready");
  await devtools.send("ServiceWorker.enable");
  await until(() => registrationId);
  // As on iOS, a notification does not replace one with the same tag.
  const worker = await until(() => page.context().serviceWorkers()[0]);
  await worker.evaluate(() => {
    const shown = (self.shown = new Set());
    self.registration.getNotifications = async ({ tag }) =>
      [...shown].filter((it) => it.tag === tag);
    const show = self.registration.showNotification.bind(self.registration);
    self.registration.showNotification = (title, options) => {
      const notification = { title, ...options, close: () => shown.delete(notification) };
      shown.add(notification);
      return show(title, options);
    };
  });
  for (const [waiting, body] of [
    [1, "A question is waiting"],
    [2, "2 questions are waiting"],
  ]) {
    const message = { type: "ask.created", projectId, project: "shop", questionId, waiting };
    const data = JSON.stringify(message);
    await devtools.send("ServiceWorker.deliverPushMessage", { origin: url, registrationId, data });
    const shown = () =>
      worker.evaluate(() => [...self.shown].map((it) => `${it.title}: ${it.body} ${it.data.path}`));
    await until(async () => (await shown()).join() === `shop: ${body} /q/${questionId}`, body);
  }

  const count = () =>
    page.evaluate(
      async () => (await (await navigator.serviceWorker.ready).getNotifications()).length,
    );
  await until(async () => (await count()) === 1);
  place.pappra("postbox", "answer", questionId, "redis");
  await until(async () => (await count()) === 0);
});

/** Runs in the page. Each subscription has a new endpoint, and `localStorage` holds the live one. */
function standInForPushService({ origin, keys }) {
  const held = (endpoint) =>
    endpoint && {
      endpoint,
      toJSON: () => ({ endpoint, keys }),
      unsubscribe: async () => localStorage.removeItem("live"),
    };
  PushManager.prototype.getSubscription = async () => held(localStorage.live) ?? null;
  PushManager.prototype.subscribe = async () => {
    if (localStorage.needsTap) throw new Error("a tap is needed");
    localStorage.made = Number(localStorage.made ?? 0) + 1;
    return held((localStorage.live = `${origin}/${localStorage.made}`));
  };
}

test("a subscription that has ended is renewed, or the person is told", async (t) => {
  const pushes = [];
  const dead = new Set();
  const service = await listen(({ url }, reply) => {
    pushes.push(url);
    reply.writeHead(dead.has(url) ? 410 : 201).end();
  });
  t.after(service.close);
  const keys = {
    p256dh: createECDH("prime256v1").generateKeys("base64url"),
    auth: randomBytes(16).toString("base64url"),
  };
  const place = sandbox(t).with({ PAPPRA_POSTBOX_PUSH_ORIGIN: service.url });
  const page = await visit(t, (await serve(t, place)).link, ALLOWED);
  await page.addInitScript(standInForPushService, { origin: service.url, keys });
  const isNotified = () => place.json("postbox", "devices").devices[0].notified;
  async function assertRenewed(act, path) {
    const registered = page
      .context()
      .waitForEvent("response", (reply) => reply.url().endsWith("/subscriptions"));
    await act();
    await registered;
    ask(place);
    await until(() => pushes.at(-1) === path, `a push to ${path}`);
  }
  await page.reload();
  await link(page, "Settings").click();
  await assertRenewed(() => button(page, "Turn on").click(), "/1");

  // The browser has lost it, and the service still accepts pushes, as Apple's does.
  await page.evaluate(() => localStorage.removeItem("live"));
  await assertRenewed(() => page.reload(), "/2");

  // The service has ended it, and the browser still holds it.
  dead.add("/2");
  ask(place);
  await until(() => !isNotified());
  await assertRenewed(() => page.reload(), "/3");

  // The browser tells the worker, as Firefox does.
  const worker = page.context().serviceWorkers()[0];
  const change = (subscription) => {
    self.registration.pushManager.subscribe = async () => subscription;
    const event = new Event("pushsubscriptionchange");
    return new Promise((waitUntil) => self.dispatchEvent(Object.assign(event, { waitUntil })));
  };
  await worker.evaluate(change, { endpoint: `${service.url}/worker`, keys });
  ask(place);
  await until(() => pushes.at(-1) === "/worker");

  await page.evaluate(() => (localStorage.removeItem("live"), (localStorage.needsTap = "yes")));
  await page.reload();
  await shows(page, "Notifications have stopped on this device");
  assert.equal(isNotified(), false);
});
