//! Runs the configured checks on request, and ties each result to the tree that it ran on.

mod run;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pappra_base::files::Access;
use pappra_base::json::Record;
use pappra_base::{Diagnostic, Digest, Error, Lock, Result, Timestamp};
use pappra_tree::{ChangeKind, Entry, WorkingTree};
use pappra_workspace::config::ValidationCommand;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::present::Present;
use crate::{Continuity, ValidationResult};

const DEFAULT_TIMEOUT_SECONDS: u32 = 30 * 60;
/// Enough for the trees of several worktrees and branches.
const REMEMBERED_RUNS: usize = 32;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ValidateRequest {
    /// Every configured command if empty.
    pub ids: Vec<String>,
    /// For each command; 1,800 unless given.
    pub timeout_seconds: Option<u32>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Validated {
    /// Whether all passed.
    pub ok: bool,
    pub results: Vec<ValidationRun>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ValidationRun {
    pub id: String,
    pub command: String,
    pub result: ValidationResult,
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    /// `null` if files changed while it ran.
    pub tree_digest: Option<Digest>,
    /// The end of what it printed, with secrets masked.
    pub output: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ValidationState {
    pub id: String,
    pub result: ValidationResult,
    pub freshness: Freshness,
    pub observed_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ValidationFreshness")]
pub enum Freshness {
    /// It ran on this very code.
    Current,
    Stale,
    Unknown,
}

/// The latest runs of one command, oldest first.
#[derive(Default, Serialize, Deserialize)]
struct Runs {
    runs: Vec<Run>,
}

#[derive(Serialize, Deserialize)]
struct Run {
    tree: Option<Digest>,
    result: ValidationResult,
    at: Timestamp,
}

impl Record for Runs {
    const SCHEMA: &'static str = "pappra/validation-runs/1";
}

impl Continuity<'_> {
    pub fn validate(&self, request: &ValidateRequest) -> Result<Validated> {
        let configured = &self.workspace.config.validation;
        if configured.is_empty() {
            return Err(Error::not_found("validation_missing", "this workspace has no validation commands")
                .hint("add one under `validation` in .pappra/workspace.json, or discover them with `pappra init --reconfigure`"));
        }
        let named = request.ids.iter().map(|id| {
            configured.iter().find(|command| command.id == *id).ok_or_else(|| {
                let ids: Vec<_> = configured.iter().map(|command| command.id.as_str()).collect();
                Error::invalid(
                    "validation_unknown",
                    format!("there is no validation command `{id}`"),
                )
                .hint(format!("use one of: {}", ids.join(", ")))
            })
        });
        let chosen: Vec<_> = if request.ids.is_empty() {
            configured.iter().collect()
        } else {
            named.collect::<Result<_>>()?
        };
        let timeout =
            Duration::from_secs(request.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS).into());
        let mut diagnostics = Vec::new();
        let results: Vec<_> = chosen
            .into_iter()
            .map(|command| self.validate_one(command, timeout, &mut diagnostics))
            .collect::<Result<_>>()?;
        Ok(Validated {
            ok: results.iter().all(|run| run.result == ValidationResult::Passed),
            results,
            diagnostics,
        })
    }

    fn validate_one(
        &self,
        command: &ValidationCommand,
        timeout: Duration,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<ValidationRun> {
        let repository = self.workspace.repository(Some(command.repository_id.as_str()))?;
        let before = self.workspace.scan(self.context, &repository)?;
        self.context.progress(&format!("$ {}", command.line()));
        let started = Instant::now();
        let finished = run::run(&self.context.in_dir(&before.root), command, timeout)?;
        let duration_ms = started.elapsed().as_millis() as u64;
        diagnostics.extend(finished.problem.map(|problem| problem.into_warning(&command.id)));

        let tree_digest = stood_still(&before, &self.workspace.scan(self.context, &repository)?)
            .then(|| before.digest());
        if tree_digest.is_none() {
            let message = format!(
                "files changed while `{}` ran, so its result is tied to no state of the code",
                command.id
            );
            diagnostics.push(
                Diagnostic::warning("tree_changed", &command.id, message).hint("run it again"),
            );
        }
        if finished.result != ValidationResult::NotRun {
            self.workspace.write_private(|dir| {
                let _lock = Lock::acquire(self.context, &dir.join("validations.lock"))?;
                let mut runs = self.runs(command);
                runs.push(Run { tree: tree_digest, result: finished.result, at: Timestamp::now() });
                runs.drain(..runs.len().saturating_sub(REMEMBERED_RUNS));
                Runs { runs }.write(&dir.join(runs_path(command)), Access::Private)
            })?;
        }
        let run::Finished { result, exit_code, output, .. } = finished;
        Ok(ValidationRun {
            id: command.id.clone(),
            command: command.line(),
            result,
            exit_code,
            duration_ms,
            tree_digest,
            output,
        })
    }

    pub(crate) fn validation_states(&self, present: &Present) -> Vec<ValidationState> {
        let state = |command: &ValidationCommand| {
            let tree = present
                .get(&command.repository_id)
                .and_then(|observed| observed.tree.as_ref().ok())
                .map(WorkingTree::digest);
            let runs = self.runs(command);
            let (run, freshness) = match (
                runs.iter().rev().find(|run| tree.is_some() && run.tree == tree),
                runs.last(),
            ) {
                (Some(run), _) => (Some(run), Freshness::Current),
                (None, Some(run)) if tree.is_some() => (Some(run), Freshness::Stale),
                (None, run) => (run, Freshness::Unknown),
            };
            let result = run.map_or(ValidationResult::NotRun, |run| run.result);
            ValidationState {
                id: command.id.clone(),
                result,
                freshness,
                observed_at: run.map(|run| run.at),
            }
        };
        self.workspace.config.validation.iter().map(state).collect()
    }

    fn runs(&self, command: &ValidationCommand) -> Vec<Run> {
        let mut runs: Vec<_> =
            self.store.copies(runs_path(command)).flat_map(|stored: Runs| stored.runs).collect();
        runs.sort_by_key(|run| run.at);
        runs.dedup_by_key(|run| (run.at, run.tree));
        runs
    }
}

/// Named after the whole command, so that editing it forgets its results.
fn runs_path(command: &ValidationCommand) -> PathBuf {
    Path::new("validations")
        .join(format!("{:.32}.json", Digest::of(pappra_base::json::pretty(command)).hex()))
}

/// Reports and caches that a run adds do not change the code that it ran on.
fn stood_still(before: &WorkingTree, after: &WorkingTree) -> bool {
    let entries = || {
        before
            .files()
            .iter()
            .map(|file| Entry { path: file.path.clone(), version: file.version() })
            .collect()
    };
    before.digest() == after.digest()
        || after.changes_from(entries()).iter().all(|change| change.kind() == ChangeKind::Added)
}
