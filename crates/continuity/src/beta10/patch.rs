//! Recovers the tree that a beta.10 patch describes.
//!
//! A patch is `PAPPRA-UNTRACKED/2\n`, then `P <status length> <diff length>\n` with those two
//! outputs of Git, then `<F|L> <path length> <body length>\n` with each untracked path and body.

use std::collections::BTreeMap;

use pappra_tree::{ContentId, Entry, Mode, Version, WorkingTree, diffed_files};

#[derive(Default)]
pub struct Patch<'a> {
    pub status: &'a [u8],
    pub diff: &'a [u8],
    pub untracked: Vec<Untracked<'a>>,
}

pub struct Untracked<'a> {
    pub path: String,
    pub is_symlink: bool,
    pub content: &'a [u8],
}

impl<'a> Patch<'a> {
    /// `None` if it is malformed.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let mut patch = Self::default();
        let mut rest = bytes.strip_prefix(b"PAPPRA-UNTRACKED/2\n")?;
        while !rest.is_empty() {
            let (header, tail) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
            let [tag, first, second] =
                std::str::from_utf8(header).ok()?.split_whitespace().collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let (first, tail) = tail.split_at_checked(first.parse().ok()?)?;
            let (second, tail) = tail.split_at_checked(second.parse().ok()?)?;
            rest = tail;
            if tag == "P" {
                (patch.status, patch.diff) = (first, second);
            } else {
                let path = String::from_utf8_lossy(first).into_owned();
                patch.untracked.push(Untracked { path, is_symlink: tag == "L", content: second });
            }
        }
        Some(patch)
    }
}

/// The files of the checkpoint, given those of its commit. `None` if the patch is malformed.
pub fn apply_patch(committed: Vec<Entry>, patch: &[u8], now: &WorkingTree) -> Option<Vec<Entry>> {
    let mut files: BTreeMap<_, _> =
        committed.into_iter().map(|entry| (entry.path, entry.version)).collect();
    let patch = Patch::parse(patch)?;
    apply_diff(&mut files, patch.diff, now)?;
    for Untracked { path, is_symlink, content } in patch.untracked {
        // The patch does not say whether an untracked file was executable.
        let regular = now
            .file(&path)
            .map(|file| file.mode)
            .filter(|mode| mode.is_regular())
            .unwrap_or(Mode::File);
        files.insert(
            path,
            Version {
                mode: if is_symlink { Mode::Symlink } else { regular },
                id: now.format.id_of(content),
            },
        );
    }
    Some(files.into_iter().map(|(path, version)| Entry { path, version }).collect())
}

fn apply_diff(files: &mut BTreeMap<String, Version>, diff: &[u8], now: &WorkingTree) -> Option<()> {
    for file in diffed_files(diff)? {
        let before = files.remove(&file.old_path);
        let Some(path) = file.new_path else { continue };
        // A diff abbreviates the new id, which is enough to tell whether the file is still that one.
        let still = |prefix: &String| {
            now.files().iter().map(|file| file.id).find(|id| id.to_string().starts_with(prefix))
        };
        let id = match &file.new_id_prefix {
            Some(prefix) => now
                .file(&path)
                .map(|file| file.id)
                .filter(|id| id.to_string().starts_with(prefix))
                .or_else(|| still(prefix)),
            None => before.map(|version| version.id),
        };
        let mode = file.new_mode.or(before.map(|version| version.mode)).unwrap_or(Mode::File);
        files.insert(path, Version { mode, id: id.unwrap_or(ContentId::UNKNOWN) });
    }
    Some(())
}
