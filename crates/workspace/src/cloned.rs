//! The files under `.pappra/local` that Git tracks. They came with a clone, and are not trusted.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pappra_base::cache;
use pappra_tree::{Git, Stamp};

use crate::LOCAL_DIR;

#[derive(Clone, Debug, Default)]
pub(crate) struct TrackedPrivateFiles {
    pub files: Vec<String>,
    /// An index that was found to track none, and where to note that.
    clean_index: Option<(Stamp, PathBuf)>,
}

impl TrackedPrivateFiles {
    /// `private` is in the Git directory, which a clone cannot write to.
    pub fn find(git: &Git, root: &Path, private: PathBuf) -> Self {
        let note = private.join("clean-index-v1.bin");
        let stamp = Stamp::of(&git.dirs.own.join("index"))
            .and_then(|stamp| stamp.settled(SystemTime::now()));
        if root.join(LOCAL_DIR).symlink_metadata().is_err()
            || stamp.is_some() && cache::load(&note) == stamp
        {
            return Self::default();
        }
        // An index that cannot be read tells nothing, and must not hide the user's own files.
        let Ok(files) = git.tracked_below(LOCAL_DIR) else { return Self::default() };
        let clean_index = if files.is_empty() { stamp.zip(Some(note)) } else { None };
        Self { clean_index, files }
    }

    /// Spares later commands the search, until the index changes.
    pub fn remember(&self) {
        if let Some((stamp, note)) = &self.clean_index {
            cache::store(note, stamp);
        }
    }
}
