/** The shapes that OpenCode's versions give a message, brought to version 1's. Nothing is added. */

export interface SessionMessage {
  info: { role?: string; error?: unknown; [key: string]: unknown };
  parts: { type: string; text?: string; [key: string]: unknown }[];
}

export type Fields = Record<string, unknown>;

export const isRecord = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A reply may come bare, or inside `data` or `result`. */
export function unwrap(reply: unknown): unknown {
  return isRecord(reply) && !("id" in reply) ? (reply.data ?? reply.result ?? reply) : reply;
}

export function normaliseContextMessages(list: unknown): SessionMessage[] {
  return itemsOf(list).map((item) => {
    if (isRecord(item.info) && Array.isArray(item.parts)) return item as unknown as SessionMessage;
    const { content, text, ...info } = item;
    // Version 2.0.18 gives the assistant's reply as a flat item of the type `text`.
    const role = info.role ?? (info.type === "text" ? "assistant" : info.type);
    const own = typeof content === "string" ? content : text;
    const parts = Array.isArray(content)
      ? content
      : typeof own === "string"
        ? [{ type: "text", text: own }]
        : [];
    return { info: typeof role === "string" ? { ...info, role } : info, parts };
  });
}

/** One line that explains an empty reply. It holds no content, so it is safe to log. */
export function contextShapeEvidence(list: unknown): string {
  const items = itemsOf(list);
  const parts = normaliseContextMessages(items).flatMap((message) => message.parts);
  const texts = parts.filter((part) => part?.type === "text" && part.text).length;
  return `items=${items.length} keys=${names(items.flatMap(Object.keys))} parts=${names(parts.map((part) => part?.type))} texts=${texts}`;
}

/** Only what looks like an identifier: anything else could be content or a path. */
export function names(found: unknown[]): string {
  const safe = found.map((name) =>
    typeof name === "string" && /^[\w.-]{1,40}$/.test(name) ? name : "?",
  );
  return [...new Set(safe)].toSorted().slice(0, 24).join(",");
}

function itemsOf(list: unknown): Fields[] {
  const items = unwrap(list);
  return Array.isArray(items) ? items.filter(isRecord) : [];
}
