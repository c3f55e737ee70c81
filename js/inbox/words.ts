// How things are named to a person.
import type { PostboxSession, Question, QuestionActor, StaleCitation } from "./generated";

const HOSTS = new Map([
  ["claude", "Claude Code"],
  ["claude-code", "Claude Code"],
  ["codex", "Codex"],
  ["opencode", "OpenCode"],
  ["pi", "Pi"],
  ["cli", "Terminal"],
  ["git", "Another machine"],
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

/** Such as "answered from the terminal". */
export function endingOf({ status, resolution }: Question): string {
  const by = resolution?.by;
  if (!by || by.type === "clock") return status;
  return `${status} ${by.type === "person" ? "from" : "by"} ${actorName(by)}`;
}

export function staleReasons(citations: StaleCitation[]): string {
  return citations.map((one) => one.reason).join("; ");
}

/** Without case and accents, to search in. */
export function folded(text: string): string {
  return text.normalize("NFKD").replaceAll(/\p{M}/gu, "").toLowerCase();
}

/** Says by how much a text is over its limit, if it is. */
export function excess(text: string, limit: number): string | undefined {
  const over = text.length > limit ? Array.from(text).length - limit : 0;
  if (over <= 0) return undefined;
  return `This is ${counted(over, "character")} over the limit of ${limit.toLocaleString("en")}.`;
}
