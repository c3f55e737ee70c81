// The real CodeGraph as provider.
import assert from "node:assert/strict";
import { test } from "node:test";

import { CodeGraphProvider } from "../../dist/code.js";
import { withCodeGraph } from "../bench/code-rivals.mjs";
import { workspace } from "../support/sandbox.mjs";

const FILES = {
  "src/cart.ts":
    "export class Cart {\n  add(item: string) {}\n}\nexport function total() {\n  return 0;\n}\n",
  "src/shop.ts":
    'import { Cart, total } from "./cart";\nexport function buy(unknown: any) {\n  new Cart().add("tea");\n  unknown.add("milk");\n  return total();\n}\n',
};

const ask = (place, kind, query, ...flags) =>
  place.json("code", "query", "--kind", kind, "--query", query, ...flags);
const places = (items) => items.map((item) => `${item.path}:${item.line}`);

function configure(app, code) {
  const config = JSON.parse(app.read(".pappra/workspace.json"));
  return app.write({ ".pappra/workspace.json": { ...config, code: { ...config.code, ...code } } });
}

test("`graph: codegraph` answers through the real CodeGraph, and says when that is stale", async (t) => {
  const bare = configure(workspace(t, FILES), { graph: "codegraph", prepare: "manual" });
  const absent = ask(bare, "callers", "total");
  assert.deepEqual(
    [absent.health.state, absent.result.coverage, absent.result.total],
    ["unsupported", "fallback", 1],
  );

  const app = withCodeGraph(bare);
  assert.deepEqual(app.json("code", "prepare").plan.command, ["codegraph", "init", "--yes", "."]);
  assert.equal(app.exists(".codegraph"), false);
  assert.equal(app.json("code", "prepare", "--apply").status, "ready");
  assert.equal(app.json("code", "status").identity.engine.version, "1.6.1");
  const { result } = ask(app, "callers", "total");
  assert.deepEqual(
    [result.provider, result.coverage, places(result.items)],
    ["codegraph", "partial", ["src/shop.ts:5"]],
  );
  assert.deepEqual(places(ask(app, "symbol", "Cart.add").result.items), ["src/cart.ts:2"]);
  assert.ok(ask(app, "impact", "total").result.items.some((item) => item.name === "buy"));
  assert.equal(ask(app, "callers", "--help").status, "not-found");

  app.write({
    "src/more.ts": 'import { total } from "./cart";\nexport function more() {\n  total();\n}\n',
  });
  const stale = ask(app, "callers", "total");
  assert.deepEqual(
    [stale.health.state, stale.result.coverage, stale.result.total],
    ["stale", "partial", 1],
  );
  configure(app, { graph: "none", prepare: "on-demand" });
  const synced = await new CodeGraphProvider(app.dir, { env: app.env }).query({
    kind: "callers",
    query: "total",
  });
  assert.deepEqual(
    [synced.result.provider, synced.health.state, synced.result.total],
    ["codegraph", "ready", 2],
  );
});
