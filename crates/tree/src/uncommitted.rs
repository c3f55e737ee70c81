//! What differs between HEAD, the index and the disk.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use pappra_base::{Digest, Result};
use serde::{Deserialize, Serialize};

use crate::change::by_path;
use crate::git::IndexEntry;
use crate::{ContentId, Conversions, File, Git, Version, walk};

/// One path in its three places; `None` where it is absent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uncommitted {
    pub path: String,
    pub head: Option<Version>,
    pub index: Option<Version>,
    /// With the id of the bytes as they are.
    pub disk: Option<Version>,
    pub conflicted: bool,
    /// The id that Git would give the file on disk, if that is another.
    #[serde(default)]
    pub converted: Option<ContentId>,
    /// Whether Git would pass it through a filter, such as git-crypt or LFS.
    #[serde(default)]
    pub filtered: bool,
    /// Set if not everyone may read it.
    #[serde(default)]
    pub permissions: Option<u32>,
}

impl Uncommitted {
    pub fn new(
        path: String,
        head: Option<Version>,
        index: Option<Version>,
        disk: Option<Version>,
    ) -> Self {
        Self {
            path,
            head,
            index,
            disk,
            conflicted: false,
            converted: None,
            filtered: false,
            permissions: None,
        }
    }

    /// The file on disk as Git would store it.
    pub fn converted_disk(&self) -> Option<Version> {
        self.disk.map(|disk| Version { id: self.converted.unwrap_or(disk.id), ..disk })
    }
}

/// What HEAD holds for each path that the index has otherwise. Reading HEAD's trees is slow, so this is cached.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct StagedChanges {
    key: Option<Digest>,
    heads: BTreeMap<String, Option<Version>>,
}

impl StagedChanges {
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

/// What the list of uncommitted files is made from.
pub(crate) struct Sources<'a> {
    pub staged: &'a StagedChanges,
    pub index: &'a [IndexEntry],
    pub files: &'a [File],
    /// Tracked files that Git calls modified, even if they have the id that is staged.
    pub modified: &'a HashSet<String>,
    pub is_sparse_checkout: bool,
}

impl Sources<'_> {
    pub fn list(&self, root: &Path, conversions: &Conversions) -> Vec<Uncommitted> {
        let mut found = BTreeMap::new();
        for (path, head) in &self.staged.heads {
            found.insert(path.as_str(), Uncommitted::new(path.clone(), *head, None, None));
        }
        for (path, entry, file) in
            by_path(self.index, |entry| &entry.path, self.files, |file| &file.path)
        {
            let index = entry.and_then(content);
            let staged_head = self.staged.heads.get(path);
            let head = staged_head.copied().unwrap_or(index);
            let conflicted = entry.is_some_and(|entry| entry.conflicted);
            if entry.is_some_and(|entry| self.hides_disk(entry)) {
                if staged_head.is_some() {
                    found.insert(path, Uncommitted::new(path.into(), head, index, index));
                }
                continue;
            }
            let is_edited = index != file.map(File::version)
                || self.modified.contains(path)
                || entry.is_some_and(|entry| entry.intended);
            if !(conflicted || is_edited || staged_head.is_some()) {
                continue;
            }
            let disk = file.map(|file| Version { mode: file.mode, id: file.raw_id() });
            let uncommitted = Uncommitted {
                conflicted,
                converted: file.filter(|file| file.raw_id.is_some()).map(|file| file.id),
                filtered: conversions.filter_of(path).is_some(),
                permissions: private_permissions(&root.join(path)),
                ..Uncommitted::new(path.into(), head, index, disk)
            };
            found.insert(path, uncommitted);
        }
        found.into_values().collect()
    }

    /// Whether the user has told Git not to look at the file on disk.
    fn hides_disk(&self, entry: &IndexEntry) -> bool {
        // A sparse checkout does look at a file that is there against its rules.
        entry.assumed_unchanged || entry.skipped && !self.is_sparse_checkout
    }
}

fn content(entry: &IndexEntry) -> Option<Version> {
    (!entry.intended).then_some(entry.version)
}

/// The permission bits of a regular file that not everyone may read.
#[cfg(unix)]
pub fn private_permissions(path: &Path) -> Option<u32> {
    let metadata = path.symlink_metadata().ok().filter(std::fs::Metadata::is_file)?;
    let bits = std::os::unix::fs::MetadataExt::mode(&metadata) & 0o777;
    (bits & 0o044 != 0o044).then_some(bits)
}

#[cfg(not(unix))]
pub fn private_permissions(_: &Path) -> Option<u32> {
    None
}
