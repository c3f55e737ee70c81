//! Tells a task's story and what has changed since its last checkpoint.

mod blocking;
mod collaboration;
mod flags;
mod packet;

use std::collections::BTreeMap;

use pappra_base::{Diagnostic, Error, Id, Result, Timestamp};
use pappra_workspace::SessionState;

pub use self::packet::*;
use crate::active::Claim;
use crate::checkpoint::Story;
use crate::citation::Citations;
use crate::drift::Changes;
use crate::present::Present;
use crate::revision::{Artifact, NativeRef};
use crate::task::{Checkpoint, Task};
use crate::{CodeDrift, Continuity, NoteKind, NoteView, limits};

const TRUNKS: [&str; 4] = ["main", "master", "trunk", "develop"];

#[derive(Clone, Copy, Default)]
pub struct ResumeOptions {
    /// Lifts the limits on notes and files.
    pub full: bool,
    /// Binds the session to the task and flags its stale notes, as an explicit resume does and a glance does not.
    pub bind: bool,
}

pub(crate) struct Review {
    pub notes: Vec<NoteView>,
    stale_note_count: usize,
    omitted_notes: BTreeMap<NoteKind, usize>,
}

impl Continuity<'_> {
    pub fn resume(
        &self,
        named: Option<&Id>,
        options: ResumeOptions,
    ) -> Result<(ResumePacket, Vec<Diagnostic>)> {
        let task = self.task(named)?;
        let Some(checkpoint) = &task.checkpoint else {
            let error = Error::failed("record_damaged", format!("task `{}` has no readable checkpoint", task.id))
                .hint(format!("start it again with `pappra checkpoint --task {} --objective \"What it should achieve\"`", task.id));
            return Err(Error { diagnostics: task.damaged, ..error });
        };
        let mut diagnostics = [self.workspace.diagnostics(), task.damaged.clone()].concat();
        // Before the scan, which may use up a hook's time.
        if options.bind && self.caller.session.is_some() && !self.is_bound_to(&task.id) {
            let bound = self.store.write(|writer| self.claim(writer, &task.id, Claim::Resume));
            diagnostics.extend(bound.err().map(|problem| problem.into_warning(&task.id)));
        }

        let present = self.present(Some(checkpoint));
        let changes = self.changes(checkpoint, &present);
        let code_drift = self.drift(checkpoint, &present, &changes, options.full);
        let artifact_checks: Vec<_> = checkpoint
            .snapshot
            .artifacts
            .iter()
            .map(|artifact| self.check_artifact(artifact, &present, &changes))
            .collect();
        let limit = if options.full { usize::MAX } else { limits::LISTED_NOTES };
        let Review { notes, stale_note_count, omitted_notes } =
            self.review_notes(&task, &present, &changes, limit);
        if options.bind {
            self.remember_shown(&task.id, &notes);
        }
        let observe = |native: &NativeRef| ExecutionObservation {
            native: native.clone(),
            live_status: native
                .session_id
                .as_deref()
                .map_or(SessionState::Unknown, |id| self.state_since(id, checkpoint.created_at)),
        };
        let mut packet = ResumePacket {
            schema: "pappra/resume-packet/1",
            generated_at: Timestamp::now(),
            task_id: task.id.clone(),
            workspace_id: self.workspace.config.workspace_id,
            workspace_root: self.workspace.root.clone(),
            checkpoint: checkpoint.into(),
            sides: task.sides.iter().map(Into::into).collect(),
            dormant: self.dormancy(&task, &code_drift),
            identity_checks: self.identity_checks(&task, checkpoint),
            verification_status: verification(&code_drift, &artifact_checks),
            code_drift,
            artifact_checks,
            stale_note_count,
            omitted_notes,
            full: options.full,
            validations: self.validation_states(&present)?,
            declared_validations: checkpoint.snapshot.validations.clone(),
            execution_observations: checkpoint.snapshot.native_refs.iter().map(observe).collect(),
            collaboration_observation: self
                .observe_collaboration(checkpoint.snapshot.collaboration_record_ref.clone()),
            blocking_reasons: Vec::new(),
            questions: Vec::new(),
            execution_allowed: false,
            context_completeness: task.completeness(),
            bounded_context: BoundedContext {
                story: Story::new(&task, &checkpoint.snapshot, limit),
                truncated: notes.len() < task.notes.len(),
            },
            notes,
        };
        packet.blocking_reasons =
            self.blocking_reasons(&task, checkpoint, &packet, &present, &changes.baseline);
        packet.execution_allowed = packet.blocking_reasons.is_empty();
        Ok((packet, diagnostics))
    }

    /// Moves what a sandbox left in the checkout to the store, where every worktree sees it.
    pub fn settle(&self) -> Result<()> {
        if self.store.has_strays() { self.store.write(|_| Ok(())) } else { Ok(()) }
    }

    /// Also copies beta.10's tasks there, which `git clean` would take from the checkout.
    pub fn adopt_all(&self) -> Result<()> {
        self.settle()?;
        self.store.adopt_beta10()
    }

    pub(crate) fn review_notes(
        &self,
        task: &Task,
        present: &Present,
        changes: &Changes,
        limit: usize,
    ) -> Review {
        let mut citations = Citations::new(present, &self.workspace.root, &self.workspace.root);
        let (mut notes, mut stale_count) = (Vec::new(), 0);
        let (mut counts, mut omitted_notes) = (BTreeMap::new(), BTreeMap::new());
        for live in task.notes.iter().rev() {
            let because = citations.stale(live, changes);
            let is_stale = !because.is_empty();
            stale_count += usize::from(is_stale);

            let of_kind = counts.entry(live.note.kind).and_modify(|count| *count += 1).or_insert(1);
            if *of_kind <= limit || is_stale && stale_count <= limit {
                notes.push(live.view(because));
            } else {
                *omitted_notes.entry(live.note.kind).or_default() += 1;
            }
        }

        notes.reverse();
        Review { notes, stale_note_count: stale_count, omitted_notes }
    }

    fn check_artifact(
        &self,
        artifact: &Artifact,
        present: &Present,
        changes: &Changes,
    ) -> ArtifactCheck {
        // In a clone with other line endings, the same file has other bytes.
        let is_same_for_git = || {
            present.trees().any(|(repository, tree)| {
                let path = artifact.path.strip_prefix(&repository.shown_path(""));
                let file = path.and_then(|path| tree.file(path)).filter(|file| file.is_readable());
                file.is_some_and(|file| changes.is_unchanged(&repository.id, &file.path))
            })
        };
        let (status, detail) = match self.artifact_digest(&artifact.path) {
            Ok(Some(digest)) if digest == artifact.digest => (ArtifactStatus::Unchanged, None),
            Ok(Some(_)) if is_same_for_git() => (ArtifactStatus::Unchanged, None),
            Ok(Some(_)) => (ArtifactStatus::Changed, None),
            Ok(None) => (ArtifactStatus::Missing, None),
            Err(problem) if problem.code == "file_too_large" => {
                (ArtifactStatus::Changed, Some(problem.message))
            }
            Err(problem) if problem.code.starts_with("path_") => {
                (ArtifactStatus::Unsafe, Some(problem.message))
            }
            Err(problem) => (ArtifactStatus::Unknown, Some(problem.message)),
        };
        ArtifactCheck { path: artifact.path.clone(), status, detail }
    }

    fn identity_checks(&self, task: &Task, checkpoint: &Checkpoint) -> Vec<IdentityCheck> {
        let check = |name, problem: Option<String>| IdentityCheck {
            name,
            status: if problem.is_some() { "changed" } else { "ok" },
            detail: problem,
        };
        let foreign = checkpoint.workspace_id != self.workspace.config.workspace_id;
        let lost_latest = !task.damaged.is_empty() && task.number > task.readable_number;
        vec![
            check(
                "task-id",
                (checkpoint.task_id != task.id)
                    .then(|| format!("the checkpoint belongs to task `{}`", checkpoint.task_id)),
            ),
            check(
                "workspace-id",
                foreign.then(|| {
                    format!("the checkpoint belongs to workspace {}", checkpoint.workspace_id)
                }),
            ),
            check(
                "pointer-revision",
                lost_latest.then(|| {
                    format!("revision {} is damaged, so this is an earlier one", task.number)
                }),
            ),
        ]
    }

    fn dormancy(&self, task: &Task, drift: &CodeDrift) -> Option<String> {
        if task.closed {
            return Some("it was closed".into());
        }
        if task.is_idle() {
            return Some(format!("it was last touched {}", task.updated_at.ago()));
        }
        let first = drift
            .repositories
            .first()
            .filter(|first| first.current_head.is_some() && first.stored_head.is_some())?;
        let branch = first
            .stored_branch
            .as_deref()
            .filter(|&branch| Some(branch) != first.current_branch.as_deref())?;
        let git = self.git()?;
        let on_trunk =
            first.current_branch.as_deref().is_some_and(|current| TRUNKS.contains(&current));
        let Some(tip) = git.branch_tip(branch).ok()? else {
            let was_renamed =
                !on_trunk && first.commits.as_ref().is_none_or(|commits| commits.dropped == 0);
            return (!was_renamed).then(|| format!("its branch {branch} is gone"));
        };
        // A branch whose work was never committed is contained in the trunk too.
        let has_moved = Some(tip) != first.stored_head;
        let has_commits = (first.stored_dirty == Some(false) || has_moved)
            && git.dirs.branch_log(branch).has_commits.unwrap_or(has_moved);
        let into_trunk = on_trunk && !TRUNKS.contains(&branch);
        let merged = has_commits
            && into_trunk
            && git.commits_between(first.current_head?, tip, 1)?.is_empty();
        merged.then(|| format!("its branch {branch} is merged"))
    }
}

fn verification(drift: &CodeDrift, artifacts: &[ArtifactCheck]) -> VerificationStatus {
    let totals = || {
        drift
            .repositories
            .iter()
            .map(|repository| repository.counts.as_ref().map(|counts| counts.total))
    };
    let any_artifact = |statuses: [ArtifactStatus; 2]| {
        artifacts.iter().any(|check| statuses.contains(&check.status))
    };
    if totals().any(|total| total > Some(0))
        || any_artifact([ArtifactStatus::Changed, ArtifactStatus::Missing])
    {
        VerificationStatus::Stale
    } else if totals().next().is_none()
        || totals().any(|total| total.is_none())
        || drift.repositories.iter().any(|repository| !repository.unreadable.is_empty())
        || any_artifact([ArtifactStatus::Unsafe, ArtifactStatus::Unknown])
    {
        VerificationStatus::Unknown
    } else {
        VerificationStatus::Current
    }
}
