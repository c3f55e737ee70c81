//! The present state of a working tree.

use std::path::{Path, PathBuf};

use pappra_base::{RelPath, Result, Timestamp, files};
use serde::{Deserialize, Serialize};

use crate::git::Settings;
use crate::identify::link_target;
use crate::scan::ScanState;
use crate::stamp::StatRoot;
use crate::walk::ListingGap;
use crate::{
    ContentId, Conversions, Git, Head, LineEndings, Mode, ObjectFormat, Stamp, Uncommitted, Version,
};

pub struct WorkingTree {
    pub root: PathBuf,
    pub git: GitState,
    pub format: ObjectFormat,
    pub(crate) settings: Settings,
    pub(crate) state: ScanState,
}

#[derive(Clone, Debug)]
pub enum GitState {
    /// A plain directory.
    Absent,
    /// A checkout that could not be read, and why. Its files are listed as a plain directory's.
    Unknown(String),
    Known(Head),
}

#[derive(Default)]
pub struct ScanOptions<'a> {
    /// Where to keep stamps between scans. Without it every file is read.
    pub cache_dir: Option<&'a Path>,
    /// Untracked files below these are left out, like ignored ones.
    pub excludes: &'a [RelPath],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct File {
    pub path: String,
    /// As Git would store it.
    pub mode: Mode,
    pub(crate) mode_on_disk: Mode,
    /// What Git would store, after converting line endings and the like. So it is the same in every clone.
    pub id: ContentId,
    /// Set if the bytes on disk have another id.
    pub(crate) raw_id: Option<ContentId>,
    pub(crate) has_carriage_return: bool,
    pub size: u64,
    /// Tracked, but left out of a sparse checkout: it has its id from the index and is not on disk.
    pub sparse: bool,
    pub(crate) stamp: Option<Stamp>,
}

impl File {
    /// A file that has not been read.
    pub(crate) fn new(path: String, Version { mode, id }: Version) -> Self {
        Self {
            path,
            mode,
            mode_on_disk: mode,
            id,
            raw_id: None,
            has_carriage_return: false,
            size: 0,
            sparse: false,
            stamp: None,
        }
    }

    /// The id of the bytes on disk.
    pub fn raw_id(&self) -> ContentId {
        self.raw_id.unwrap_or(self.id)
    }

    /// Whether this is that content, as Git stores it or as it is on disk.
    pub fn has_id(&self, id: ContentId) -> bool {
        id == self.id || id == self.raw_id()
    }

    pub fn version(&self) -> Version {
        Version { mode: self.mode, id: self.id }
    }

    /// A regular file that is on disk and could be read.
    pub fn is_readable(&self) -> bool {
        self.mode.is_regular() && !self.sparse && self.id != ContentId::UNKNOWN
    }
}

impl WorkingTree {
    /// Whether a file is on the disk and yet not listed, as an ignored one is.
    pub fn leaves_out(&self, path: &str) -> bool {
        let place = self.root.join(path);
        self.file(path).is_none()
            && place.is_file()
            && pappra_base::real_path(&place).is_ok_and(|real| real == place)
    }

    /// Whether what is at this path, or below it, is unknown because it cannot be read.
    pub fn cannot_read(&self, path: &str) -> bool {
        let is_unread = |file: &File| file.id == ContentId::UNKNOWN;
        if let Some(file) = self.file(path) {
            return is_unread(file);
        }
        let is_within = |inner: &str, outer: &str| {
            outer.is_empty() || format!("{inner}/").starts_with(&format!("{outer}/"))
        };
        let mut unlisted =
            self.state.dirs.iter().filter(|dir| {
                matches!(dir.gap, Some(ListingGap::Unreadable | ListingGap::TooDeep))
            });
        unlisted.any(|dir| is_within(path, &dir.path) || is_within(&dir.path, path))
            || self.files_below(path).iter().any(is_unread)
    }

    /// Every file that is tracked or not ignored, sorted by path.
    pub fn files(&self) -> &[File] {
        &self.state.files
    }

