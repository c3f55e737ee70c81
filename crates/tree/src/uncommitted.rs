//! What differs between HEAD, the index and the disk.

use std::collections::BTreeMap;
use std::path::Path;

use pappra_base::{Digest, Result, files, limits};
use serde::{Deserialize, Serialize};

use crate::change::by_path;
use crate::git::IndexEntry;
use crate::{ContentId, File, Git, ObjectFormat, Version, walk};

/// One path in its three places; `None` where it is absent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uncommitted {
    pub path: String,
    pub head: Option<Version>,
    pub index: Option<Version>,
    pub disk: Option<Version>,
    pub conflicted: bool,
}

/// What HEAD holds for each path that the index has otherwise. Reading HEAD's trees is slow, so this is cached.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Staged {
    key: Option<Digest>,
    heads: BTreeMap<String, Option<Version>>,
}

impl Staged {
    pub fn refresh(self, git: &Git, head: Option<ContentId>, index: &[IndexEntry]) -> Result<Self> {
        let mut facts = format!("{head:?}").into_bytes();
        for entry in index {
            facts.extend(entry.path.as_bytes());
            facts.extend([0, entry.version.mode as u8, entry.intended.into()]);
            facts.extend(entry.version.id.as_bytes());
        }
        let key = Some(Digest::of(facts));
        if key == self.key {
            return Ok(self);
        }
        let committed = head.map(|commit| git.files_of(commit)).transpose()?.unwrap_or_default();
        let heads = by_path(&committed, |entry| &entry.path, index, |entry| &entry.path)
            .map(|(path, head, indexed)| {
                (path, head.map(|entry| entry.version), indexed.and_then(content))
            })
            .filter(|(path, head, indexed)| head != indexed && !walk::is_own(path))
            .map(|(path, head, _)| (path.to_owned(), head));
        Ok(Self { key, heads: heads.collect() })
    }
}

pub(crate) fn list(
    root: &Path,
    format: ObjectFormat,
    staged: &Staged,
    index: &[IndexEntry],
    files: &[File],
) -> Vec<Uncommitted> {
    let gone = |(path, head): (&String, &Option<Version>)| {
        (
            path.clone(),
            Uncommitted {
                path: path.clone(),
                head: *head,
                index: None,
                disk: None,
                conflicted: false,
            },
        )
    };
    let mut found: BTreeMap<_, _> = staged.heads.iter().map(gone).collect();
    for (path, entry, file) in by_path(index, |entry| &entry.path, files, |file| &file.path) {
        let (index, disk) = (entry.and_then(content), file.map(File::version));
        let conflicted = entry.is_some_and(|entry| entry.conflicted);
        let staged = staged.heads.get(path);
        let as_indexed = || {
            index == disk
                || entry
                    .zip(file)
                    .is_some_and(|(entry, file)| differs_by_filter(root, format, entry, file))
        };
        if conflicted || staged.is_some() || !as_indexed() {
            let head = staged.copied().unwrap_or(index);
            found.insert(
                path.into(),
                Uncommitted { path: path.into(), head, index, disk, conflicted },
            );
        }
    }
    found.into_values().collect()
}

fn content(entry: &IndexEntry) -> Option<Version> {
    (!entry.intended).then_some(entry.version)
}

/// Whether Git holds other bytes only because it converts line endings or keeps the file in LFS.
/// Both show without running a filter: the index remembers the size and time of the file on disk.
fn differs_by_filter(root: &Path, format: ObjectFormat, entry: &IndexEntry, file: &File) -> bool {
    if entry.intended
        || entry.version.mode != file.mode
        || entry.size != file.size as u32
        || !file.mode.is_regular()
    {
        return false;
    }
    let without_carriage_returns = || {
        let bytes = files::read(&root.join(&file.path), 64 * limits::MIB).ok()??;
        let kept = bytes
            .iter()
            .enumerate()
            .filter(|(at, byte)| **byte != b'\r' || bytes.get(at + 1) != Some(&b'\n'));
        Some(format.id_of(&kept.map(|(_, byte)| *byte).collect::<Vec<_>>()))
    };
    file.stamp.is_some_and(|stamp| stamp.is_untouched_since(entry.modified, entry.changed))
        || without_carriage_returns() == Some(entry.version.id)
}
