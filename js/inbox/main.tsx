import { effect } from "@preact/signals";
import { render } from "preact";

import { App } from "./app";
import { count, startFeed } from "./feed";
import { startWorker } from "./push";
import { dropOldDrafts } from "./question/draft";
import { startRouter } from "./router";
import { pairFromLink } from "./screens/pairing";

addEventListener("hashchange", pairFromLink);
await pairFromLink();
startRouter();
startFeed();
startWorker();
dropOldDrafts();

effect(() => {
  document.title = count.value > 0 ? `(${count.value}) Postbox` : "Postbox";
  navigator.setAppBadge?.(count.value).catch(() => {});
});

render(<App />, document.getElementById("app")!);
