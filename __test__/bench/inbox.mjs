// The web inbox with many pending questions, in Chromium. Reads /proc, so it runs on Linux.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { DESKTOP, launch, serve, until } from "../browser/support.mjs";
import { agent, ask, DRAFT, ok } from "../support/postbox.mjs";
import { median, report } from "./measure.mjs";

const CHANGES = 41;
const IDLE_SECONDS = 30;
const TICKS_A_SECOND = 100;

export default async function (place) {
  const projects = ["api", "app", "docs", "infra", "site"].map((name) =>
    place.repo(name, {}).init(),
  );
  const agents = Array.from({ length: 20 }, (_, at) =>
    agent(projects[at % projects.length], `agent-${at}`),
  );
  const cleanups = [];
  const browser = await launch();
  try {
    await fill(agents, 1000);
    const server = await serve({ after: (cleanup) => cleanups.push(cleanup) }, place);
    const page = await browser.newPage(DESKTOP);
    await page.goto(server.link);
    // Leaving sooner would cut the pairing short.
    await page.getByRole("main").waitFor();
    await measurePage(page, server, agents[0], "1,000");
    await measureIdle(place, server.pid);

    await fill(agents, 9000);
    await measurePage(page, server, agents[0], "10,000");
  } finally {
    await browser.close();
    for (const cleanup of cleanups) await cleanup();
  }
}

async function fill(agents, count) {
  const detail = "Some background that the person needs in order to decide. ".repeat(10);
  for (const asker of agents) {
    for (let left = count / agents.length; left > 0; left -= 50) {
      const questions = Array.from({ length: 50 }, (_, at) => ({
        ...DRAFT,
        localRef: `q${at}`,
        question: `Which database should hold the records of part ${left - at}?\n\n${detail}`,
      }));
      await ok(asker.writeQuestion({ action: "create_batch", questions }));
    }
  }
}

async function measurePage(page, server, asker, size) {
  const hasTargets = size === "1,000";
  const options = page.getByRole("radio").first();
  const loads = [];
  for (let round = 0; round < 5; round++) {
    const started = performance.now();
    await page.goto(server.url);
    await options.waitFor();
    loads.push(performance.now() - started);
  }
  report(`${size} pending: opening the page, to the first question`, median(loads), {
    unit: " ms",
  });

  // The time at which the queue on screen last changed.
  await page.evaluate(() =>
    new MutationObserver(() =>
      requestAnimationFrame(() => (window.changedAt = Date.now())),
    ).observe(document.querySelector(".queue .count"), {
      subtree: true,
      characterData: true,
      childList: true,
    }),
  );
  const feed = await server.follow();
  const delays = [];
  for (let round = 0; round < CHANGES; round++) {
    await page.evaluate(() => (window.changedAt = 0));
    const started = Date.now();
    await ask(asker);
    await sleep(120 + (round % 20));
    delays.push((await until(() => page.evaluate(() => window.changedAt))) - started);
  }
  report(`${size} pending: from the start of an ask to the page`, median(delays), {
    unit: " ms",
    atMost: hasTargets ? 100 : undefined,
    detail: `slowest of ${CHANGES}: ${Math.max(...delays)} ms`,
  });
  const largest = Math.max(...feed.events.slice(1).map(({ bytes }) => bytes));
  report(`${size} pending: the largest event meanwhile`, largest / 1000, {
    unit: " KB",
    atMost: 5,
  });

  const answers = [];
  for (let round = 0; round < 11; round++) {
    const before = page.url();
    // A question cannot be answered in the moment that it appears.
    await page.locator(".answer button.primary[aria-disabled=false]").waitFor();
    const started = performance.now();
    for (const key of ["1", "Enter"]) await page.keyboard.press(key);
    await page.waitForURL((url) => url.href !== before);
    await options.waitFor();
    answers.push(performance.now() - started);
  }
  report(`${size} pending: answering, to the next question`, median(answers), { unit: " ms" });
}

async function measureIdle(place, pid) {
  const empty = spawn(process.execPath, ["-e", "setInterval(() => {}, 1e6)"], { env: place.env });
  try {
    const before = cpuSeconds(pid);
    await sleep(IDLE_SECONDS * 1000);
    const share = (100 * (cpuSeconds(pid) - before)) / IDLE_SECONDS;
    report("idle server with a page open: share of a core", share, { unit: "%", atMost: 1 });
    report(
      "idle server: resident memory above an empty Node",
      megabytes(pid) - megabytes(empty.pid),
      { unit: " MB", atMost: 25 },
    );
  } finally {
    empty.kill();
  }
}

function cpuSeconds(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) / TICKS_A_SECOND;
}

function megabytes(pid) {
  return readFileSync(`/proc/${pid}/status`, "utf8").match(/VmRSS:\s+(\d+)/)[1] / 1024;
}