    pub fn file(&self, path: &str) -> Option<&File> {
        let files = self.files();
        files.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|at| &files[at])
    }

    /// The files below a directory.
    pub fn files_below(&self, dir: &str) -> &[File] {
        let files = self.files();
        let prefix = format!("{dir}/");
        let start = files.partition_point(|file| file.path < prefix);
        &files[start..][..files[start..].partition_point(|file| file.path.starts_with(&prefix))]
    }

    pub fn head(&self) -> Option<&Head> {
        if let GitState::Known(head) = &self.git { Some(head) } else { None }
    }

    /// Every path that differs between HEAD, the index and the disk. Without Git, none.
    pub fn uncommitted(&self) -> &[Uncommitted] {
        &self.state.uncommitted
    }

    /// A file's bytes, or a symlink's target. `None` if it is gone or is a submodule.
    pub fn read(&self, file: &File, limit: u64) -> Result<Option<Vec<u8>>> {
        let path = self.root.join(&file.path);
        match file.mode {
            Mode::Submodule => Ok(None),
            Mode::Symlink if path.is_symlink() => Ok(link_target(&path)),
            // With `core.symlinks` off, a link is a plain file that holds its target.
            _ => files::read(&path, limit),
        }
    }

    /// The files that were written after `time`, even if with the same content, and those that were deleted.
    pub fn written_since(&self, time: Timestamp) -> impl Iterator<Item = &str> {
        let is_later = move |stamp: Option<Stamp>| stamp.is_some_and(|it| it.modified_at() > time);
        // A stamp that was too young to keep is read again.
        let was_written = move |file: &&File| {
            !file.sparse
                && file.mode != Mode::Submodule
                && is_later(file.stamp.or_else(|| Stamp::of(&self.root.join(&file.path))))
        };
        // Only its directory knows when a file went.
        let was_deleted = move |file: &&Uncommitted| {
            file.disk.is_none()
                && is_later(self.root.join(&file.path).ancestors().find_map(Stamp::of))
        };
        let written = self.files().iter().filter(was_written).map(|file| file.path.as_str());
        written.chain(self.uncommitted().iter().filter(was_deleted).map(|file| file.path.as_str()))
    }

    /// The stamp of each file as it is now, in the order of [`Self::files`].
    pub fn current_stamps(&self) -> Vec<Option<Stamp>> {
        let root = StatRoot::open(&self.root).ok();
        let stamp = |file: &File| match file.mode {
            Mode::Submodule => None,
            _ => Some(root.as_ref()?.stat(&file.path)?.stamp),
        };
        self.files().iter().map(stamp).collect()
    }

    pub fn line_endings(&self) -> LineEndings {
        self.settings.line_endings
    }

    /// Lends out what converts this checkout's files. `git` is its repository.
    pub fn with_conversions<T>(
        &self,
        git: &Git,
        convert: impl FnOnce(&Conversions) -> T,
    ) -> Result<T> {
        let index = git.index()?;
        Ok(convert(&Conversions::new(git, &self.settings, &self.state.dirs, &index)))
    }

    /// Files and directories whose content could not be read.
    pub fn unreadable(&self) -> Vec<String> {
        let dirs = self.state.dirs.iter().filter_map(|dir| {
            let problem = match dir.gap? {
                ListingGap::NestedRepository => return None,
                ListingGap::Unreadable => "cannot be listed",
                ListingGap::NameNotUtf8 => "holds a name that is not UTF-8",
                ListingGap::TooDeep => "is nested too deeply",
            };
            Some(format!("{}/ {problem}", if dir.path.is_empty() { "." } else { &dir.path }))
        });
        let files = self.files().iter().filter(|file| file.id == ContentId::UNKNOWN);
        dirs.chain(files.map(|file| format!("{} cannot be read", file.path))).collect()
    }

    /// Submodules and untracked repositories. Each is a working tree of its own.
    pub fn nested_repositories(&self) -> impl Iterator<Item = &str> {
        let submodules = self
            .files()
            .iter()
            .filter(|file| file.mode == Mode::Submodule)
            .map(|file| file.path.as_str());
        let untracked =
            self.state.dirs.iter().filter(|dir| dir.gap == Some(ListingGap::NestedRepository));
        submodules.chain(untracked.map(|dir| dir.path.as_str()))
    }
}
