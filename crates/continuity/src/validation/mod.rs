//! Runs checks on request, and ties each result to the tree that it ran on.

mod given_commands;
mod run;
mod tested_code;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pappra_base::files::Access;
use pappra_base::json::Record;
use pappra_base::{Code, Diagnostic, Digest, Error, Lock, Result, Timestamp};
use pappra_workspace::config::ValidationCommand;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::tested_code::{Disturbance, TestedCode};
use crate::scanned::ScannedWorkspace;
use crate::{Continuity, ValidationResult};

const DEFAULT_TIMEOUT_SECONDS: u32 = 30 * 60;
/// Enough for the trees of several worktrees and branches.
const REMEMBERED_RUNS: usize = 32;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ValidateRequest {
    /// Every configured command if empty.
    pub ids: Vec<String>,
    /// Instead, any program and its arguments, to run in the directory of the call.
    pub command: Vec<String>,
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
#[serde(rename_all = "camelCase")]
struct Run {
    /// The code that it ran on. `None` if that changed meanwhile.
    tree: Option<Digest>,
    result: ValidationResult,
    at: Timestamp,
    /// Orders the runs, since a clock can be wrong.
    #[serde(default)]
    sequence: u64,
    #[serde(default)]
    started_on: Option<Digest>,
    /// Of the paths that were written during the run and ended as they began.
    #[serde(default)]
    rewritten: Option<Digest>,
}

impl Record for Runs {
    const SCHEMA: &'static str = "pappra/validation-runs/1";
}

impl Continuity<'_> {
    pub fn validate(&self, request: &ValidateRequest) -> Result<Validated> {
        let timeout =
            Duration::from_secs(request.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS).into());
        let mut diagnostics = Vec::new();
        let results = if request.command.is_empty() {
            let run = |command: &ValidationCommand| {
                let root = self.workspace.repository(Some(command.repository_id.as_str()))?.root?;
                self.validate_one(command, command, &root, timeout, &mut diagnostics)
            };
            self.configured_commands(&request.ids)?.into_iter().map(run).collect::<Result<_>>()?
        } else if request.ids.is_empty() {
            vec![self.validate_given(&request.command, timeout, &mut diagnostics)?]
        } else {
            return Err(Error::invalid(Code::InvalidArguments, "both ids and a command are given")
                .hint("give one of the two"));
        };
        Ok(Validated {
            ok: results.iter().all(|run| run.result == ValidationResult::Passed),
            results,
            diagnostics,
        })
    }

    fn configured_commands(&self, ids: &[String]) -> Result<Vec<&ValidationCommand>> {
        let configured = &self.workspace.config.validation;
        if configured.is_empty() {
            return Err(Error::not_found(Code::ValidationMissing, "this workspace has no validation commands")
                .hint("give one, as in `pappra validate -- npm test`, or add it under `validation` in .pappra/workspace.json"));
        }
        let named = ids.iter().map(|id| {
            configured.iter().find(|command| command.id == *id).ok_or_else(|| {
                let ids: Vec<_> = configured.iter().map(|command| command.id.as_str()).collect();
                Error::invalid(
                    Code::ValidationUnknown,
                    format!("there is no validation command `{id}`"),
                )
                .hint(format!("use one of: {}", ids.join(", ")))
            })
        });
        if ids.is_empty() { Ok(configured.iter().collect()) } else { named.collect() }
    }

    /// The result is stored under `command`. `to_run` differs from it only by having its secrets.
    fn validate_one(
        &self,
        command: &ValidationCommand,
        to_run: &ValidationCommand,
        dir: &Path,
        timeout: Duration,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<ValidationRun> {
        let repository = self.workspace.repository(Some(command.repository_id.as_str()))?;
        let before = self.scan(None);
        let tested = TestedCode::observe(&before, &repository.id)?;
        self.context.progress(&format!("$ {}", command.line()));
        let started = Instant::now();
        let finished = run::run(&self.context.in_dir(dir), to_run, timeout)?;
        let duration_ms = started.elapsed().as_millis() as u64;
        diagnostics.extend(finished.problem.map(|problem| problem.into_warning(&command.id)));

        let disturbance = tested.disturbance(&self.scan(None));
        let rewritten = match disturbance {
            Disturbance::Rewritten(paths) => Some(paths),
            Disturbance::None | Disturbance::Changed => None,
        };
        // A command that writes the same files anew in every run, as a generator does, disturbs nothing.
        let earlier_runs = self.runs(command)?;
        let is_habit =
            rewritten.is_some() && earlier_runs.iter().any(|run| run.rewritten == rewritten);
        let stood_still = disturbance == Disturbance::None || is_habit;
        let tree_digest = stood_still.then_some(tested.digest);
        if !stood_still {
            let message = format!(
                "files changed while `{}` ran, so its result is tied to no state of the code",
                command.id
            );
            diagnostics.push(
                Diagnostic::warning(Code::TreeChanged, &command.id, message).hint("run it again"),
            );
        }
        if finished.result != ValidationResult::NotRun {
            self.workspace.write_private(|dir| {
                let _lock = Lock::acquire(self.context, &dir.join("validations.lock"))?;
                let mut runs = self.runs(command)?;
                runs.push(Run {
                    tree: tree_digest,
                    result: finished.result,
                    at: self.context.now(),
                    sequence: runs.last().map_or(0, |last| last.sequence) + 1,
                    started_on: Some(tested.digest),
                    rewritten,
                });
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

    pub(crate) fn validation_states(
        &self,
        present: &ScannedWorkspace,
    ) -> Result<Vec<ValidationState>> {
        let state = |command: &ValidationCommand| {
            let repository = self.workspace.repository(Some(command.repository_id.as_str()));
            let code = repository.and_then(|it| tested_code::digest(present, &it.id));
            let runs = self.runs(command)?;
            let (run, freshness) = match code {
                Ok(code) => telling_run(&runs, code),
                Err(_) => (runs.last(), Freshness::Unknown),
            };
            Ok(ValidationState {
                id: command.id.clone(),
                result: run.map_or(ValidationResult::NotRun, |run| run.result),
                freshness,
                observed_at: run.map(|run| run.at),
            })
        };
        self.workspace.config.validation.iter().chain(&self.given_commands()?).map(state).collect()
    }

    /// Oldest first.
    fn runs(&self, command: &ValidationCommand) -> Result<Vec<Run>> {
        let copies: Vec<Runs> = self.store.copies(runs_path(command))?;
        let mut runs: Vec<Run> = Vec::new();
        for run in copies.into_iter().flat_map(|copy| copy.runs) {
            if runs.iter().all(|it| (it.sequence, it.at) != (run.sequence, run.at)) {
                runs.push(run);
            }
        }
        runs.sort_by_key(|run| run.sequence);
        Ok(runs)
    }
}

/// The latest run on this code, or else the latest of all.
fn telling_run(runs: &[Run], code: Digest) -> (Option<&Run>, Freshness) {
    // A failure that began on this code casts doubt on an earlier pass, even if files changed during it.
    let concerns_code = |run: &&Run| {
        run.tree == Some(code)
            || run.started_on == Some(code) && run.result != ValidationResult::Passed
    };
    match runs.iter().rev().find(concerns_code).or(runs.last()) {
        Some(run) if run.tree == Some(code) => (Some(run), Freshness::Current),
        Some(run) => (Some(run), Freshness::Stale),
        None => (None, Freshness::Unknown),
    }
}

/// Named after the whole command, so that editing it forgets its results.
fn runs_path(command: &ValidationCommand) -> PathBuf {
    Path::new("validations")
        .join(format!("{:.32}.json", Digest::of(pappra_base::json::pretty(command)).hex()))
}
