// The web inbox's server and its commands.
import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { test } from "node:test";

import { InboxService } from "../dist/postbox.js";
import { listen } from "./support/http.mjs";
import { ask, serve } from "./support/inbox.mjs";
import { connect } from "./support/mcp.mjs";
import { sandbox, workspace } from "./support/sandbox.mjs";
import { scriptPi } from "./support/scripted-pi.mjs";
import { until } from "./support/until.mjs";

const RECORD = "../home/.local/share/pappra/postbox/default/server.json";
const recorded = (place) => place.json("postbox", "status").server;

test("a question is answered over HTTP, and a race has one winner", async (t) => {
  const place = sandbox(t);
  const id = ask(place);
  const { api, pair } = await serve(t, place);
  const answer = (body, token) => api("POST", `/api/requests/${id}/answer`, body, token);
  assert.deepEqual(
    (await api("GET", "/api/state")).requests.map((one) => one.questionId),
    [id],
  );

  for (const [body, http, code] of [
    [{ selectedValues: ["mongo"] }, 400, "invalid_request"],
    [{ selectedValues: "redis" }, 400, "config_schema_invalid"],
    [{ selectedValues: ["redis"], expectedRevision: 2 }, 409, "stale_revision"],
    [{ selectedValues: ["redis"], note: "x".repeat(2 << 20) }, 413, "body_too_large"],
  ]) {
    const refused = await answer(body);
    assert.deepEqual([refused.http, refused.ok, refused.code], [http, false, code]);
  }
  assert.equal((await api("POST", "/api/requests/unknown/cancel")).http, 404);
  assert.equal((await api("GET", "/api/requests?status=late")).code, "query_invalid");

  const racers = [
    { value: "redis", ...(await pair("Phone")) },
    { value: "postgres", ...(await pair("Tablet")) },
  ];
  const send = ({ value, token }) => answer({ selectedValues: [value] }, token);
  const replies = await Promise.all(racers.map(send));
  assert.deepEqual(replies.map(({ http }) => http).toSorted(), [200, 409]);
  const winner = racers[replies.findIndex(({ ok }) => ok)];
  const { resolution } = replies.find(({ ok }) => !ok).request;
  assert.deepEqual(
    [resolution.selectedValues, resolution.by.device],
    [[winner.value], winner.device.name],
  );
  assert.equal((await send(winner)).http, 200, "a retry succeeds");

  assert.equal((await api("GET", "/api/history?search=SESSIONS")).requests[0].questionId, id);
  assert.deepEqual((await api("GET", "/api/history?search=invoices")).requests, []);
});

test("answers that were acknowledged survive a kill", async (t) => {
  const place = sandbox(t);
  const ids = Array.from({ length: 6 }, () => ask(place));
  const { api, kill } = await serve(t, place);
  const acknowledged = [];
  await Promise.allSettled(
    ids.map(async (id) => {
      const { ok } = await api("POST", `/api/requests/${id}/answer`, { selectedValues: ["redis"] });
      if (ok && acknowledged.push(id) === 2) await kill();
    }),
  );
  const { requests } = await (await serve(t, place)).api("GET", "/api/requests");
  assert.equal(requests.length, ids.length);
  assert.ok(acknowledged.length >= 2);
  for (const id of acknowledged)
    assert.equal(requests.find((one) => one.questionId === id).status, "answered");
});

test("the feed gives a snapshot, then only what changed, until its device is revoked", async (t) => {
  const place = sandbox(t);
  const first = ask(place);
  const { api, follow, pair } = await serve(t, place);
  const { token } = await pair("Phone");
  const feed = await follow(token);
  const sent = (name) =>
    feed.events.filter((one) => one.name === name).flatMap(({ requests }) => requests);
  assert.deepEqual(
    sent("snapshot").map((one) => one.questionId),
    [first],
  );

  const second = ask(place, { question: `Long?\n${"text ".repeat(20_000)}` });
  place.pappra("postbox", "cancel", first);
  await until(() => sent("changes").length === 2);
  assert.deepEqual(
    sent("changes").map((one) => [one.questionId, one.status]),
    [
      [second, "pending"],
      [first, "cancelled"],
    ],
  );
  assert.ok(feed.events.every(({ bytes }) => bytes < 5000));

  assert.match(
    place.pappra("postbox", "devices"),
    /^d-\w{8} {2}Phone {2}paired {2}used just now\n$/,
  );
  assert.equal(
    (await api("POST", "/api/pair", { name: "Friend" }, token)).http,
    401,
    "a device lets in no other",
  );
  place.pappra("postbox", "revoke", "Phone");
  await until(() => feed.ended);
  assert.equal((await api("GET", "/api/state", undefined, token)).http, 401);
  assert.equal(place.json("postbox", "revoke", "Phone").code, "device_unknown");
});

