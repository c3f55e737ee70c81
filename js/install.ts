export type { CallOptions } from "./call.js";
