//! Whether a task looks finished or abandoned.

use std::fmt;

use crate::drift::RepositoryDrift;
use crate::task::Task;
use crate::{Continuity, limits};

const TRUNKS: [&str; 4] = ["main", "master", "trunk", "develop"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dormancy {
    Closed,
    Idle { days: u64 },
    BranchGone(String),
    BranchMerged(String),
}

impl fmt::Display for Dormancy {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Closed => write!(out, "it was closed"),
            Self::Idle { days } => write!(out, "it was last touched {days} days ago"),
            Self::BranchGone(branch) => write!(out, "its branch {branch} is gone"),
            Self::BranchMerged(branch) => write!(out, "its branch {branch} is merged"),
        }
    }
}

impl Continuity<'_> {
    /// `drift` is that of the first repository, whose branch is the task's.
    pub(super) fn dormancy(
        &self,
        task: &Task,
        drift: Option<&RepositoryDrift>,
    ) -> Option<Dormancy> {
        if task.closed {
            return Some(Dormancy::Closed);
        }
        if self.is_idle(task) {
            let idle_for = self.context.now().since(task.updated_at);
            return Some(Dormancy::Idle { days: idle_for.as_secs() / 86_400 });
        }
        self.branch_dormancy(drift?)
    }

    pub(crate) fn is_idle(&self, task: &Task) -> bool {
        self.context.now().since(task.updated_at) > limits::DORMANT_AFTER
    }

    fn branch_dormancy(&self, drift: &RepositoryDrift) -> Option<Dormancy> {
        let head = drift.current_head?;
        let saved_head = drift.stored_head?;
        let branch = drift.stored_branch.as_deref()?;
        if drift.current_branch == drift.stored_branch {
            return None;
        }
        let git = self.git()?;
        let is_on_trunk = drift.current_branch.as_deref().is_some_and(|it| TRUNKS.contains(&it));
        let Some(tip) = git.branch_tip(branch).ok()? else {
            let has_its_commits = drift.commits.as_ref().is_none_or(|commits| commits.dropped == 0);
            let was_renamed = !is_on_trunk && has_its_commits;
            return (!was_renamed).then(|| Dormancy::BranchGone(branch.into()));
        };
        // A branch whose work was never committed is contained in the trunk too.
        let has_moved = tip != saved_head;
        let has_commits = (drift.stored_dirty == Some(false) || has_moved)
            && git.dirs.branch_log(branch).has_commits.unwrap_or(has_moved);
        let is_merged = has_commits
            && is_on_trunk
            && !TRUNKS.contains(&branch)
            && git.commits_between(head, tip, 1)?.is_empty();
        is_merged.then(|| Dormancy::BranchMerged(branch.into()))
    }
}
