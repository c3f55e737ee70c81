//! A checkpoint's uncommitted work in one repository.
//!
//! Invariant: the list may be a stranger's. One that passes [`check_paths`] names nothing outside
//! the tree, in `.git` or in our private files, however a file system reads its names.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use pappra_base::{Code, Error, Result, limits, text};
use pappra_tree::{
    ContentId, Conversions, Entry, LineEndings, Mode, ObjectFormat, Uncommitted, Version,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::revision::RepositoryState;

#[derive(Default)]
pub struct SavedWork {
    pub files: Vec<Uncommitted>,
    /// What can be had of the versions that the files name.
    pub contents: HashMap<ContentId, Vec<u8>>,
}

impl SavedWork {
    /// Gives the files the line endings that Git would give them in this checkout.
    pub fn convert(&mut self, conversions: &Conversions, from: LineEndings, format: ObjectFormat) {
        for file in &mut self.files {
            if let Some(disk) = &mut file.disk
                && disk.mode.is_regular()
                && let Some(saved) = self.contents.get(&disk.id)
                && let Some(converted) = conversions.checked_out_here(&file.path, saved, from)
            {
                disk.id = format.id_of(&converted);
                self.contents.insert(disk.id, converted);
            }
        }
    }
}

/// An uncommitted file whose content was not saved, or is not sent.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LeftOut {
    pub path: String,
    pub reason: LeftOutReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum LeftOutReason {
    Secret,
    TooLarge,
    OverBudget,
    Unreadable,
    Submodule,
    Missing,
    /// Git encrypts it, or passes it through another filter.
    Filtered,
    /// Marked `--skip-worktree` or `--assume-unchanged`.
    Hidden,
    Ignored,
    /// Untracked, and not known to be work.
    Stray,
    /// In a nested repository whose remote is someone else's.
    ForeignRemote,
    /// In a nested repository that is not checked out here.
    NotCheckedOut,
}

impl LeftOutReason {
    /// Why there is no content for this version of a path.
    pub(crate) fn of(state: &RepositoryState, path: &str, version: Version) -> Self {
        match state.withheld.iter().find(|withheld| withheld.path == path) {
            _ if version.mode == Mode::Submodule => Self::Submodule,
            Some(withheld) => withheld.reason,
            None if state.withheld_more > 0 => Self::OverBudget,
            None => Self::Missing,
        }
    }

    /// Whether `task push --include` sends such a file.
    pub fn can_be_included(self) -> bool {
        matches!(self, Self::Stray | Self::ForeignRemote)
    }
}

impl fmt::Display for LeftOutReason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Secret => "looks secret",
            Self::TooLarge => "too large",
            Self::OverBudget => "past the checkpoint's limit",
            Self::Unreadable => "unreadable",
            Self::Submodule => "a submodule at another commit",
            Self::Missing => "not stored on this machine",
            Self::Filtered => "Git encrypts or filters it",
            Self::Hidden => "Git is told not to look at it",
            Self::Ignored => "Git ignores it",
            Self::Stray => "not source, a document or a kind that Git tracks here",
            Self::NotCheckedOut => "not checked out here",
            Self::ForeignRemote => "its repository's remote is someone else's",
        })
    }
}

pub fn parse_list(bytes: &[u8]) -> Result<Vec<Uncommitted>> {
    serde_json::from_slice(bytes).map_err(|cause| {
        let cause = cause.to_string();
        let message =
            format!("a list of uncommitted files is malformed: {}", text::clip(&cause, 200));
        Error::failed(Code::BlobDamaged, message)
    })
}

/// The versions that are not simply HEAD's: the one on disk, and the one that was staged.
pub fn own_versions(file: &Uncommitted) -> impl Iterator<Item = Version> {
    let staged = if file.index == file.head { None } else { file.index };
    file.disk.into_iter().chain(staged)
}

/// A commit's files with the work laid over them, sorted by path.
pub fn overlay(committed: &[Entry], work: &[Uncommitted]) -> Vec<Entry> {
    let mut files: BTreeMap<_, _> =
        committed.iter().map(|entry| (entry.path.as_str(), entry.version)).collect();
    for file in work {
        match file.converted_disk() {
            Some(version) => files.insert(&file.path, version),
            None => files.remove(file.path.as_str()),
        };
    }
    files.into_iter().map(|(path, version)| Entry { path: path.into(), version }).collect()
}

/// `entries` is sorted by path.
pub fn find(entries: &[Entry], path: &str) -> Option<Version> {
    let at = entries.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok()?;
    Some(entries[at].version)
}

/// The directories that hold a path, outermost first.
pub fn parents(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

pub fn check_paths(files: &[Uncommitted]) -> Result<()> {
    let on_disk: HashSet<&str> =
        files.iter().filter(|file| file.disk.is_some()).map(|file| file.path.as_str()).collect();
    let mut listed = HashSet::new();
    for Uncommitted { path, disk, .. } in files {
        let is_safe = is_safe(path)
            && listed.insert(path)
            && !(disk.is_some() && parents(path).any(|parent| on_disk.contains(parent)));
        if !is_safe {
            let path = text::one_line(path);
            let message =
                format!("the saved work names the unsafe path `{}`", text::clip(&path, 120));
            return Err(Error::invalid(Code::PathUnsafe, message)
                .hint("do not trust this checkpoint; none of it was used"));
        }
    }
    Ok(())
}

fn is_safe(path: &str) -> bool {
    let is_plain = !path.contains('\0')
        && path.chars().count() <= limits::PATH_CHARS
        && path.split('/').all(|name| !matches!(name, "" | "." | ".."))
        && !(cfg!(windows) && path.contains(['\\', ':']));
    let names: Vec<_> = path.split(['/', '\\']).map(as_any_system_reads).collect();
    let is_git = |name: &String| name == ".git" || name == "git~1";
    let is_private = |pair: &[String]| {
        (pair[0] == ".pappra" || pair[0].starts_with("pappra~"))
            && (matches!(pair[1].as_str(), "local" | "generated") || pair[1].starts_with("genera~"))
    };
    is_plain && !names.iter().any(is_git) && !names.get(..2).is_some_and(is_private)
}

/// macOS skips some invisible characters. Windows drops final dots and spaces, and a stream's name.
fn as_any_system_reads(name: &str) -> String {
    let is_skipped = |c: char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let name = name.split(':').next().unwrap_or(name).replace(is_skipped, "");
    name.trim_end_matches(['.', ' ']).to_lowercase()
}

#[cfg(test)]
mod tests {
    use std::path::{Component, Path};

    use super::*;

    #[test]
    fn refuses_every_spelling_of_the_git_directory() {
        for name in [".git", ".GIT", ".git. ", "GIT~1", ".git::$INDEX_ALLOCATION", ".g\u{200c}it"] {
            assert!(
                !is_safe(&format!("{name}/config")) && !is_safe(&format!("a/{name}")),
                "{name}"
            );
        }
        assert!(!is_safe(".Pappra/LOCAL/machine.json") && !is_safe("a\\.git\\config"));
        assert!(
            [".gitignore", ".github/a.yml", ".pappra/workspace.json", "-x y"].map(is_safe)
                == [true; 4]
        );
    }

    proptest::proptest! {
        #[test]
        fn a_safe_path_only_descends(path in r"(a|\.|/|\.git|\\| ){0,8}") {
            let mut parts = Path::new(&path).components();
            let descends = parts.all(|part| matches!(part, Component::Normal(name) if name != ".git"));
            proptest::prop_assert!(!is_safe(&path) || descends && !path.is_empty());
        }
    }
}