test("open pages start over when the store is swapped", async (t) => {
  const place = sandbox(t);
  for (const question of ["One?", "Two?"]) ask(place, { question });
  const { follow, database } = await serve(t, place);
  const feed = await follow();
  place.remove(database);
  const id = ask(place);
  await until(() => feed.ended);
  assert.deepEqual(
    (await follow()).events[0].requests.map((one) => one.questionId),
    [id],
  );
});

test("a project's icon cannot run, and its tasks can be read", async (t) => {
  const icon = '<svg xmlns="http://www.w3.org/2000/svg"/>';
  const app = workspace(t, { "icon.svg": icon, ".pi-postbox.json": { icon: "icon.svg" } });
  app.pappra(
    "checkpoint",
    "--task",
    "login",
    "--objective",
    "Fix login",
    "--decision",
    "Keep cookies",
  );
  ask(app);
  const { api, url, token } = await serve(t, app.at(".."));
  const [{ projectId, iconId }] = (await api("GET", "/api/state")).projects;

  const load = (headers) =>
    fetch(`${url}/media/images/${iconId}`, {
      headers: { authorization: `Bearer ${token}`, ...headers },
    });
  const { headers } = await load();
  assert.match(headers.get("content-security-policy"), /default-src 'none'.*sandbox/);
  assert.equal(headers.get("x-content-type-options"), "nosniff");
  assert.equal((await load({ "if-none-match": headers.get("etag") })).status, 304);

  // Reading may renew a cache.
  const records = () => Object.entries(app.snapshot()).filter(([path]) => !path.endsWith(".bin"));
  const before = records();
  assert.equal(
    (await api("GET", `/api/projects/${projectId}/tasks`)).tasks[0].objective,
    "Fix login",
  );
  const { notes, log } = await api("GET", `/api/projects/${projectId}/tasks/login`);
  assert.deepEqual([notes[0].text, log.total], ["Keep cookies", 1]);
  assert.deepEqual(records(), before);
});

test("`serve` names what stops it", async (t) => {
  const place = sandbox(t);
  const { port, url } = await serve(t, place);
  const refusal = (...flags) => place.json("postbox", "serve", "--profile", "other", ...flags);

  assert.match(
    place.json("postbox", "serve", "--port", "0").message,
    RegExp(`already runs at ${url}`),
  );
  assert.equal(refusal("--port", port).code, "port_taken");
  assert.equal(refusal("--port", "0", "--public-url", "inbox.test/x").code, "public_url_invalid");
  assert.equal(refusal("--port", "0", "--session-hide-after", "soon").code, "period_invalid");
  place.write({ "notes.txt": "not a database ".repeat(100) });
  assert.equal(refusal("--port", "0", "--database", "notes.txt").code, "postbox_damaged");

  const remote = place.with({ PAPPRA_POSTBOX_URL: url, PAPPRA_POSTBOX_PORT: port });
  assert.equal(remote.json("postbox", "open", "--profile", "other").code, "inbox_elsewhere");
  const opened = place
    .with({ PAPPRA_POSTBOX_PORT: port })
    .json("postbox", "open", "--profile", "other");
  assert.equal(opened.message, `the inbox did not start: port ${port} of 127.0.0.1 is taken`);
});

