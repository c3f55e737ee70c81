//! The projects on this machine, each with all of its checkouts.

use std::collections::BTreeSet;
use std::path::PathBuf;

use pappra_base::{Context, Result};
use pappra_continuity::{Continuity, TaskSummary};
use pappra_postbox::agent::Agent;
use pappra_tree::Git;
use pappra_workspace::Workspace;

pub struct LocalProject {
    /// The same as in the postbox.
    pub id: String,
    pub name: String,
    /// Never empty. The main one comes first.
    pub checkouts: Vec<Workspace>,
}

/// A root that is no workspace, or a broken one, is passed over.
pub fn find(context: &Context, roots: &BTreeSet<PathBuf>) -> Vec<LocalProject> {
    let open = |root: &PathBuf| Workspace::find(&context.in_dir(root)).ok()?;
    let mut projects: Vec<LocalProject> = Vec::new();
    for root in roots {
        if projects.iter().any(|project| project.has_checkout(root)) {
            continue;
        }
        let Some(workspace) = open(root) else { continue };
        let Ok(agent) = Agent::here(context, Some(&workspace), None) else { continue };
        if projects.iter().any(|project| project.id == agent.project_id) {
            continue;
        }
        let mut worktrees = Vec::new();
        if let Some(git) = &workspace.git {
            worktrees.extend(git.main_worktree().map(PathBuf::from));
            worktrees.extend(git.linked_worktrees());
        }
        let mut checkouts: Vec<_> = worktrees.iter().filter_map(open).collect();
        checkouts.retain(|it| it.store() == workspace.store());
        if checkouts.iter().all(|it| it.root != workspace.root) {
            checkouts.push(workspace);
        }
        projects.push(LocalProject { id: agent.project_id, name: agent.project_name, checkouts });
    }
    projects
}

impl LocalProject {
    pub fn main(&self) -> &Workspace {
        &self.checkouts[0]
    }

    pub fn has_checkout(&self, root: &PathBuf) -> bool {
        self.checkouts.iter().any(|it| it.root == *root)
    }

    /// Open and closed ones, latest first.
    pub fn tasks(&self, context: &Context) -> Result<Vec<TaskSummary>> {
        let mut tasks = Vec::new();
        for checkout in self.with_own_records("tasks") {
            tasks.extend(Continuity::new(context, checkout)?.list(true, usize::MAX)?.tasks);
        }
        tasks.sort_by_key(|task| std::cmp::Reverse(task.updated_at));
        let mut seen = BTreeSet::new();
        tasks.retain(|task| seen.insert(task.task_id.clone()));
        Ok(tasks)
    }

    /// The checkout that saved the task last, and true. If that is gone: one on its branch or the main one, and false.
    pub fn checkout_of(&self, context: &Context, task: &TaskSummary) -> (&Workspace, bool) {
        let saved_in = self.with_own_records("tasks").filter_map(|checkout| {
            Continuity::new(context, checkout).ok()?.saved_in(&task.task_id).ok()?
        });
        let saved_in: Vec<_> = saved_in.filter(|root| root.exists()).collect();
        let own =
            self.checkouts.iter().filter(|it| saved_in.iter().any(|at| at.starts_with(&it.root)));
        // A worktree may lie inside the main checkout.
        if let Some(own) = own.max_by_key(|it| it.root.components().count()) {
            return (own, true);
        }
        let branch_of = |it: &Workspace| Git::open(context, &it.root)?.head().ok()?.branch;
        let on_branch =
            self.checkouts.iter().find(|it| task.branch.is_some() && branch_of(it) == task.branch);
        (on_branch.unwrap_or(self.main()), false)
    }

    /// The main checkout, and those in which a sandbox has left records that no other sees yet.
    pub fn with_own_records(&self, dir: &str) -> impl Iterator<Item = &Workspace> {
        let others = self.checkouts[1..].iter().filter(move |it| it.local().join(dir).is_dir());
        std::iter::once(self.main()).chain(others)
    }
}
