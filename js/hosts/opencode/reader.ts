/** Version 2's `ctx.session` behind version 1's arguments. Only the host's own word confirms anything. */
import {
  contextShapeEvidence,
  isRecord,
  names,
  normaliseContextMessages,
  unwrap,
  type Fields,
} from "./messages.js";

export type Verdict = "confirmed" | "refused" | "unknown";
type ById = { path: { id: string } };

/** Counts, key names and kinds of error. It holds no content and no paths. */
export type ReaderReport = ReturnType<typeof emptyReport> &
  Partial<
    Record<
      | "usedShape"
      | "lastError"
      | "contextError"
      | "contextShape"
      | "interruptError"
      | "promptError"
      | "steerSeamUsed"
      | "inboxError",
      string
    >
  >;

export type SessionReader = ReturnType<typeof createV2SessionReader>;

function emptyReport() {
  return {
    attempted: 0,
    resolved: 0,
    failedShapes: [] as string[],
    contextTried: 0,
    contextOk: 0,
    contextKeys: [] as string[],
    interruptTried: 0,
    interruptConfirmed: 0,
    interruptRefused: 0,
    interruptUnknown: 0,
    interruptKeys: [] as string[],
    promptTried: 0,
    promptConfirmed: 0,
    promptUnconfirmed: 0,
    promptKeys: [] as string[],
    inboxListTried: 0,
    inboxListOk: 0,
    inboxCancelTried: 0,
    inboxCancelConfirmed: 0,
    inboxCancelNoop: 0,
    inboxSpellings: [] as string[],
  };
}

export function createV2SessionReader(context: { session?: object }) {
  const report: ReaderReport = emptyReport();
  const session = (context.session ?? {}) as Fields;

  /** A missing method and a call that the host refuses are different errors. */
  async function ask(
    name: string,
    input: Fields,
    owner = session,
  ): Promise<{ value?: unknown; cursor?: unknown; error?: string }> {
    const method = owner[name];
    if (typeof method !== "function") return { error: `no-${name}-method` };
    try {
      const reply: unknown = await method.call(owner, input);
      return { value: unwrap(reply), cursor: isRecord(reply) ? reply.cursor : undefined };
    } catch (error) {
      return { error: names([isRecord(error) ? (error._tag ?? error.name) : undefined]) };
    }
  }

  function askInbox(verb: "list" | "cancel", input: Fields) {
    const flat = [`inbox.${verb}`, `inbox${verb === "list" ? "List" : "Cancel"}`].find(
      (key) => key in session,
    );
    const isNested = isRecord(session.inbox);
    const spelling = isNested ? `inbox.${verb}` : flat;
    if (spelling && !report.inboxSpellings.includes(spelling)) report.inboxSpellings.push(spelling);
    return isNested ? ask(verb, input, session.inbox as Fields) : ask(flat ?? "inbox", input);
  }

  const calls = {
    async get({ path }: ById): Promise<{ data?: Fields; error?: string }> {
      report.attempted++;
      const { value, error = "no-session-in-reply" } = await ask("get", { sessionID: path.id });
      if (!isRecord(value) || value.id !== path.id) {
        Object.assign(report, { lastError: error, failedShapes: ["sessionID"] });
        return { error };
      }
      Object.assign(report, { resolved: report.resolved + 1, usedShape: "sessionID" });
      return { data: value };
    },

    async children({ path }: ById): Promise<{ data?: Fields[]; error?: string }> {
      const byId = new Map<unknown, Fields>();
      let next: unknown;
      do {
        const input = next ? { parentID: path.id, cursor: next } : { parentID: path.id };
        const { value, cursor, error = "no-list-in-reply" } = await ask("list", input);
        if (!Array.isArray(value)) return { error };
        const before = byId.size;
        for (const child of value.filter(isRecord)) byId.set(child.id, child);
        // The last page has a cursor too. The list ends with the first page that adds nothing.
        next = byId.size > before && (isRecord(cursor) ? cursor.next : cursor);
      } while (next);
      return { data: [...byId.values()].filter((child) => child.parentID === path.id) };
    },

    async messages({ path }: ById) {
      report.contextTried++;
      const { value, error = "no-list-in-reply" } = await ask("context", { sessionID: path.id });
      if (!Array.isArray(value)) return { data: undefined, error: (report.contextError = error) };
      report.contextOk++;
      report.contextKeys = keysOf(value[0]);
      report.contextShape = contextShapeEvidence(value);
      return { data: normaliseContextMessages(value), error: undefined };
    },

    /** `refused` means that it was idle, and nothing was stopped. */
    async interrupt({ path }: ById): Promise<Verdict> {
      report.interruptTried++;
      const { value, error } = await ask("interrupt", { sessionID: path.id });
      Object.assign(report, { interruptKeys: keysOf(value) }, error && { interruptError: error });
      const said = isRecord(value) ? value.interrupted : undefined;
      if (typeof said !== "boolean") report.interruptUnknown++;
      else report[said ? "interruptConfirmed" : "interruptRefused"]++;
      return typeof said === "boolean" ? (said ? "confirmed" : "refused") : "unknown";
    },

    /** Gives the inbox id, if the host named one. */
    async steer({ path, text }: ById & { text: string }): Promise<string | undefined> {
      report.promptTried++;
      // Never both: a failed call may have been delivered all the same.
      const seam = typeof session.prompt === "function" ? "prompt" : "synthetic";
      const { value, error } = await ask(seam, { sessionID: path.id, text, delivery: "steer" });
      Object.assign(
        report,
        { promptKeys: keysOf(value) },
        error ? { promptError: error } : { steerSeamUsed: seam },
      );
      const id =
        isRecord(value) && String(value.id).startsWith("msg_") ? String(value.id) : undefined;
      report[id ? "promptConfirmed" : "promptUnconfirmed"]++;
      return id;
    },

    /** `undefined` where the host has no such call. */
    async inbox({ path }: ById): Promise<Fields[] | undefined> {
      report.inboxListTried++;
      const { value, error } = await askInbox("list", { sessionID: path.id });
      if (error) report.inboxError = error;
      if (!Array.isArray(value)) return undefined;
      report.inboxListOk++;
      return value;
    },

    /** Whether the host named the item as removed. */
    async unsend({ path, inboxID }: ById & { inboxID: string }): Promise<boolean> {
      report.inboxCancelTried++;
      const { value, error } = await askInbox("cancel", { sessionID: path.id, inboxID });
      const isRemoved = isRecord(value) && (value.id === inboxID || value.inboxID === inboxID);
      if (error) report.inboxError = error;
      else report[isRemoved ? "inboxCancelConfirmed" : "inboxCancelNoop"]++;
      return isRemoved;
    },
  };
  return { client: { session: calls }, report };
}

function keysOf(value: unknown): string[] {
  return isRecord(value) ? names(Object.keys(value)).split(",").filter(Boolean) : [];
}
