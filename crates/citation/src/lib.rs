//! Which definitions a text names, and whether cited code has changed. Notes and documents share it.
//!
//! Invariant: code that cannot be seen or parsed is left unjudged. It is never called changed or gone.

mod difference;
mod history;
mod judge;
mod moves;
mod names;
mod outlines;

pub use difference::{ChangedPart, Difference, SymbolChange, changed_symbols};
pub use judge::{Cited, Depth, Judge, Obstacle, Verdict};
pub use names::{Definition, DefinitionTable, is_test_or_vendored, last_part, prefer};
pub use outlines::Outlines;
