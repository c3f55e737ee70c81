// Agents on another machine, through a link that loses requests and replies.
import assert from "node:assert/strict";
import { test } from "node:test";

import { listen } from "./support/http.mjs";
import { serve } from "./support/inbox.mjs";
import { connect } from "./support/mcp.mjs";
import { agent, ask, change, DRAFT, hook, ok, png } from "./support/postbox.mjs";
import { sandbox, workspace } from "./support/sandbox.mjs";
import { until } from "./support/until.mjs";

async function start(t) {
  const desk = sandbox(t);
  const server = await serve(t, desk);
  const machine = (url = server.url) => {
    const { token } = desk.json("postbox", "pair", "--agent");
    return workspace(t).with({ PAPPRA_POSTBOX_URL: url, PAPPRA_POSTBOX_TOKEN: token });
  };
  return { desk, server, machine };
}

/**
 * Passes requests on. While `link.loses` says so, the server acts and its reply is dropped.
 * `link.heartbeat` sends the last heartbeat again, as a slow network may deliver it.
 */
async function lossyLink(t, to) {
  const link = { loses: () => false, calls: 0, protocol: undefined };
  const proxy = await listen(async (request, response) => {
    link.calls++;
    const { authorization, "x-postbox-client-protocol-version": protocol } = request.headers;
    const headers = {
      authorization,
      "x-postbox-client-protocol-version": link.protocol ?? protocol,
    };
    const forward = () => fetch(to + request.url, { method: "POST", headers, body: request.body });
    if (request.body.includes('"joins":true')) link.heartbeat = forward;
    const reply = await forward().catch(() => {});
    const text = await reply?.text().catch(() => {});
    if (text === undefined || link.loses()) return request.socket.destroy();
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(text);
  });
  t.after(proxy.close);
  return Object.assign(link, { url: proxy.url });
}

test("every call works over HTTP, images and waiting included, and stores nothing on the agent's machine", async (t) => {
  const { server, machine } = await start(t);
  const icon = '<svg xmlns="http://www.w3.org/2000/svg"/>';
  const far = machine().write({
    "a.png": png(3, 2),
    "icon.svg": icon,
    ".pi-postbox.json": { name: "Shop", icon: "icon.svg" },
  });
  const [asker, peer] = [agent(far, "a"), agent(far, "b")];
  const id = await ask(asker, { images: [{ path: "a.png", alt: "A" }] });
  assert.equal(
    (await asker.ask({ ...DRAFT, images: [{ path: "icon.svg", alt: "A" }] })).code,
    "image_format",
  );
  const { requests, projects } = await server.api("GET", "/api/state");
  for (const [image, type] of [
    [requests[0].images[0].imageId, "image/png"],
    [projects[0].iconId, "image/svg+xml"],
  ]) {
    const reply = await fetch(`${server.url}/media/images/${image}`, {
      headers: { authorization: `Bearer ${server.token}` },
    });
    assert.equal(reply.headers.get("content-type"), type);
  }

  await ok(change(asker, id, "revise", { question: "Which store?", ambiguity: "Still" }));
  assert.equal((await change(peer, id, "cancel")).code, "wrong_owner");
  assert.equal((await peer.recoverQuestionAnswer(id)).code, "owner_not_offline");
  assert.equal((await peer.getQuestionHistory(id)).revisions.length, 1);
  assert.deepEqual((await peer.listQuestions({ scope: "repository" })).questions, [
    { questionId: id, question: "Which store?" },
  ]);
  assert.equal((await peer.listOwners()).owners.length, 2);

  const waiting = asker.wait();
  const owners = [{ harness: "pi", ownerId: "a" }];
  await until(
    async () => (await peer.getOwnerStatus({ owners })).owners[0].state === "waiting_for_postbox",
  );
  await server.api("POST", `/api/requests/${id}/answer`, { selectedValues: ["pg"] });
  assert.equal((await waiting).type, "answer");
  assert.equal((await asker.listQuestionStatus()).statuses[0].readState, "unread");
  assert.deepEqual((await asker.getAnswer(id)).answer, ["pg"]);
  assert.equal(
    far.at(far.env.HOME).exists(".local/share/pappra/postbox/default/postbox.sqlite"),
    false,
  );
});

