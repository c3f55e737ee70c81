//! Limits that several crates share. A capability keeps its own beside its code.

use std::time::Duration;

use crate::{Code, Error, Result};

pub const MIB: u64 = 1024 * 1024;

pub const ID_CHARS: usize = 64;
pub const PATH_CHARS: usize = 2048;
pub const SESSION_CHARS: usize = 256;
/// A settings file, or JSON given as input.
pub const JSON_BYTES: u64 = 4 * MIB;
/// How long a writer waits for another.
pub const LOCK_WAIT: Duration = Duration::from_secs(30);

/// Refuses `actual` above `limit`. `unit` is plural, as in "characters".
pub fn at_most(what: &str, actual: usize, limit: usize, unit: &str) -> Result<()> {
    if actual > limit {
        let message = format!("{what} has {actual} {unit}; the limit is {limit}");
        return Err(Error::invalid(Code::LimitExceeded, message).hint("shorten it, or split it up"));
    }
    Ok(())
}
