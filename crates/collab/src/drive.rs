//! Serves a coordinator's commands for one running worker.

use std::collections::BTreeSet;

use pappra_base::json::Record;
use pappra_base::{Context, Error, Result, Timestamp, Uuid, text};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Attempt, Finish, Outcome, Report};

/// A started worker, whatever runs it.
pub trait Worker: Send + Sync {
    /// Whether it is still at work.
    fn is_live(&self) -> bool;
    /// Whether there was still a run to send it to.
    fn steer(&self, text: &str) -> bool;
    /// Asks it to abort, and gives whether there was still a run to abort.
    fn cancel(&self) -> bool;
    /// Fails if the context ends before the work does.
    fn wait(&self, context: &Context) -> Result<()>;
    /// Ends whatever is left of it. The answer is the same every time.
    fn stop(&self) -> Finish;
}

/// A worker that has completed at once. It is never a default.
pub struct Fixture;

impl Worker for Fixture {
    fn is_live(&self) -> bool {
        false
    }

    fn steer(&self, _: &str) -> bool {
        false
    }

    fn cancel(&self) -> bool {
        false
    }

    fn wait(&self, _: &Context) -> Result<()> {
        Ok(())
    }

    fn stop(&self) -> Finish {
        Finish { native_ref: "fixture".into(), ..Finish::new(Outcome::Completed, None) }
    }
}

/// Waits for the worker, and settles the attempt. If the context ends first, the worker is cancelled.
pub fn conclude(context: &Context, attempt: &Attempt, worker: &dyn Worker) -> Result<Finish> {
    let interruption = worker.wait(context).err();
    if interruption.is_some() {
        abort(context, attempt, worker);
    }
    let mut finish = worker.stop();
    if finish.status == Outcome::Cancelled {
        finish.reason = interruption.map(|it| it.message).or(finish.reason);
    }
    attempt.settle(context, finish)
}

/// If the request cannot be stored the host is not told, but it is still stopped with the run.
fn abort(context: &Context, attempt: &Attempt, worker: &dyn Worker) {
    if worker.is_live() && attempt.request_cancel(context, &Uuid::random().to_string()).is_ok() {
        worker.cancel();
        _ = worker.wait(&context.detached());
    }
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Action {
    Query,
    Steer { text: String },
    Cancel,
    Finish { status: Outcome },
}

#[derive(Serialize, Deserialize)]
struct Command {
    request_id: String,
    #[serde(flatten)]
    action: Action,
}

impl Record for Command {
    const SCHEMA: &'static str = "pappra/collaboration-command/1";
}

/// Emits one event for each line, until a `finish` is accepted. If the lines end first, the worker
/// is stopped and the run fails.
pub fn drive(
    context: &Context,
    attempt: &Attempt,
    worker: &dyn Worker,
    lines: impl Iterator<Item = Result<Vec<u8>>>,
    emit: &mut dyn FnMut(Value),
) -> Result<Report> {
    let (mut sequence, mut seen) = (0, BTreeSet::new());
    let mut tell = |request_id: Option<&str>,
                    kind: &str,
                    status: &str,
                    detail: Option<String>,
                    data: Value| {
        sequence += 1;
        emit(json!({
            "schema": "pappra/collaboration-event/1",
            "sequence": sequence,
            "request_id": request_id,
            "kind": kind,
            "at": Timestamp::now(),
            "status": status,
            "detail": detail.map(|it| text::clip(&it, 4096).into_owned()),
            "data": data,
        }));
    };
    tell(None, "started", "started", None, Value::Null);
    for line in lines {
        let command =
            line.and_then(|line| Command::from_bytes(&line, "the command")).and_then(|it| {
                let is_bounded = (1..=128).contains(&it.request_id.chars().count());
                is_bounded.then_some(it).ok_or_else(|| {
                    Error::invalid("limit_exceeded", "`request_id` needs 1 to 128 characters")
                })
            });
        let Command { request_id, action } = match command {
            Ok(command) => command,
            Err(problem) => {
                tell(None, "refused", "invalid", Some(problem.message), Value::Null);
                continue;
            }
        };
        let id = Some(request_id.as_str());
        match action {
            _ if !seen.insert(request_id.clone()) => {
                tell(id, "refused", "duplicate_request", None, Value::Null)
            }
            Action::Query => tell(
                id,
                "query",
                if worker.is_live() { "live" } else { "disposed" },
                None,
                Value::Null,
            ),
            Action::Steer { text } if worker.steer(&text) => {
                tell(id, "steer", "steer-sent", None, Value::Null)
            }
            Action::Steer { .. } => {
                tell(id, "refused", "conflict", Some("the run is over".into()), Value::Null)
            }
            Action::Cancel => match attempt.request_cancel(context, &request_id) {
                Ok(()) => {
                    let native = json!({ "acknowledged": worker.cancel(), "terminal_observed": false, "stop_evidence": null });
                    tell(
                        id,
                        "cancel",
                        "cancel-requested",
                        None,
                        json!({ "intent": "stored", "native": native }),
                    );
                }
                Err(problem) => {
                    tell(
                        id,
                        "cancel",
                        "cancel-intent-failed",
                        Some(problem.message),
                        json!({ "intent": null, "native": null }),
                    );
                }
            },
            Action::Finish { status } => {
                let finish = conclude(context, attempt, worker)?;
                let mut data = json!({ "status": finish.status, "outcome": finish.outcome });
                if finish.status != status {
                    let why = finish.reason.map(|it| format!(": {it}")).unwrap_or_default();
                    let detail = format!("the real result is {}{why}", finish.status.word());
                    tell(id, "refused", "conflict", Some(detail), data);
                    continue;
                }
                let report = attempt.report(context, &finish)?;
                data["report"] = json!(report);
                data["evidence_ref"] = json!(finish.evidence_ref);
                tell(
                    id,
                    "finished",
                    if report.ok { "finished" } else { "failed" },
                    finish.reason,
                    data,
                );
                return Ok(report);
            }
        }
    }
    abort(context, attempt, worker);
    attempt.settle(context, worker.stop())?;
    context.check()?;
    let file = attempt.prepared.file();
    let file = pappra_base::text::shell_word(&file.to_string_lossy()).into_owned();
    Err(Error::failed("run_closed", "the input ended before a `finish` was accepted")
        .hint(format!("see how the attempt ended with `pappra collab query --prepared {file}`")))
}
