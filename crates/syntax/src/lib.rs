//! Bytes to symbols, imports and calls; the paths and symbols that a text cites.

pub mod cite;
