//! Reads and replaces single files of a checkout.
//!
//! Invariant: no symlink is followed, at a path or on the way to it.

use std::fs::{self, Metadata};
use std::io::Write;
use std::path::Path;

use pappra_base::files::{self, Access};
use pappra_base::{Context, Error, IoContext, Result};
use pappra_tree::{Mode, ObjectFormat, Version};

use crate::work::parents;

/// One name, so that the next restore removes what a killed one left.
const STAGED: &str = ".pappra-tmp-restore";

pub struct Disk<'a> {
    pub context: &'a Context,
    pub root: &'a Path,
    pub format: ObjectFormat,
}

impl Disk<'_> {
    /// The file or symlink at a path, ignored by Git or not.
    pub fn version(&self, path: &str) -> Result<Option<Version>> {
        let full = self.root.join(path);
        let found = self.file_above(path).is_none().then(|| full.symlink_metadata().ok()).flatten();
        Ok(match found {
            Some(found) if found.is_file() => Some(Version {
                mode: if is_executable(&found) { Mode::Executable } else { Mode::File },
                id: self.format.id_of_file(self.context, &full, found.len())?,
            }),
            Some(found) if found.is_symlink() => {
                Some(Version { mode: Mode::Symlink, id: self.format.id_of(&link_target(&full)?) })
            }
            _ => None,
        })
    }

    pub fn read(&self, path: &str, mode: Mode, limit: u64) -> Result<Option<Vec<u8>>> {
        let full = self.root.join(path);
        if mode == Mode::Symlink { link_target(&full).map(Some) } else { files::read(&full, limit) }
    }

    /// What must go before a file can be at this path, other than a file that is there.
    pub fn obstacles(&self, path: &str) -> Result<Vec<String>> {
        if let Some(above) = self.file_above(path) {
            return Ok(vec![above.into()]);
        }
        let (mut obstacles, mut pending) = (Vec::new(), vec![path.to_owned()]);
        while let Some(next) = pending.pop() {
            self.context.check()?;
            let full = self.root.join(&next);
            let Ok(found) = full.symlink_metadata() else { continue };
            if found.is_dir() {
                for entry in full.read_dir().at("list", &full)? {
                    match entry.at("list", &full)?.file_name().into_string() {
                        Ok(name) => pending.push(format!("{next}/{name}")),
                        Err(name) => obstacles.push(format!("{next}/{}", name.display())),
                    }
                }
            } else if next != path || !(found.is_file() || found.is_symlink()) {
                obstacles.push(next);
            }
        }
        Ok(obstacles)
    }

    fn file_above<'p>(&self, path: &'p str) -> Option<&'p str> {
        parents(path)
            .find(|parent| self.root.join(parent).symlink_metadata().is_ok_and(|it| !it.is_dir()))
    }

    /// Like Git, also removes the directories that this leaves empty.
    pub fn remove(&self, path: &str) -> Result<()> {
        let full = self.root.join(path);
        fs::remove_file(&full).at("remove", &full)?;
        let mut dirs = parents(path).rev().map(|parent| self.root.join(parent));
        let kept = dirs.find(|dir| *dir == self.context.cwd || fs::remove_dir(dir).is_err());
        files::sync_dir(kept.as_deref().unwrap_or(self.root))
    }

    pub fn write(&self, path: &str, mode: Mode, content: &[u8]) -> Result<()> {
        // Asked again here, since on some systems a link just written can answer to another name.
        if let Some(obstacle) = self.obstacles(path)?.first() {
            return Err(in_the_way(obstacle, path));
        }
        let full = self.root.join(path);
        let staged = full.with_file_name(STAGED);
        let dir = staged.parent().unwrap_or(self.root);
        files::create_dirs(dir, Access::Shared)?;
        files::remove(&staged)?;
        let existing = full.symlink_metadata().ok();
        if existing.as_ref().is_some_and(Metadata::is_dir) {
            files::remove(&full)?;
        }
        let written = match mode {
            Mode::Symlink => create_link(&staged, content),
            _ => create_file(&staged, content, mode, existing.filter(Metadata::is_file)),
        };
        written.and_then(|()| fs::rename(&staged, &full)).at("write", &full).inspect_err(|_| {
            _ = fs::remove_file(&staged);
        })?;
        files::sync_dir(dir)
    }
}

pub fn in_the_way(obstacle: &str, path: &str) -> Error {
    Error::conflict("restore_obstructed", format!("{obstacle} is in the way of {path}"))
        .hint("move it away, or restore elsewhere with --worktree <dir>")
}

/// Windows has no executable bit, and seldom allows symlinks, so there only content counts.
pub fn is_same(a: Option<Version>, b: Option<Version>) -> bool {
    if cfg!(windows) { a.map(|it| it.id) == b.map(|it| it.id) } else { a == b }
}

fn link_target(path: &Path) -> Result<Vec<u8>> {
    Ok(path.read_link().at("read", path)?.into_os_string().into_encoded_bytes())
}

/// A file that is replaced keeps who may read and write it.
fn create_file(
    path: &Path,
    content: &[u8],
    mode: Mode,
    replaced: Option<Metadata>,
) -> std::io::Result<()> {
    let mut file = fs::File::create_new(path)?;
    let permissions = replaced.map_or_else(|| file.metadata(), Ok)?.permissions();
    let wanted = with_mode(permissions, mode);
    // Only if need be, since a file system without modes may refuse.
    if wanted != with_mode(file.metadata()?.permissions(), Mode::File) {
        file.set_permissions(wanted)?;
    }
    file.write_all(content)?;
    file.sync_all()
}

#[cfg(unix)]
fn with_mode(permissions: fs::Permissions, mode: Mode) -> fs::Permissions {
    use std::os::unix::fs::PermissionsExt;
    let plain = permissions.mode() & 0o666;
    let executable = if mode == Mode::Executable { 0o100 | (plain & 0o444) >> 2 } else { 0 };
    fs::Permissions::from_mode(plain | executable)
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(unix)]
fn create_link(path: &Path, target: &[u8]) -> std::io::Result<()> {
    use std::os::unix::ffi::OsStrExt;
    std::os::unix::fs::symlink(std::ffi::OsStr::from_bytes(target), path)
}

#[cfg(windows)]
fn with_mode(permissions: fs::Permissions, _: Mode) -> fs::Permissions {
    permissions
}

#[cfg(windows)]
fn is_executable(_: &Metadata) -> bool {
    false
}

/// Where links are not allowed, Git too writes the target into a plain file.
#[cfg(windows)]
fn create_link(path: &Path, target: &[u8]) -> std::io::Result<()> {
    std::os::windows::fs::symlink_file(&*String::from_utf8_lossy(target), path)
        .or_else(|_| create_file(path, target, Mode::File, None))
}
