//! The postbox's limits. Text is counted in characters.

use std::time::Duration;

use pappra_base::limits::MIB;
use pappra_base::{Code, Result, json};

/// A prompt, an ambiguity, an option's description or impact, a note.
pub const LONG_CHARS: usize = 128_000;
/// A label, an image's alt text or caption.
pub const SHORT_CHARS: usize = 2000;
/// A request id, a local reference, an option's value.
pub const KEY_CHARS: usize = 200;
pub const NAME_CHARS: usize = 120;
pub const OPTIONS: usize = 20;
pub const BATCH: usize = 100;
pub const CHILDREN: usize = 5;
pub const DEPTH: usize = 4;
/// Ids or owners in one lookup.
pub const LOOKUPS: usize = 20;
/// Whole questions in one list for a person.
pub const LISTED: usize = 10_000;
pub const CURSOR_CHARS: usize = 1024;

pub const IMAGES: usize = 8;
pub const IMAGE_BYTES: u64 = 8 * MIB;
pub const GALLERY_BYTES: u64 = 24 * MIB;
pub const IMAGE_SIDE: u32 = 8192;
pub const IMAGE_PIXELS: u64 = 25_000_000;
pub const ICON_BYTES: u64 = 64 * 1024;
/// One call of a remote agent; an image in base64 fits.
pub const CALL_BYTES: usize = 12 << 20;
/// How long an image that no question uses is kept.
pub const STAGED_FOR: Duration = Duration::from_secs(3600);
/// How long a repeated call gets its first reply.
pub const RECEIPT_FOR: Duration = Duration::from_secs(86_400);

/// How long an agent's machine keeps a session's lock, and what it heard from a remote inbox.
pub const REMEMBERED_FOR: Duration = Duration::from_secs(30 * 86_400);

pub const HEARTBEAT: Duration = Duration::from_secs(15);
pub const STALE_AFTER: Duration = Duration::from_secs(30);
pub const OFFLINE_AFTER: Duration = Duration::from_secs(120);

/// The error for one field, named by its JSON Pointer.
pub(crate) fn refuse(pointer: &str, problem: &str) -> pappra_base::Error {
    json::invalid_at(Code::InvalidRequest, "the input", pointer, problem)
}

pub(crate) fn at_most(pointer: &str, text: &str, limit: usize) -> Result<()> {
    match text.chars().count() {
        length if length > limit => {
            Err(refuse(pointer, &format!("it has {length} characters; the limit is {limit}")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn filled(pointer: &str, text: &str, limit: usize) -> Result<()> {
    if text.trim().is_empty() {
        return Err(refuse(pointer, "it must not be blank"));
    }
    at_most(pointer, text, limit)
}

pub(crate) fn count(pointer: &str, count: usize, least: usize, most: usize) -> Result<()> {
    if !(least..=most).contains(&count) {
        return Err(refuse(pointer, &format!("it has {count} items, and needs {least} to {most}")));
    }
    Ok(())
}
