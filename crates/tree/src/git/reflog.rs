//! What Git's reflogs say about branches. With reftable, or with reflogs off, they say nothing.

use std::path::Path;

use pappra_base::{Digest, files, limits};

use super::GitDirs;

/// A branch's life so far. The log follows a rename, and goes when the branch is deleted.
#[derive(Default)]
pub struct BranchLog {
    /// Tells this branch from an earlier one of its name. `None` once that entry has expired.
    pub birth: Option<Digest>,
    /// What it was started from, as the user wrote it.
    pub start: Option<String>,
    /// Latest first.
    pub earlier_names: Vec<String>,
    /// Whether a commit was made on it. `None` without a log.
    pub has_commits: Option<bool>,
}

impl GitDirs {
    /// The branches that this worktree was on before the present one, latest first.
    pub fn earlier_branches(&self) -> Vec<String> {
        let left = |line: &str| {
            Some(line.split_once("\tcheckout: moving from ")?.1.split_once(" to ")?.0.to_owned())
        };
        read(&self.own.join("logs/HEAD")).lines().rev().filter_map(left).take(16).collect()
    }

    pub fn branch_log(&self, branch: &str) -> BranchLog {
        let log = read(&self.common.join("logs/refs/heads").join(branch));
        let Some(first) = log.lines().next() else { return BranchLog::default() };
        let messages = || log.lines().filter_map(|line| Some(line.split_once('\t')?.1));
        let start = first.split_once("\tbranch: Created from ").map(|(_, start)| start);
        let renamed_from = |message: &str| {
            Some(message.strip_prefix("Branch: renamed refs/heads/")?.split_once(' ')?.0.to_owned())
        };
        let makes_commit = |message: &str| {
            ["commit", "cherry-pick", "revert", "am"].iter().any(|verb| message.starts_with(verb))
        };
        BranchLog {
            birth: start.map(|_| Digest::of(first)),
            start: start.map(|start| start.trim_start_matches("refs/heads/").into()),
            earlier_names: messages().rev().filter_map(renamed_from).collect(),
            has_commits: Some(messages().any(makes_commit)),
        }
    }
}

fn read(log: &Path) -> String {
    let bytes = files::read(log, 4 * limits::MIB).ok().flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}
