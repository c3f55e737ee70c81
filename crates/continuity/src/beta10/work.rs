//! Turns a beta.10 patch into work that can be restored.

use std::collections::{BTreeMap, HashSet};

use pappra_base::{Code, Error, Result};
use pappra_tree::{ContentId, Git, Mode, Uncommitted, Version};

use super::patch::Patch;
use crate::git::{ScratchRepository, UserGit, WITHOUT_HOOKS};
use crate::work::SavedWork;

/// Git applies the diff to `base`, in an index and objects that are thrown away.
pub fn work_of(
    patch: &[u8],
    base: Option<ContentId>,
    git: &Git,
    user: &UserGit,
) -> Result<SavedWork> {
    let patch = Patch::parse(patch)
        .ok_or_else(|| Error::failed(Code::BlobDamaged, "the saved patch is malformed"))?;
    let mut files = BTreeMap::new();
    let mut work = SavedWork::default();
    let format = git.format();
    let mut keep = |mode, content: Vec<u8>| {
        let id = format.id_of(&content);
        work.contents.insert(id, content);
        Version { mode, id }
    };
    if !patch.diff.is_empty()
        && let Some(base) = base.map(|base| base.to_string())
    {
        let scratch = ScratchRepository::new(user, &git.dirs)?;
        let run = |args: &[&str], input: &[u8]| {
            let settings = [WITHOUT_HOOKS, ["-c", "core.splitIndex=false"]].concat();
            scratch.git.run(&[&settings, args].concat(), input)
        };
        run(&["read-tree", &base], b"")?;
        run(&["apply", "--cached", "--whitespace=nowarn"], patch.diff)?;
        let changes = run(&["diff-index", "--cached", "--no-renames", "-z", &base, "--"], b"")?;
        let staged = wholly_staged(patch.status);
        for (path, head, result) in parse_changes(&String::from_utf8_lossy(&changes)) {
            let is_staged = staged.contains(&path);
            let mut disk = result;
            let mut index = if is_staged { result } else { head };
            if let Some(Version { mode, id }) = result.filter(|it| it.mode != Mode::Submodule) {
                let id = id.to_string();
                let as_path = format!("--path={path}");
                let stored = || run(&["cat-file", "blob", &id], b"");
                // The diff holds what Git would store; line endings on disk may have differed.
                let checked_out = || run(&["cat-file", "--filters", &as_path, &id], b"");
                disk = Some(keep(mode, if mode.is_regular() { checked_out()? } else { stored()? }));
                if is_staged {
                    index = Some(keep(mode, stored()?));
                }
            }
            files.insert(path.clone(), Uncommitted::new(path, head, index, disk));
        }
    }
    for untracked in patch.untracked {
        let mode = if untracked.is_symlink { Mode::Symlink } else { Mode::File };
        let disk = Some(keep(mode, untracked.content.to_vec()));
        let path = untracked.path;
        let head = files.get(&path).and_then(|file: &Uncommitted| file.head);
        files.insert(path.clone(), Uncommitted::new(path, head, None, disk));
    }
    Ok(SavedWork { files: files.into_values().collect(), ..work })
}

/// Each change is `:<mode> <mode> <id> <id> <letter>\0<path>\0`.
fn parse_changes(output: &str) -> Vec<(String, Option<Version>, Option<Version>)> {
    let fields: Vec<_> = output.split_terminator('\0').collect();
    let change = |pair: &[&str]| {
        let words: Vec<_> = pair[0].trim_start_matches(':').split(' ').collect();
        let version = |at: usize| {
            let mode = u32::from_str_radix(words.get(at)?, 8).ok().filter(|&mode| mode != 0)?;
            Some(Version { mode: Mode::from_git(mode), id: words.get(at + 2)?.parse().ok()? })
        };
        (pair[1].to_owned(), version(0), version(1))
    };
    fields.chunks_exact(2).map(change).collect()
}

/// The paths that `git status` showed as staged and not edited since. A patch has no other staged content.
fn wholly_staged(status: &[u8]) -> HashSet<String> {
    let mut paths = HashSet::new();
    for line in String::from_utf8_lossy(status).lines() {
        let Some((letters, names)) = line.split_at_checked(3) else { continue };
        let rename = if letters.starts_with('R') { names.split_once(" -> ") } else { None };
        let (old, new) = rename.unzip();
        paths.extend(old.map(unquote));
        if letters.ends_with("  ") {
            paths.insert(unquote(new.unwrap_or(names)));
        }
    }
    paths
}

/// Undoes the C-style quoting that Git gives to unusual names.
fn unquote(name: &str) -> String {
    let Some(quoted) = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return name.into();
    };
    let mut rest = quoted.as_bytes();
    let mut bytes = Vec::new();
    loop {
        let (byte, tail) = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', tail @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), tail)
            }
            [b'\\', letter, tail @ ..] => {
                let control = b"abtnvfr".iter().position(|known| known == letter);
                (control.map_or(*letter, |at| 7 + at as u8), tail)
            }
            [byte, tail @ ..] => (*byte, tail),
            [] => return String::from_utf8_lossy(&bytes).into(),
        };
        bytes.push(byte);
        rest = tail;
    }
}
