//! Which project a checkout belongs to.
//!
//! The workspace id cannot say: it is committed, so every copy of a template has the same one. A project
//! is a directory on a disk: Git's common directory, which all worktrees share, or else the workspace's root.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use pappra_base::files::{self, Access};
use pappra_base::json::Record;
use pappra_base::{Timestamp, Uuid};
use pappra_tree::GitDirs;
use pappra_workspace::Workspace;
use serde::{Deserialize, Serialize};

const MARKER_FILE: &str = "postbox-project";

/// A project's id, with where it was last seen. It is kept in the workspace's private store, so it
/// travels with a move and with a copy. The other fields tell those two apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ProjectMarker {
    pub project_id: Uuid,
    machine_id: String,
    dir: PathBuf,
    device: u64,
    /// The same after a rename, and different in a copy.
    inode: u64,
    pub created_at: Option<Timestamp>,
    marker_path: PathBuf,
}

impl Record for ProjectMarker {
    const SCHEMA: &'static str = "pappra/postbox-project/1";
}

impl ProjectMarker {
    /// Writes nothing. A new id is derived, so that callers agree on it before it is saved.
    pub fn of(workspace: &Workspace, machine_id: &str) -> Self {
        let dir = workspace.git.as_ref().map_or(&workspace.root, |git| &git.common);
        let mut current = Self::new(dir, workspace.store().join(MARKER_FILE), machine_id);
        // After `git init`, the marker is still in the checkout.
        let paths = workspace.private_dirs().into_iter().map(|dir| dir.join(MARKER_FILE));
        let mut own_paths = paths.filter(|path| !workspace.came_with_clone(path));
        if let Some(stored) = own_paths.find_map(|path| Self::read(&path).ok()?) {
            let root = Self::new(&workspace.root, PathBuf::new(), machine_id);
            if stored.describes(&current) || stored.describes(&root) {
                current.project_id = stored.project_id;
            }
        }
        current
    }

    fn new(dir: &Path, marker_path: PathBuf, machine_id: &str) -> Self {
        let metadata = dir.metadata().ok();
        let (device, inode) = metadata.as_ref().map(device_and_inode).unwrap_or_default();
        let created = metadata.and_then(|metadata| metadata.created().ok());
        let created = created.and_then(|at| at.duration_since(std::time::UNIX_EPOCH).ok());
        Self {
            project_id: Uuid::derived(format!("{machine_id} {dir:?} {inode} {created:?}")),
            machine_id: machine_id.into(),
            dir: dir.into(),
            device,
            inode,
            created_at: created.map(|age| Timestamp::from_millis(age.as_millis() as i64)),
            marker_path,
        }
    }

    /// Whether `current` is the directory that this marker was written for, rather than a copy of it.
    fn describes(&self, current: &Self) -> bool {
        let is_same_directory =
            self.inode == current.inode && self.created_at == current.created_at;
        if is_same_directory && (self.device == current.device || self.created_at.is_some()) {
            return true;
        }
        if self.machine_id != current.machine_id {
            return false;
        }
        // A restored backup has new inodes. So has a move to another disk, which leaves no original behind.
        self.dir == current.dir || (self.device != current.device && !self.marker_path.exists())
    }

    /// A failure costs only the link to earlier questions after a move, so it is ignored.
    pub fn save(&self) {
        if Self::read(&self.marker_path).is_ok_and(|stored| stored.as_ref() != Some(self)) {
            _ = self.write(&self.marker_path, Access::Private);
        }
    }
}

#[cfg(unix)]
fn device_and_inode(metadata: &Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

/// The time of creation alone tells a copy there.
#[cfg(not(unix))]
fn device_and_inode(_: &Metadata) -> (u64, u64) {
    (0, 0)
}

/// The roots of this project's checkouts, and those that it is known to have had.
pub(super) fn checkouts(workspace: &Workspace) -> Vec<String> {
    let mut candidates = vec![workspace.machine.workspace_realpath.clone()];
    if let Some(git) = &workspace.git {
        candidates.extend(git.main_worktree().map(Into::into));
        let linked = git.common.join("worktrees");
        for name in files::names(&linked).unwrap_or_default() {
            let dot_git =
                std::fs::read_to_string(linked.join(name).join("gitdir")).unwrap_or_default();
            candidates.extend(Path::new(dot_git.trim_end()).parent().map(Into::into));
        }
    }
    // A copy still lists the original's checkouts.
    let common = workspace.git.as_ref().map(|git| &git.common);
    candidates.retain(|root| {
        !root.exists() || GitDirs::of(root).is_some_and(|other| Some(&other.common) == common)
    });
    candidates.push(workspace.root.clone());
    candidates.iter().map(|root| root.to_string_lossy().into_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_to_another_disk_keeps_the_id_and_a_copy_there_does_not() {
        let top = tempfile::tempdir().unwrap();
        let marker = |name: &str| {
            let dir = top.path().join(name);
            std::fs::create_dir(&dir).unwrap();
            ProjectMarker::new(&dir, dir.join(MARKER_FILE), "machine")
        };
        let original = marker("original");
        original.save();
        let elsewhere =
            ProjectMarker { device: original.device + 1, created_at: None, ..marker("new") };
        assert!(!original.describes(&elsewhere));

        std::fs::remove_dir_all(&original.dir).unwrap();
        assert!(original.describes(&elsewhere));
        assert!(!original.describes(&ProjectMarker { machine_id: "other".into(), ..elsewhere }));
    }
}
