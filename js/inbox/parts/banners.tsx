// What stays above every screen until it is put right or dismissed.
import type { ComponentChildren } from "preact";

import { connection } from "../live/feed";
import { haveNotificationsStopped } from "../push";
import { dismissUnsent, unsent, whyUnsent } from "../question/outbox";
import { questionPath } from "../router";
import { Icon } from "./icon";
import { Inline } from "./markdown";

/** `current` is the open question, which says by itself that it was not sent. */
export function Banners({ current }: { current: string | undefined }) {
  const others = [...unsent.value.values()].filter(({ questionId }) => questionId !== current);
  return (
    <div class="banners">
      <div role="status">
        {connection.value === "lost" && (
          <p class="warm">The inbox cannot be reached. Trying again; your drafts are kept.</p>
        )}
      </div>
      {others.map((one) => (
        <Banner key={one.questionId} kind="bad" onDismiss={() => dismissUnsent(one.questionId)}>
          <Inline text={whyUnsent(one)} />{" "}
          <a href={questionPath(one.questionId)}>
            Back to “<Inline text={one.title} />”
          </a>
        </Banner>
      ))}
      {haveNotificationsStopped.value && (
        <Banner kind="warm" onDismiss={() => (haveNotificationsStopped.value = false)}>
          Notifications have stopped on this device. <a href="/settings">Turn them on again</a>
        </Banner>
      )}
    </div>
  );
}

function Banner(props: { kind: "bad" | "warm"; onDismiss(): void; children: ComponentChildren }) {
  return (
    <div class={`banner ${props.kind}`} role="alert">
      <p>{props.children}</p>
      <button type="button" class="plain square" aria-label="Dismiss" onClick={props.onDismiss}>
        <Icon name="close" />
      </button>
    </div>
  );
}
