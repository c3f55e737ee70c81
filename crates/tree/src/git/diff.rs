//! Reads the headers of a diff that Git printed.

use git2::{Delta, Diff, DiffFile};

use crate::Mode;

/// Git never abbreviates an id to fewer digits by default.
const ABBREVIATED_DIGITS: usize = 7;

pub struct DiffedFile {
    pub old_path: String,
    /// `None` for a deleted file.
    pub new_path: Option<String>,
    /// `None` where the diff does not say, since it did not change.
    pub new_mode: Option<Mode>,
    pub new_id_prefix: Option<String>,
}

/// `None` if the diff is malformed.
pub fn diffed_files(diff: &[u8]) -> Option<Vec<DiffedFile>> {
    if diff.is_empty() {
        return Some(Vec::new());
    }
    let path = |file: DiffFile| {
        String::from_utf8_lossy(file.path_bytes().unwrap_or_default()).into_owned()
    };
    let diff = Diff::from_buffer(diff).ok()?;
    let files = diff.deltas().map(|delta| {
        let new = delta.new_file();
        DiffedFile {
            old_path: path(if delta.status() == Delta::Copied {
                delta.new_file()
            } else {
                delta.old_file()
            }),
            new_path: (delta.status() != Delta::Deleted).then(|| path(delta.new_file())),
            new_mode: Some(u32::from(new.mode())).filter(|&mode| mode != 0).map(Mode::from_git),
            new_id_prefix: (!new.id().is_zero())
                .then(|| new.id().to_string()[..ABBREVIATED_DIGITS].into()),
        }
    });
    Some(files.collect())
}