test("a token sees only what came through it, cannot pass for another's owner, and cannot answer", async (t) => {
  const { desk, machine } = await start(t);
  const [one, two] = [machine(), machine()];
  const [local, mine] = [await ask(agent(desk, "a")), await ask(agent(one, "a"))];
  const other = agent(two, "a");
  assert.deepEqual((await other.listQuestions({ scope: "global" })).questions, []);
  assert.deepEqual((await other.getQuestions({ questionIds: [local, mine] })).questions, []);
  assert.equal((await other.getAnswer(mine)).code, "question_not_found");
  assert.equal((await other.ask({ ...DRAFT, parentQuestionId: local })).code, "parent_not_found");
  assert.equal(one.json("postbox", "answer", mine, "pg").code, "agent_cannot_answer");
  assert.deepEqual([one.json("postbox", "list").total, desk.json("postbox", "list").total], [1, 2]);
  assert.equal(
    one.with({ PAPPRA_POSTBOX_TOKEN: "wrong" }).json("postbox", "list").code,
    "unauthorized",
  );
  assert.equal(
    one.with({ PAPPRA_POSTBOX_TOKEN: "" }).json("postbox", "list").code,
    "postbox_token_missing",
  );
});

test("a lost reply doubles nothing, within a call or in the next one", async (t) => {
  const { desk, server, machine } = await start(t);
  const link = await lossyLink(t, server.url);
  const asker = agent(machine(link.url), "a");
  const total = () => desk.json("postbox", "list").total;
  let losses = 2;
  link.loses = () => losses-- > 0;
  const questionId = await ask(asker);
  losses = 2;
  const revision = {
    action: "revise",
    questionId,
    expectedRevision: 1,
    expectedOwnerRevision: 1,
    question: "New?",
    ambiguity: "Yes",
  };
  assert.deepEqual([(await asker.writeQuestion(revision)).revision, total()], [2, 1]);

  link.loses = () => true;
  const unheard = await asker.ask(DRAFT);
  assert.deepEqual(
    [unheard.status, unheard.code, total()],
    ["unavailable", "postbox_unreachable", 2],
  );
  link.loses = () => false;
  await ask(asker);
  assert.equal(total(), 2, "the same input is the same call until a reply has come");
  await ask(asker);
  assert.equal(total(), 3);

  link.protocol = "0";
  assert.deepEqual([(await asker.ask(DRAFT)).code, total()], ["protocol_mismatch", 3]);
});

test("a wait that begins during an outage ends with the answer", async (t) => {
  const { server, machine } = await start(t);
  const link = await lossyLink(t, server.url);
  const asker = agent(machine(link.url), "a");
  const [id, before] = [await ask(asker), link.calls];
  link.loses = () => true;
  const waiting = asker.wait();
  await until(() => link.calls > before + 1);
  await server.api("POST", `/api/requests/${id}/answer`, { selectedValues: ["pg"] });
  link.loses = () => false;
  assert.equal((await waiting).questionId, id);
});

test("a heartbeat that arrives after the farewell does not bring the agent back", async (t) => {
  const { server, machine } = await start(t);
  const link = await lossyLink(t, server.url);
  const { call, child } = await connect(t, machine(link.url).init("--postbox"));
  const presence = async () => (await server.api("GET", "/api/state")).sessions[0].presence;
  await call("write_question", { action: "create", ...DRAFT });
  await until(() => link.heartbeat);
  assert.equal(await presence(), "live");
  child.stdin.end();
  await until(async () => (await presence()) === "offline");
  assert.equal((await link.heartbeat()).status, 200);
  assert.equal(await presence(), "offline");
});

test("hooks call no remote inbox, and tell what the MCP server last heard from it", async (t) => {
  const { server, machine } = await start(t);
  const link = await lossyLink(t, server.url);
  const far = machine(link.url).init("--postbox").as("a");
  await hook(far, "a", "SessionStart", { source: "startup" });
  assert.equal(link.calls, 0);
  far.pappra("checkpoint", "--task", "db", "--objective", "Pick a store");
  const first = await connect(t, far);
  const { questionId } = JSON.parse(
    await first.call("write_question", { action: "create", ...DRAFT }),
  );
  first.child.kill("SIGKILL");
  const { child } = await connect(t, far);
  await server.api("POST", `/api/requests/${questionId}/answer`, { selectedValues: ["lite"] });
  let prompts = 0;
  await until(async () =>
    /SQLite \(lite\)/.test(
      await hook(far, "a", "UserPromptSubmit", { prompt: `Go on ${prompts++}` }),
    ),
  );
  child.kill();
  assert.doesNotMatch(await hook(far, "a", "UserPromptSubmit", { prompt: "Again" }), /SQLite/);

  assert.match((await far.start("resume").done).stdout, /Decided by a person:\n.*SQLite/);
  await server.kill();
  assert.match(
    await hook(far, "b", "SessionStart", { source: "startup" }),
    /Decided by a person:\n.*SQLite[^]*as last heard/,
  );
  const status = await far.start("postbox", "status", "--json").done;
  assert.deepEqual([status.status, JSON.parse(status.stdout).connected], [3, false]);
});
