/** JSON Schemas of the files that users write and of the main results, generated from the Rust types. */
export * from "./generated/schemas.js";
