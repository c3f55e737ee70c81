//! The commit that saved work rests on: whether it is here, and a worktree at it.

use std::path::Path;

use pappra_base::text::{one_line, shell_word};
use pappra_base::{Code, Context, Diagnostic, Error, Result, files};
use pappra_tree::{ContentId, Git, Head};

use super::plan::RestorePlan;
use crate::git::{UserGit, WITHOUT_HOOKS};
use crate::revision::RepositoryState;

/// Says what to push, if this repository lacks the commit.
pub fn require_base(git: &UserGit, state: &RepositoryState) -> Result<()> {
    let Some(base) = state.head else { return Ok(()) };
    if git.has_commit(base)? {
        return Ok(());
    }
    let message = format!(
        "the work in `{}` rests on commit {}, which is not in this repository",
        state.repo_id,
        base.short()
    );
    Err(Error::not_found(Code::BaseCommitMissing, message).hint(format!(
        "where the checkpoint was made, run `{}`; then run `git fetch` here",
        push_command("origin", state, base)
    )))
}

pub fn push_command(remote: &str, state: &RepositoryState, base: ContentId) -> String {
    let refspec = pasteable_branch(state)
        .map_or(format!("{base}:refs/heads/base-{}", base.short()), Into::into);
    format!("git push {} {refspec}", shell_word(remote))
}

/// The name may be a stranger's, and goes into a command.
fn pasteable_branch(state: &RepositoryState) -> Option<&str> {
    let is_plain = |name: &&str| {
        name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c))
    };
    state.branch.as_deref().filter(is_plain)
}

/// Whole files are put back, so on another base they would silently undo or lack commits.
pub fn check_base(
    git: &Git,
    state: &RepositoryState,
    plan: &RestorePlan,
) -> Result<Option<Diagnostic>> {
    let Head { commit: head, branch: present, .. } = git.head()?;
    if head == state.head || plan.changed().next().is_none() {
        return Ok(None);
    }
    let name = |commit: Option<ContentId>| commit.map_or("no commit".into(), |id| id.short());
    let branch = state.branch.as_deref().map_or(String::new(), |it| format!(" ({})", one_line(it)));
    let moved =
        format!("the work rests on {}{branch}, and HEAD is {}", name(state.head), name(head));
    let follows = match (state.head, head) {
        (Some(base), Some(head)) => {
            git.commits_between(head, base, 1).is_some_and(|it| it.is_empty())
        }
        (base, _) => base.is_none(),
    };
    let problem = match plan.changed().find(|step| step.has_new_base) {
        _ if !follows => "which lacks that commit".into(),
        Some(step) => format!("where {} has changed since", step.now.path),
        None => {
            let message = format!("{moved}, where these files are as they were");
            return Ok(Some(Diagnostic::info(Code::BaseMoved, &state.repo_id, message)));
        }
    };
    let switch = match pasteable_branch(state) {
        Some(branch) if !follows && present.as_deref() == Some(branch) => {
            "run `git pull` if that commit was made elsewhere, or ".into()
        }
        Some(branch) if !follows => {
            format!("bring it here with `git switch {branch}` and `git pull`, or ")
        }
        _ => String::new(),
    };
    let worktree = state.head.map_or("", |_| "--worktree <dir> to restore on that commit, or ");
    Err(Error::conflict(Code::BaseMoved, format!("{moved}, {problem}"))
        .hint(format!("{switch}add {worktree}--any-base to put the files here whole")))
}

/// Whether `dir` is a worktree of this repository already. Otherwise it must be free to become one.
pub fn is_worktree(context: &Context, source: &Git, dir: &Path) -> Result<bool> {
    let found = Git::open(context, dir).filter(|found| found.dirs.common == source.dirs.common);
    // Git writes the index last when it adds a worktree.
    if found.is_some_and(|found| found.dirs.own.join("index").exists()) {
        return Ok(true);
    }
    if dir.is_file() || !files::names(dir)?.is_empty() {
        return Err(Error::conflict(
            Code::WorktreeOccupied,
            format!("{} is not empty", dir.display()),
        )
        .hint("name a directory that does not exist yet"));
    }
    Ok(false)
}

pub fn add_worktree(git: &UserGit, dir: &Path, base: ContentId) -> Result<()> {
    let dir = dir.to_string_lossy();
    let base = base.to_string();
    let add = ["worktree", "add", "--quiet", "--detach", "--", &dir, &base];
    git.run(&[&WITHOUT_HOOKS[..], &add].concat(), b"").map(drop)
}
