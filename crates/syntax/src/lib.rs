//! Bytes to symbols, imports and calls; the paths and symbols that a text cites.
//!
//! Invariant: nothing here touches the disk or looks beyond the one file that it is given.

mod builder;
pub mod cite;
mod extract;
mod facts;
mod finish;
mod grammar;
mod language;
pub mod outline;
mod python;
mod script;
mod tokens;

pub use extract::{Definition, MAX_SOURCE_BYTES, ROOMY_STACK_BYTES, Skipped, definitions, extract};
pub use facts::{
    Def, DefId, Expr, ExprId, Facts, Flags, Kind, List, Name, Role, Site, Space, WHOLE_MODULE,
    WILDCARD,
};
pub use finish::line_starts;
pub use language::Language;
