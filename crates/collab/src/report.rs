//! How an attempt ended, and its one report.

use std::path::{Path, PathBuf};

use pappra_base::{Context, Digest, Result, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Attempt;
use crate::attempt::{AttemptDirs, locate};
use crate::prepare::EVIDENCE;
use crate::state::{Stage, TaskState};

const RESULT: &str = "result.json";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "AttemptOutcome")]
pub enum Outcome {
    /// A final answer to this prompt, with no tool call pending.
    Completed,
    Failed,
    Cancelled,
    NeedsInput,
    #[default]
    Unknown,
}

impl Outcome {
    pub fn word(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::NeedsInput => "needs_input",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(rename = "AttemptFinish")]
pub struct Finish {
    pub status: Outcome,
    /// The status again, or a controller's own word for it.
    pub outcome: String,
    /// Why it is not `completed`.
    pub reason: Option<String>,
    pub exit_code: Option<i32>,
    pub session_id: Option<String>,
    /// From a host, its answer.
    pub outputs: Vec<Value>,
    pub native_ref: Value,
    pub evidence_ref: Option<PathBuf>,
    /// Whether the worker was seen to stop. If left out, it was unless the status is `unknown`.
    pub stopped: Option<bool>,
}

impl Finish {
    pub fn new(status: Outcome, reason: Option<String>) -> Self {
        Self { status, outcome: status.word().into(), reason, ..Self::default() }
    }

    pub fn has_stopped(&self) -> bool {
        self.stopped.unwrap_or(self.status != Outcome::Unknown)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "AttemptReport")]
pub struct Report {
    /// Whether it was accepted, whatever it reports.
    pub ok: bool,
    pub message_id: String,
    pub duplicate: bool,
    pub classification: Option<Outcome>,
    pub detail: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CollaborationHistory")]
pub struct History {
    schema: &'static str,
    task_id: String,
    subtask_id: String,
    attempt: u32,
    /// Always `unknown`: files cannot say who is alive.
    live_owner: &'static str,
    /// `null` if the task's record does not tell, as one from beta.10 does not.
    state: Option<Stage>,
    native: Option<Finish>,
    report: Option<Report>,
    /// Whether it was launched, and its worker was not seen to stop.
    reconciliation_required: bool,
}

impl Attempt {
    /// Saves the worker's result as evidence, and releases the claims if it has stopped. The first
    /// result stands, and is what every later call gives.
    pub fn settle(&self, context: &Context, mut finish: Finish) -> Result<Finish> {
        self.update(context, |state| {
            if let Some(first) = &state.finish {
                return Ok(first.clone());
            }
            state.expect(Stage::Launched)?;
            finish.stopped = Some(finish.has_stopped());
            if finish.outcome.is_empty() {
                finish.outcome = finish.status.word().into();
            }
            let bytes = json::pretty(&finish);
            let saved = pappra_base::limits::at_most("the result", bytes.len(), 1 << 20, "bytes")
                .and_then(|()| self.dir.child(EVIDENCE)?.write(RESULT, &bytes));
            match saved {
                Ok(()) => finish.evidence_ref = Some(self.prepared.evidence_dir().join(RESULT)),
                Err(problem) => {
                    let reason = format!("the result could not be saved: {problem}");
                    finish = Finish {
                        stopped: finish.stopped,
                        ..Finish::new(Outcome::Unknown, Some(reason))
                    };
                }
            }
            state.stage = Stage::Finished;
            Ok(state.finish.insert(finish).clone())
        })
    }

    /// Accepts a report only of what was settled. Sending it again is a duplicate.
    pub fn report(&self, context: &Context, finish: &Finish) -> Result<Report> {
        let message_id = format!(
            "report-{:.24}",
            Digest::of(self.prepared.file().as_os_str().as_encoded_bytes()).hex()
        );
        let refusal =
            Report { ok: false, message_id, duplicate: false, classification: None, detail: None };
        self.update(context, |state| {
            let settled = state
                .finish
                .as_ref()
                .filter(|it| (it.status, &it.outputs) == (finish.status, &finish.outputs));
            let Some(settled) = settled else {
                return Ok(Report {
                    detail: Some("that is not how the attempt was seen to finish".into()),
                    ..refusal
                });
            };
            if let Some(first) = &state.report {
                return Ok(Report { duplicate: true, ..first.clone() });
            }
            let report = Report {
                ok: true,
                classification: Some(settled.status),
                detail: settled.reason.clone(),
                ..refusal
            };
            self.task
                .make_child("results")?
                .write(&format!("{}.json", report.message_id), &json::pretty(&report))?;
            Ok(state.report.insert(report).clone())
        })
    }
}

/// What the files say of an attempt. One that the task's record cannot account for is unresolved.
pub fn history(context: &Context, prepared_file: &Path) -> Result<History> {
    let (prepared, AttemptDirs { domain, task, .. }) = locate(context, prepared_file)?;
    let known = TaskState::of(&task)
        .ok()
        .and_then(|it| it.attempts.into_iter().find(|it| it.prepared == prepared));
    let holds_claims =
        crate::claims(domain.path())?.iter().any(|it| it.prepared_file == prepared.file());
    let state = known.as_ref().map(|it| it.stage);
    let (native, report) = known.map(|it| (it.finish, it.report)).unwrap_or_default();
    Ok(History {
        schema: "pappra/collaboration-history/1",
        task_id: prepared.task_id,
        subtask_id: prepared.subtask_id,
        attempt: prepared.attempt,
        live_owner: "unknown",
        reconciliation_required: state
            .is_none_or(|it| holds_claims && matches!(it, Stage::Launched | Stage::Finished)),
        state,
        native,
        report,
    })
}
