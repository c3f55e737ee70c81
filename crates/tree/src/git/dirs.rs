//! Finds a checkout's Git directories from its files alone, which works for every layout.

use std::path::{Path, PathBuf};

use pappra_base::{files, limits, real_path};

const SEARCHED_INDEX_BYTES: u64 = 256 * limits::MIB;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitDirs {
    /// This worktree's own directory.
    pub own: PathBuf,
    /// The directory that all worktrees share.
    pub common: PathBuf,
}

impl GitDirs {
    /// `None` unless `root` is the top of a checkout.
    pub fn of(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        let own = if dot_git.is_dir() {
            dot_git
        } else {
            real_path(&root.join(first_line(&dot_git)?.strip_prefix("gitdir: ")?)).ok()?
        };
        let common = match first_line(&own.join("commondir")) {
            Some(common) => real_path(&own.join(common)).ok()?,
            None => own.clone(),
        };
        own.join("HEAD").is_file().then_some(Self { own, common })
    }

    /// For a linked worktree, the checkout that it was added from.
    pub fn main_worktree(&self) -> Option<&Path> {
        (self.own != self.common && self.common.ends_with(".git")).then(|| self.common.parent())?
    }

    /// The merge, rebase or the like that is under way.
    pub fn operation(&self) -> Option<&'static str> {
        const MARKERS: [(&str, &str); 6] = [
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
            ("BISECT_LOG", "bisect"),
        ];
        MARKERS.iter().find(|(marker, _)| self.own.join(marker).exists()).map(|(_, name)| *name)
    }

    /// The branch that a rebase has detached from and will return to.
    pub fn rebased_branch(&self) -> Option<String> {
        let name = ["rebase-merge", "rebase-apply"]
            .iter()
            .find_map(|dir| first_line(&self.own.join(dir).join("head-name")))?;
        name.strip_prefix("refs/heads/").map(Into::into)
    }

    /// Searches the index's bytes, which is far quicker than parsing it. That is sound
    /// for versions 2 and 3 when not split, since they spell every path out.
    pub(super) fn index_surely_lacks(&self, text: &str) -> bool {
        let index = match files::read(&self.own.join("index"), SEARCHED_INDEX_BYTES) {
            Ok(Some(index)) => index,
            other => return other.is_ok(),
        };
        let is_split = files::names(&self.own)
            .map_or(true, |names| names.iter().any(|name| name.starts_with("sharedindex.")));
        let (text, first) = (text.as_bytes(), text.bytes().next().unwrap_or_default());
        let mut starts =
            memchr::memchr2_iter(first.to_ascii_lowercase(), first.to_ascii_uppercase(), &index);
        let is_at = |at: usize| {
            index.get(at..at + text.len()).is_some_and(|found| found.eq_ignore_ascii_case(text))
        };
        matches!(index.get(7), Some(2 | 3)) && !is_split && !starts.any(is_at)
    }

    pub fn is_shallow(&self) -> bool {
        self.common.join("shallow").exists()
    }
}

fn first_line(path: &Path) -> Option<String> {
    let bytes = files::read(path, 8192).ok()??;
    String::from_utf8(bytes).ok()?.lines().next().map(Into::into)
}
