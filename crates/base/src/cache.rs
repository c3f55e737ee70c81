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
    let bytes = files::read(path, MAX_BYTES).ok()??;
    let (body, checksum) = bytes.split_last_chunk()?;
    (xxh3_64(body) == u64::from_le_bytes(*checksum)).then(|| postcard::from_bytes(body).ok())?
}

/// Failure is ignored: reading must work where nothing can be written.
pub fn store<T: Serialize>(path: &Path, value: &T) {
    if let Ok(mut bytes) = postcard::to_stdvec(value) {
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        _ = files::write_disposable(path, &bytes);
    }
}
