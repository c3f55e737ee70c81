//! Disposable files in a fast binary form. A missing or damaged one is simply a miss.
//!
//! The form does not describe itself, so a cache's file name carries its format version.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use crate::files;
use crate::limits::MIB;

const MAX_BYTES: u64 = 1024 * MIB;

pub fn load<T: DeserializeOwned>(path: &Path) -> Option<T> {
    decode(&read(path)?).map(|(value, _)| value)
}

/// The verified bytes, for a reader that starts work before all is decoded.
pub fn read(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = files::read(path, MAX_BYTES).ok()??;
    let checksum = bytes.split_off(bytes.len().checked_sub(size_of::<u64>())?);
    (xxh3_64(&bytes).to_le_bytes() == checksum[..]).then_some(bytes)
}

/// The first value, and the bytes after it. A stored tuple is its values in a row.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<(T, &[u8])> {
    postcard::take_from_bytes(bytes).ok()
}

/// Failure is ignored: reading must work where nothing can be written.
pub fn store<T: Serialize>(path: &Path, value: &T) {
    if let Ok(mut bytes) = postcard::to_stdvec(value) {
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        _ = files::write_disposable(path, &bytes);
    }
}
