// How things are named to a person.
import type { PostboxSession, Question, QuestionActor } from "./generated";

const HOSTS = new Map([
  ["claude", "Claude Code"],
  ["claude-code", "Claude Code"],
  ["codex", "Codex"],
  ["opencode", "OpenCode"],
  ["pi", "Pi"],
  ["cli", "Terminal"],
]);

const STATES = {
  working: "working",
  blocked: "blocked",
  waiting_for_postbox: "waiting for you",
  idle: "idle",
  unknown: "online",
};

export function hostName(harness: string): string {
  return HOSTS.get(harness) ?? harness;
}

export function presenceOf(session: PostboxSession | undefined): string {
  if (session?.presence === "live") return STATES[session.state];
  return session?.presence === "stale" ? "not heard from lately" : "offline";
}

export function actorName(actor: QuestionActor): string {
  if (actor.type === "person") return actor.device;
  if (actor.type === "agent") return hostName(actor.owner.harness);
  return actor.type === "chat" ? "Chat" : "the clock";
}

export function titleOf({ question }: Question): string {
  return question.prompt.trimStart().split("\n", 1)[0]!.replace(/^#+ /, "").slice(0, 200);
}

export function chosenLabels({ options, resolution }: Question): string[] {
  const label = (value: string) => options.find((one) => one.value === value)?.label ?? "Other";
  return resolution?.selectedValues?.map(label) ?? [];
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
