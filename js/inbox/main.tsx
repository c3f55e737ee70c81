import { effect } from "@preact/signals";
import { render } from "preact";

import { App } from "./app";
import { startKeyboard } from "./input/keyboard";
import { startTapGuard } from "./input/taps";
import { startFeed } from "./live/feed";
import { undecided } from "./live/queue";
import { startNotifications } from "./push";
import { dropOldDrafts } from "./question/draft";
import { startOutbox } from "./question/outbox";
import { startRouter } from "./router";
import { pairFromLink } from "./screens/pairing";

addEventListener("hashchange", pairFromLink);
await pairFromLink();
startRouter();
startKeyboard();
startTapGuard();
startFeed();
startOutbox();
startNotifications();
dropOldDrafts();

effect(() => {
  const count = undecided.value.length;
  document.title = count > 0 ? `(${count}) Postbox` : "Postbox";
  navigator.setAppBadge?.(count).catch(() => {});
});

render(<App />, document.getElementById("app")!);
