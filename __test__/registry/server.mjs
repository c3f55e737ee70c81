// As much of an npm registry as publishing and installing need, on loopback. It runs as a worker.
import { parentPort } from "node:worker_threads";

import { listen } from "../support/http.mjs";

// Package managers hold back a release that is only minutes old.
const PUBLISHED_AT = "2020-01-01T00:00:00.000Z";
const [packages, tarballs] = [new Map(), new Map()];

function answer(request) {
  const path = decodeURIComponent(request.url.slice(1).split("?")[0]);
  const [, tagged, tag] = path.match(/^-\/package\/(.+)\/dist-tags\/?(.*)$/) ?? [];
  if (tagged) {
    const tags = packages.get(tagged)["dist-tags"];
    if (request.method === "PUT") tags[tag] = JSON.parse(request.body);
    return tags;
  }
  if (request.method !== "PUT") return tarballs.get(path) ?? packages.get(path);

  const { versions, _attachments: attachments, "dist-tags": tags } = JSON.parse(request.body);
  const known = packages.get(path) ?? { name: path, versions: {}, "dist-tags": {}, time: {} };
  for (const [version, manifest] of Object.entries(versions)) {
    if (version in known.versions) return undefined;
    const file = decodeURIComponent(new URL(manifest.dist.tarball).pathname.slice(1));
    tarballs.set(file, Buffer.from(Object.values(attachments)[0].data, "base64"));
    [known.versions[version], known.time[version]] = [manifest, PUBLISHED_AT];
  }
  Object.assign(known["dist-tags"], tags);
  packages.set(path, known);
  return {};
}

const { server } = await listen((request, response) => {
  const body = answer(request);
  const isFile = Buffer.isBuffer(body);
  response.writeHead(body ? 200 : 404, {
    "content-type": isFile ? "application/octet-stream" : "application/json",
  });
  response.end(isFile ? body : JSON.stringify(body ?? {}));
});
parentPort.postMessage(server.address().port, []);
