//! The commits and the changed files since a task began.

use pappra_tree::{ChangeKind, Commit, ContentId, Git, Uncommitted};
use schemars::JsonSchema;
use serde::Serialize;

use super::dormancy::trunk_tip;
use crate::revision::RepositoryState;
use crate::scanned::ScannedWorkspace;
use crate::task::Task;
use crate::{Continuity, limits};

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkSoFar {
    /// The newest of those made since the task's first checkpoint.
    pub commits: Vec<Commit>,
    pub commit_count: usize,
    /// Uncommitted now. Edits to tracked files come first.
    pub uncommitted: Vec<WorkFile>,
    pub uncommitted_count: usize,
    /// Changed by those commits.
    pub committed: Vec<WorkFile>,
    pub committed_count: usize,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct WorkFile {
    pub path: String,
    pub change: ChangeKind,
}

impl Continuity<'_> {
    /// Without a task, only the uncommitted files.
    pub(crate) fn work_so_far(
        &self,
        task: Option<&Task>,
        present: &ScannedWorkspace,
        full: bool,
    ) -> WorkSoFar {
        let mut work = WorkSoFar::default();
        let file =
            |(path, file): (String, &Uncommitted)| WorkFile { path, change: change_of(file) };
        work.uncommitted = present.uncommitted().map(file).collect();
        work.uncommitted.sort_by_key(|file| file.change == ChangeKind::Added);

        let checkpoint = task.and_then(|task| task.checkpoint.as_ref());
        for state in checkpoint.iter().flat_map(|it| &it.snapshot.repositories) {
            let start = task.and_then(|task| task.first_commits.get(&state.repo_id));
            if let Some(&start) = start {
                self.add_commits(&mut work, start, state, present);
            }
        }
        work.uncommitted_count = work.uncommitted.len();
        work.committed_count = work.committed.len();
        work.commit_count = work.commits.len();
        if !full {
            work.uncommitted.truncate(limits::LISTED_FILES);
            work.committed.truncate(limits::LISTED_FILES);
            work.commits.truncate(limits::LISTED_COMMITS);
        }
        work
    }

    /// `None` if there are none, or Git cannot tell.
    fn add_commits(
        &self,
        work: &mut WorkSoFar,
        start: ContentId,
        state: &RepositoryState,
        present: &ScannedWorkspace,
    ) -> Option<()> {
        let scanned = present.get(&state.repo_id)?;
        let tree = scanned.tree.as_ref().ok()?;
        let head = tree.head()?;
        let tip = head.commit.filter(|tip| *tip != start)?;
        let git = Git::open(self.context, &tree.root)?;
        // The commits of an unrelated branch are not this task's.
        if head.branch != state.branch && !git.is_ancestor(state.head?, tip) {
            return None;
        }
        let mut base = git.merge_base(start, tip)?;
        // Nor is what a rebase or a merge has brought in from the trunk.
        let fork =
            trunk_tip(&git, head.branch.as_deref()).and_then(|trunk| git.merge_base(trunk, tip));
        if let Some(fork) = fork.filter(|fork| *fork != tip && git.is_ancestor(base, *fork)) {
            base = fork;
        }
        work.commits.extend(git.commits_between(base, tip, limits::COUNTED_COMMITS)?);
        let changed = git.changed_between(base, tip).ok()?.into_iter();
        let files = changed
            .map(|(path, change)| WorkFile { path: scanned.repository.shown_path(&path), change });
        work.committed.extend(files.filter(|file| file.path != pappra_workspace::CONFIG_FILE));
        Some(())
    }
}

fn change_of(file: &Uncommitted) -> ChangeKind {
    match (file.head, file.disk) {
        (_, None) => ChangeKind::Deleted,
        (None, _) => ChangeKind::Added,
        _ => ChangeKind::Changed,
    }
}
