// The postbox in Pi's interface: a widget, and commands for the person. None of them starts a turn.
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";

import type { Failure } from "../../call.js";
import type { WatchResult } from "../../generated/responses.js";
import type { Bridge, Session } from "../bridge.js";

const SHOWN_QUESTIONS = 3;
const CLI = fileURLToPath(new URL("../../cli/main.js", import.meta.url));

export interface Command {
  description: string;
  /** Gives what to tell the person, or throws why it failed. */
  run(bridge: Bridge, session: Session, words: string): Promise<string>;
}

export function widget({ pending, pendingCount, unreadCount }: WatchResult): string[] | undefined {
  const counts = [
    pendingCount > 0 && `${pendingCount} waiting for you`,
    unreadCount > 0 && `${unreadCount} answered, not yet read`,
  ].filter(Boolean);
  const lines = pending.slice(0, SHOWN_QUESTIONS).map((it) => `  ${it.questionId}  ${it.question}`);
  return counts.length > 0 ? [`Postbox: ${counts.join(", ")}`, ...lines] : undefined;
}

export const COMMANDS: Record<string, Command> = {
  postbox: { description: "Open the web inbox", run: open },
  "postbox-answer": {
    description: "Answer a question: [id] value[,value] [--note text]",
    async run(bridge, session, words) {
      const { questionId, rest, note } = parse(words, 1);
      if (!rest) throw new Error("Usage: /postbox-answer [id] value[,value] [--note text]");
      const request = { questionId, selectedValues: [rest], note };
      return `Answered ${must(await bridge.operate(session, "postbox.answer", request)).request.questionId}`;
    },
  },
  "postbox-cancel": {
    description: "Cancel a question: [id] [--note text]",
    async run(bridge, session, words) {
      const { questionId, note } = parse(words, 0);
      const cancelled = await bridge.operate(session, "postbox.cancel", { questionId, note });
      return `Cancelled ${must(cancelled).request.questionId}`;
    },
  },
  "postbox-status": {
    description: "Show where questions go, and how many wait",
    async run(bridge, session) {
      const status = must(await bridge.operate(session, "postbox.status", {}));
      return [
        `Postbox ${status.profile}: ${status.remoteUrl ?? status.database}`,
        status.connected &&
          `${status.openQuestionCount} of this session waiting, ${status.pendingCount} in all`,
        !status.remoteUrl && `Web inbox: ${status.server?.url ?? "not running"}`,
        `Auto-wake ${status.autoWake ? "on" : "off"}, autostart ${status.autostart ? "on" : "off"}`,
        ...status.diagnostics.map(({ message }) => message),
      ]
        .filter(Boolean)
        .join("\n");
    },
  },
};

/** The first word is the id, if more than `valueWords` come before the note. */
function parse(words: string, valueWords: number) {
  const [, head = "", note] = /^(.*?)(?:(?:^|\s)--note(?:[\s=]+(.*))?)?$/s.exec(words.trim()) ?? [];
  const parts = head
    .replace(/\s*,\s*/g, ",")
    .split(/\s+/)
    .filter(Boolean);
  const questionId = parts.length > valueWords ? parts.shift() : undefined;
  return { questionId, rest: parts.join(" "), note: note?.replace(/^(["'])(.*)\1$/s, "$2") };
}

function must<Result extends { ok: true }>(result: Result | Failure): Result {
  if (result.ok) return result;
  throw new Error([result.message, result.nextAction].filter(Boolean).join("; "));
}

/** In a process of its own, since it may start a server and a browser. */
function open(bridge: Bridge, session: Session): Promise<string> {
  const node = /^node(\.exe)?$/.test(process.execPath.split(/[\\/]/).at(-1) ?? "")
    ? process.execPath
    : "node";
  return new Promise((resolve, reject) => {
    const options = { cwd: session.cwd, env: bridge.env };
    execFile(node, [CLI, "postbox", "open"], options, (problem, stdout, stderr) =>
      problem ? reject(new Error(stderr.trim() || problem.message)) : resolve(stdout.trim()),
    );
  });
}
