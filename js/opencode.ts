/** Reads, steers and stops OpenCode 2's sessions through a client of version 1's shape. */
export {
  contextShapeEvidence,
  normaliseContextMessages,
  type SessionMessage,
} from "./hosts/opencode/messages.js";
export {
  createV2SessionReader,
  type ReaderReport,
  type SessionReader,
} from "./hosts/opencode/reader.js";
