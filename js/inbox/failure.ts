// A call that failed, in words for a person.
import { signal } from "@preact/signals";

import type { Question } from "./generated";
import { capitalised } from "./words";

/** What the page calls the fields that the server names by JSON Pointer. */
const FIELDS = new Map([
  ["/chat/model", "model"],
  ["/displayName", "name"],
  ["/note", "note"],
  ["/search", "search"],
  ["/selectedValues", "choice"],
  ["/text", "message"],
]);

/** When the live connection was last made, by `performance.now()`. */
export const connectedAt = signal(0);

interface FailureBody {
  status?: string;
  code: string;
  message: string;
  nextAction?: string | null;
  diagnostics?: { pointer?: string | null }[];
  /** The question as it stands, after a conflict. */
  request?: Question;
  /** Whether the refused token once was good. */
  revoked?: boolean;
}

export class Failure extends Error {
  readonly body: FailureBody;
  readonly at = performance.now();

  constructor(body: FailureBody) {
    super(body.message);
    this.body = body;
  }

  static from(cause: unknown): Failure {
    if (cause instanceof Failure) return cause;
    return new Failure({ code: "unreachable", message: "the inbox cannot be reached" });
  }

  get code(): string {
    return this.body.code;
  }

  /** Whole sentences, in Markdown. */
  describe(): string {
    const { message, nextAction, diagnostics } = this.body;
    if (this.code === "unreachable" && connectedAt.value > this.at)
      return "The connection was lost, and is back. Try again.";
    const pointer = diagnostics?.[0]?.pointer;
    if (pointer && message.includes(`${pointer}: `)) {
      const problem = message.slice(message.indexOf(`${pointer}: `) + pointer.length + 2);
      return `That ${FIELDS.get(pointer) ?? "value"} cannot be used: ${problem}.`;
    }
    return `${capitalised(message)}.${nextAction ? ` ${capitalised(nextAction)}.` : ""}`;
  }
}
