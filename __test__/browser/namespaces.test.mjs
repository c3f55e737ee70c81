// Two machines as two network namespaces, joined by one link that is cut and restored.
// The test runs itself again inside the first, so it touches no network of the real machine.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import { QUESTION } from "../support/inbox.mjs";
import { bin, sandbox, which, workspace } from "../support/sandbox.mjs";
import { launch, PHONE, serve, until, visit } from "./support.mjs";

const [DESK, FAR] = ["10.77.0.1", "10.77.0.2"];
const ip = (words, ...inside) => {
  const [program, ...args] = [...inside, which("ip"), ...words.split(" ")];
  execFileSync(program, args);
};

/** Makes the second namespace, and gives the command that enters it. */
async function farMachine(t) {
  const holder = spawn(which("unshare"), ["--net", "sh", "-c", "echo; exec cat"]);
  t.after(() => holder.kill());
  await once(holder.stdout, "data");
  const enter = [which("nsenter"), `--net=/proc/${holder.pid}/ns/net`];
  ip("link set lo up");
  ip(`link add desk type veth peer name far netns ${holder.pid}`);
  ip(`address add ${DESK}/24 dev desk`);
  ip("link set desk up");
  ip(`address add ${FAR}/24 dev far`, ...enter);
  ip("link set far up", ...enter);
  return enter;
}

async function scenario(t) {
  const [enter, ...into] = await farMachine(t);
  const link = (state) => ip(`link set far ${state}`, enter, ...into);
  const desk = sandbox(t);
  const server = await serve(t, desk, "--host", DESK);
  const { token } = desk.json("postbox", "pair", "--agent");
  const far = workspace(t)
    .as("far")
    .with({ PAPPRA_POSTBOX_URL: server.url, PAPPRA_POSTBOX_TOKEN: token });
  const run = async (...args) => {
    const child = spawn(enter, [...into, process.execPath, bin, "postbox", ...args, "--json"], {
      cwd: far.dir,
      env: far.env,
    });
    t.after(() => child.kill());
    return JSON.parse(await text(child.stdout));
  };
  far.write({ "question.json": QUESTION });

  link("down");
  assert.equal((await run("ask", "--input", "question.json")).status, "unavailable");
  const asking = run("ask", "--input", "question.json");
  await sleep(1000);
  link("up");
  const { questionId } = await asking;
  const waiting = run("wait");
  await until(
    async () => (await server.api("GET", "/api/state")).sessions[0].state === "waiting_for_postbox",
  );

  link("down");
  const browser = await launch();
  const page = await visit(t, browser, desk.json("postbox", "pair", "--name", "Phone").link, PHONE);
  t.after(() => browser.close());
  await page.getByText(QUESTION.question).first().click();
  await page.getByRole("radio", { name: /Postgres/ }).check();
  await page.getByRole("button", { name: "Send answer" }).click();
  await until(() => desk.json("postbox", "list").total === 0);
  link("up");

  assert.deepEqual((await waiting).answer, ["postgres"]);
  const { requests } = await server.api("GET", "/api/requests");
  assert.deepEqual(
    requests.map((it) => [it.questionId, it.resolution.by.device]),
    [[questionId, "Phone"]],
  );
  const { revisions } = await server.api("GET", `/api/requests/${questionId}/revisions`);
  assert.deepEqual(
    revisions.map((it) => it.type),
    ["revision", "answered"],
  );
}

test("an agent in one namespace asks, and a paired browser in another answers, across a cut link", async (t) => {
  if (process.env.PAPPRA_TEST_NAMESPACE) return scenario(t);
  const flags = process.getuid() === 0 ? ["--net"] : ["--net", "--map-root-user"];
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined, PAPPRA_TEST_NAMESPACE: "1" };
  const inside = spawnSync(
    which("unshare"),
    [...flags, process.execPath, fileURLToPath(import.meta.url)],
    { env, encoding: "utf8" },
  );
  assert.equal(inside.status, 0, inside.stdout + inside.stderr);
  assert.match(inside.stdout, /pass 1/);
});
