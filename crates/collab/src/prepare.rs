//! Turns a goal into an attempt with claims and files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pappra_base::json::{self, Record};
use pappra_base::{Code, Context, Digest, Error, Result, Timestamp, real_path};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::claims::{self, Claims};
use crate::pinned::PinnedDir;
use crate::state::{AttemptState, Stage, TaskState};
use crate::{Goal, Phase};

pub(crate) const PREPARED: &str = "prepared.json";
pub(crate) const GOAL: &str = "goal.json";
pub(crate) const ASSIGNMENT: &str = "assignment.json";
pub(crate) const PROMPT: &str = "prompt.txt";
pub(crate) const EVIDENCE: &str = "evidence";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CollaborationPrepared")]
pub struct Prepared {
    pub task_id: String,
    pub subtask_id: String,
    pub attempt: u32,
    pub phase: Phase,
    pub task_root: PathBuf,
    pub domain_root: PathBuf,
    pub prepared_dir: PathBuf,
    pub assignment_path: PathBuf,
    pub prompt_path: PathBuf,
    pub goal_path: PathBuf,
    pub assignment_digest: Digest,
    pub prompt_digest: Digest,
    pub resource_epochs: BTreeMap<PathBuf, u64>,
    pub claim_ids: Vec<String>,
    pub state_revision: u64,
    pub created_at: Timestamp,
}

impl Record for Prepared {
    const SCHEMA: &'static str = "pappra/collaboration-prepared/1";
}

impl Prepared {
    pub fn file(&self) -> PathBuf {
        self.prepared_dir.join(PREPARED)
    }

    pub fn evidence_dir(&self) -> PathBuf {
        self.prepared_dir.join(EVIDENCE)
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "CollaborationPreparation")]
pub struct Preparation {
    pub prepared: Prepared,
    pub goal: Goal,
    pub assignment: Value,
}

/// Repeating a goal gives the same attempt. The domain's directory must exist.
pub fn prepare(context: &Context, goal: Goal, domain_root: &Path) -> Result<Preparation> {
    goal.check()?;
    let now = context.now();
    let root = real_path(&context.cwd.join(domain_root))
        .ok()
        .filter(|root| root.is_dir())
        .ok_or_else(|| {
            Error::invalid(
                Code::DomainMissing,
                format!("the domain root {} is no directory", domain_root.display()),
            )
            .hint("create it first")
        })?;
    let domain = PinnedDir::open(&root)?;
    let _lock = claims::lock(context, &domain)?;
    let task = domain.make_child("tasks")?.make_child(&goal.task_id)?;
    let mut state = TaskState::of(&task)?;
    let goal_digest = Digest::of(goal.to_bytes());
    let assignment = assignment(&goal);

    let mut earlier = state.attempts.iter().filter(|it| it.prepared.subtask_id == goal.subtask_id);
    if let Some(same) = earlier.clone().find(|it| it.prepared.attempt == goal.attempt) {
        if same.goal_digest != goal_digest {
            let message = format!(
                "attempt {} of `{}` was prepared with another goal",
                goal.attempt, goal.subtask_id
            );
            return Err(
                Error::conflict(Code::GoalChanged, message).hint("give it the next attempt number")
            );
        }
        return Ok(Preparation { prepared: same.prepared.clone(), goal, assignment });
    }
    if let Some(open) = earlier.find(|it| it.stage.is_open()) {
        let message =
            format!("attempt {} of `{}` is still open", open.prepared.attempt, goal.subtask_id);
        let file = open.prepared.file();
        let file = pappra_base::text::shell_word(&file.to_string_lossy()).into_owned();
        return Err(Error::conflict(Code::AttemptOpen, message)
            .hint(format!("finish it, or run `pappra collab release --prepared {file}`")));
    }

    // Stored attempts lie in `p10`, `p10-2` and so on. No directory is used twice.
    let mut name = String::from("p10");
    for number in 2.. {
        if task.path().join(&name).symlink_metadata().is_err() {
            break;
        }
        name = format!("p10-{number}");
    }
    let mut claims = Claims::of(&domain)?;
    let granted = claims.grant(&goal, &task.path().join(&name).join(PREPARED), now)?;
    let dir = task.make_child(&name)?;
    dir.make_child(EVIDENCE)?;
    let assignment_bytes = json::pretty(&assignment);
    let prepared = Prepared {
        task_id: goal.task_id.clone(),
        subtask_id: goal.subtask_id.clone(),
        attempt: goal.attempt,
        phase: goal.phase,
        task_root: task.path().into(),
        domain_root: root,
        prepared_dir: dir.path().into(),
        assignment_path: dir.path().join(ASSIGNMENT),
        prompt_path: dir.path().join(PROMPT),
        goal_path: dir.path().join(GOAL),
        assignment_digest: Digest::of(&assignment_bytes),
        prompt_digest: Digest::of(&goal.prompt),
        resource_epochs: granted.iter().map(|claim| (claim.path.clone(), claims.epoch)).collect(),
        claim_ids: granted.into_iter().map(|claim| claim.id).collect(),
        state_revision: state.state_revision + 1,
        created_at: now,
    };
    dir.write(GOAL, &goal.to_bytes())?;
    dir.write(ASSIGNMENT, &assignment_bytes)?;
    dir.write(PROMPT, goal.prompt.as_bytes())?;
    dir.write(PREPARED, &prepared.to_bytes())?;
    // Claims first: a kill between the two leaves a claim too many, never one too few.
    claims.save(&domain)?;
    state.attempts.push(AttemptState {
        prepared: prepared.clone(),
        goal_digest,
        stage: Stage::Prepared,
        admission: None,
        cancellations: Vec::new(),
        finish: None,
        report: None,
    });
    state.save(&task)?;
    Ok(Preparation { prepared, goal, assignment })
}

/// The goal with a digest in place of its prompt.
pub(crate) fn assignment(goal: &Goal) -> Value {
    let mut assignment = json!(goal);
    assignment["prompt_digest"] = json!(Digest::of(&goal.prompt));
    if let Some(fields) = assignment.as_object_mut() {
        fields.shift_remove("prompt");
    }
    assignment
}
