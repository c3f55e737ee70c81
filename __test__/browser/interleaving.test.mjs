// A person's keys and taps, at their speed, among agents' revisions and answers from elsewhere.
// Whatever the order, the page posts only what the person decided. PAPPRA_SEEDS=0..20 tries more orders.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { QUESTION } from "../support/inbox.mjs";
import { agent, change } from "../support/postbox.mjs";
import { sandbox } from "../support/sandbox.mjs";
import { seeded } from "../support/work.mjs";
import { button, read, serve, tapTwice, until, useBrowser, watchPosts } from "./support.mjs";

const visit = useBrowser();
const [FIRST_SEED, END_SEED] = (process.env.PAPPRA_SEEDS ?? "0..1").split("..").map(Number);
const QUESTIONS = 30;
const STEPS = 16;
const SENTENCES = [" and keep 1 backup", "is 1 faster", "just 2", "2 or 1", "ok 1", "k so 2"];

const titleOf = (number, revision) => `Part ${number}, revision ${revision}?`;

for (let seed = FIRST_SEED; seed < END_SEED; seed++)
  test(`only what the person decided is posted, with seed ${seed}`, async (t) => {
    const below = seeded(seed);
    const pick = (list) => list[below(list.length)];
    const place = sandbox(t);
    const [asker, elsewhere] = [agent(place, "asker"), agent(place)];
    const ids = [];
    for (let number = 0; number < QUESTIONS; number++)
      ids.push((await asker.ask({ ...QUESTION, question: titleOf(number, 1) })).questionId);
    const { link, api } = await serve(t, place);
    const page = await visit(t, link);
    // The worst case: every question has a draft that is ready to go.
    await page.evaluate((all) => {
      const draft = { values: ["redis"], note: "", revision: 1, savedAt: Date.now() };
      for (const id of all) localStorage.setItem(`draft:${id}`, JSON.stringify(draft));
    }, ids);
    await page.reload();
    const posts = watchPosts(page);
    const type = (text) => page.keyboard.type(text, { delay: pick([40, 70, 110]) });

    /** Opens a pending question, and reads it. */
    async function look() {
      await page.keyboard.press("Escape");
      const row = page
        .getByRole("complementary")
        .getByRole("link")
        .nth(pick([0, 1, 2]));
      const title = await row.locator(".title").innerText();
      await row.click();
      await read(page, title);
      if (await button(page, "I have read it").isVisible())
        await button(page, "I have read it").click();
      const [number, revision] = title.match(/\d+/g).map(Number);
      return { id: ids[number], number, revision };
    }

    const decided = [];
    async function choose({ id, revision }) {
      const at = pick([0, 1]);
      await page.keyboard.press("Escape");
      await page.keyboard.press(String(at + 1));
      decided.push(`answer ${id} ${revision} ${QUESTION.options[at].value}`);
    }
    /** A button may have gone with its question. */
    async function tap(name) {
      const target = button(page, name);
      await tapTwice(page, target, pick([100, 250, 400]), { timeout: 1500 }).catch((cause) => {
        if (cause.name !== "TimeoutError") throw cause;
      });
    }
    const acts = [
      async (seen) => {
        await choose(seen);
        await page.keyboard.press("Enter");
        await sleep(pick([80, 300, 800]));
        await page.keyboard.press("Enter");
      },
      async (seen) => {
        await choose(seen);
        await tap("Send answer");
        await type(`${pick(SENTENCES)}\n`);
      },
      async ({ id, revision }) => {
        decided.push(`cancel ${id} ${revision} `);
        await tap("Cancel question");
        await tap("Yes, cancel it");
      },
      () => type(`nUse Redis${pick(SENTENCES)}\n`),
      () => type(`${pick(SENTENCES)}\n`),
      async () => {
        await type("c");
        await type(`${pick(SENTENCES)}\n`);
      },
    ];
    const interferences = [
      () => {},
      () => {},
      ({ id, number, revision }) =>
        change(asker, id, "revise", { ...QUESTION, question: titleOf(number, revision + 1) }),
      ({ id }) => elsewhere.answer({ questionId: id, selectedValues: ["postgres"] }),
      ({ id }) => elsewhere.cancel({ questionId: id }),
    ];

    for (let step = 0; step < STEPS; step++) {
      const seen = await look();
      const interfere = pick(interferences);
      const meanwhile = sleep(pick([0, 100, 400, 900])).then(() => interfere(seen));
      await Promise.all([pick(acts)(seen), meanwhile]);
      await sleep(100);
    }

    const posted = (await posts()).map(
      ({ action, id, expectedRevision, selectedValues = [] }) =>
        `${action} ${id} ${expectedRevision} ${selectedValues.join()}`,
    );
    assert.deepEqual(
      posted.filter((post) => !decided.includes(post)),
      [],
    );
    const stored = await until(async () => {
      const { requests } = await api("GET", "/api/requests");
      const own = requests.filter(({ resolution }) => resolution?.by.deviceId);
      return own.length > 0 && own;
    }, "some decision to arrive");
    for (const { questionId, status, revision, resolution } of stored) {
      const action = status === "answered" ? "answer" : "cancel";
      const outcome = `${action} ${questionId} ${revision} ${resolution.selectedValues ?? ""}`;
      assert.ok(decided.includes(outcome), outcome);
    }
  });
