// Small parts that several screens use.
import { signal } from "@preact/signals";
import type { ComponentChildren, Ref } from "preact";

import type { Failure } from "../failure";
import type { PostboxSession } from "../generated";
import { useImage } from "../hooks";
import { projectName, projects } from "../live/feed";
import { counted } from "../words";
import { Icon } from "./icon";
import { Inline } from "./markdown";

const tick = signal(0);
setInterval(() => tick.value++, 30_000);

const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

export function Time({ at, isShort = false }: { at: string; isShort?: boolean }) {
  void tick.value;
  const date = new Date(at);
  const seconds = (Date.now() - date.getTime()) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  let text = isShort ? "now" : seconds < -5 ? "in under a minute" : "just now";
  if (unit && size) {
    const amount = Math.floor(Math.abs(seconds) / size);
    const span = counted(amount, unit);
    text = isShort ? `${amount}${unit[0]}` : seconds < 0 ? `in ${span}` : `${span} ago`;
  }
  return (
    <time dateTime={at} title={FULL_TIME.format(date)}>
      {text}
    </time>
  );
}

const FULL_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** The project's own icon, or its initial on a colour that follows from its name. */
export function ProjectIcon({ id, name }: { id: string; name?: string }) {
  const url = useImage(projects.value.get(id)?.iconId);
  if (url) return <img class="project-icon" src={url} alt="" />;
  const letters = Array.from(name ?? projectName(id));
  const hue = letters.reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)!) % 360, 0);
  return (
    <span
      class="project-icon initial"
      style={{ "--hue": String(hue) }}
      data-initial={letters[0]}
      aria-hidden="true"
    />
  );
}

export function PresenceDot({ session }: { session: PostboxSession | undefined }) {
  const isWaiting = session?.presence === "live" && session.state === "waiting_for_postbox";
  return <span class={`dot ${isWaiting ? "waiting" : (session?.presence ?? "offline")}`} />;
}

export function Problem({ failure, onRetry }: { failure: Failure | undefined; onRetry?(): void }) {
  if (!failure) return null;
  return (
    <div class="notice bad" role="alert">
      <p>
        <Inline text={failure.describe()} />
      </p>
      {onRetry && (
        <button type="button" onClick={onRetry}>
          Retry
        </button>
      )}
    </div>
  );
}

export function SearchBox(props: { label: string; value: string; onInput(value: string): void }) {
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={props.label}
        placeholder={props.label}
        value={props.value}
        onInput={(event) => props.onInput(event.currentTarget.value)}
      />
    </label>
  );
}

export function Page(props: {
  title: ComponentChildren;
  scrollRef?: Ref<HTMLDivElement>;
  children: ComponentChildren;
}) {
  return (
    <div ref={props.scrollRef} class="scroll" tabIndex={0}>
      <div class="column page">
        <h1>{props.title}</h1>
        {props.children}
      </div>
    </div>
  );
}