test("`open` starts one server and hands the browser a link that works once", async (t) => {
  const box = sandbox(t).write({ "../tools/browser": '#!/bin/sh\necho "$1" > "$HOME/opened"\n' });
  chmodSync(box.path("../tools/browser"), 0o755);
  const place = box.with({ BROWSER: "browser", PAPPRA_POSTBOX_PORT: "0" });
  try {
    const racing = [1, 2].map(() => place.start("postbox", "open", "--no-browser", "--json").done);
    const [one, two] = (await Promise.all(racing)).map(({ stdout }) => JSON.parse(stdout));
    const { url, link } = place.json("postbox", "open");
    assert.deepEqual([one.url, two.url], [url, url]);
    await until(
      () => place.exists("../home/opened") && place.read("../home/opened") === `${link}\n`,
    );

    const headers = { authorization: `Bearer ${link.split("#token=")[1]}` };
    const redeem = () =>
      fetch(`${url}/api/pair`, { method: "POST", headers, body: '{"name":"Laptop"}' });
    assert.deepEqual([(await redeem()).status, (await redeem()).status], [200, 401]);
    assert.equal(place.json("postbox", "status").autostart, false, "opening is not pairing");
  } finally {
    assert.equal(place.json("postbox", "stop").stopped, true);
  }
  assert.equal(place.exists(RECORD), false);
  assert.equal(place.pappra("postbox", "stop"), "The inbox is not running\n");
});

test("asking starts the server once a device is paired, unless that is turned off", async (t) => {
  const place = sandbox(t).with({ PAPPRA_POSTBOX_PORT: "0" });
  const log = RECORD.replace(".json", ".log");
  ask(place);
  const { pair, kill } = await serve(t, place);
  await pair("Phone");
  assert.equal((await kill("SIGTERM")).status, 0);
  ask(place.with({ PAPPRA_POSTBOX_AUTOSTART: "off" }));
  assert.equal(place.exists(log), false);
  try {
    ask(place);
    await until(() => recorded(place));
  } finally {
    place.pappra("postbox", "stop");
  }
});

test("a recorded server is trusted only while it says the same of itself", async (t) => {
  const place = sandbox(t);
  const { url, kill } = await serve(t, place, "--database", "elsewhere.sqlite");
  const health = await (await fetch(`${url}/healthz`)).json();
  assert.deepEqual(Object.keys(health), [
    "ok",
    "version",
    "protocolVersion",
    "profile",
    "buildId",
    "instance",
  ]);
  assert.equal(recorded(place).instanceId, health.instance.id);
  const record = JSON.parse(place.read(RECORD));

  place.pappra("postbox", "pair", "--agent");
  assert.equal(
    place.exists(RECORD.replace("server.json", "postbox.sqlite")),
    false,
    "tokens go to the server's store",
  );

  const other = await listen((_, reply) => reply.end(JSON.stringify(health)));
  t.after(other.close);
  const changes = [{ url: other.url }, { instanceId: "old" }, { buildId: "old" }];
  for (const change of changes) {
    place.write({ [RECORD]: { ...record, ...change } });
    const { stdout } = await place.start("postbox", "status", "--json").done;
    assert.equal(JSON.parse(stdout).server, null);
  }
  place.write({ [RECORD]: record });
  await kill();
  assert.equal(recorded(place), null);
});

test("the inbox's commands are operations in Node too", async (t) => {
  const place = sandbox(t).with({ PAPPRA_POSTBOX_PORT: "0" });
  const inbox = new InboxService(place.dir, { env: place.env });
  try {
    const { url, link } = await inbox.open();
    assert.ok(link.startsWith(`${url}/#token=`));
    const { device } = await inbox.pairAgent({ name: "Builder" });
    assert.deepEqual((await inbox.devices()).devices, [device]);
    await inbox.revoke("Builder");
    assert.deepEqual((await inbox.devices()).devices, []);
  } finally {
    assert.equal((await inbox.stop()).stopped, true);
  }
});

test("`postbox wait` gives the words of an option that Chat suggested", async (t) => {
  const place = scriptPi(sandbox(t));
  const id = ask(place);
  const { api } = await serve(t, place);
  await api("POST", `/api/requests/${id}/chat`);
  const transcript = Object.keys(place.at("..").snapshot()).find((it) => it.endsWith("chat.json"));
  const chat = await connect(t, place.with({ PAPPRA_CHAT: place.path(`../${transcript}/..`) }));
  await chat.call("propose_answer", { label: "Signed cookies", impact: "No store" });
  const { value } = place.json("postbox", "show", id).options.at(-1);
  place.pappra("postbox", "answer", id, value);
  assert.match(place.pappra("postbox", "wait", id), /"Signed cookies".*\n +Impact: No store/);
  assert.equal(place.json("postbox", "wait", id).proposedOptions[0].label, "Signed cookies");
});
