//! The commands and events of `collab run`.
//!
//! [`RunDriver`] holds the rules and calls no worker itself, so that it serves both a worker in
//! Rust, through [`drive`], and one that JavaScript holds.

use std::collections::BTreeSet;

use pappra_base::json::Record;
use pappra_base::{Code, Context, Error, Result, Timestamp, Uuid, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::worker::wait_for_finish;
use crate::{Attempt, Finish, Outcome, Report, Worker};

const DETAIL_CHARS: usize = 4096;
const QUERY_DATA_BYTES: usize = 8192;

/// Emits one event for each line, until a `finish` is accepted. If the lines end first, the worker
/// is stopped and the run fails.
pub fn drive(
    context: &Context,
    attempt: &Attempt,
    worker: &dyn Worker,
    mut lines: impl Iterator<Item = Result<Vec<u8>>>,
    emit: &mut dyn FnMut(Event),
) -> Result<Report> {
    let mut driver = RunDriver::default();
    let mut step = driver.start(context);
    loop {
        step = match step {
            Step::Ask { call } => {
                driver.reply(context, attempt, ask(context, attempt, worker, call))?
            }
            Step::Emit { event } => {
                emit(event);
                match lines.next() {
                    Some(line) => driver.command(context, attempt, line),
                    None => driver.close(context, attempt),
                }
            }
            Step::End { event, report } => {
                emit(event);
                return Ok(report);
            }
        };
    }
}

fn ask(context: &Context, attempt: &Attempt, worker: &dyn Worker, call: WorkerCall) -> WorkerReply {
    match call {
        WorkerCall::Query => {
            let status = if worker.is_live() { "live" } else { "disposed" };
            WorkerReply::Query { status: status.into(), detail: None, data: Value::Null }
        }
        WorkerCall::Steer { text } => WorkerReply::Steer { sent: worker.steer(&text) },
        WorkerCall::Cancel => WorkerReply::Cancel {
            native: json!({ "acknowledged": worker.cancel(), "terminal_observed": false, "stop_evidence": null }),
        },
        WorkerCall::Finish => {
            WorkerReply::Finish { finish: wait_for_finish(context, attempt, worker) }
        }
        WorkerCall::Stop => WorkerReply::Finish { finish: worker.stop() },
    }
}

#[derive(Default)]
pub struct RunDriver {
    sequence: u64,
    seen_ids: BTreeSet<String>,
    /// The command being served. `None` at the start and once the input has ended.
    current: Option<Command>,
}

/// What the driver's caller does next.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "step", rename_all = "lowercase")]
#[schemars(rename = "RunStep")]
pub enum Step {
    /// Calls the worker, and gives its answer to `reply`.
    Ask { call: WorkerCall },
    /// Emits the event, and gives the next line to `command`, or calls `close`.
    Emit { event: Event },
    /// Emits the last event.
    End { event: Event, report: Report },
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "method", rename_all = "lowercase")]
pub enum WorkerCall {
    Query,
    Steer {
        text: String,
    },
    Cancel,
    /// Waits for the end of the work.
    Finish,
    /// Ends it without waiting. The reply is that of `finish`.
    Stop,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "method", rename_all = "lowercase")]
pub enum WorkerReply {
    Query { status: String, detail: Option<String>, data: Value },
    Steer { sent: bool },
    Cancel { native: Value },
    Finish { finish: Finish },
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "RunEvent")]
pub struct Event {
    #[schemars(extend("const" = Event::SCHEMA))]
    schema: &'static str,
    sequence: u64,
    request_id: Option<String>,
    kind: EventKind,
    at: Timestamp,
    status: EventStatus,
    detail: Option<String>,
    data: Value,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "RunEventKind")]
enum EventKind {
    Started,
    Query,
    Steer,
    Cancel,
    Refused,
    Finished,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(with = "String")]
enum EventStatus {
    Started,
    Invalid,
    #[serde(rename = "duplicate_request")]
    DuplicateRequest,
    Conflict,
    SteerSent,
    CancelRequested,
    CancelIntentFailed,
    Finished,
    Failed,
    /// A worker's own answer to a query.
    #[serde(untagged)]
    OfWorker(String),
}

#[derive(Serialize, Deserialize)]
struct Command {
    request_id: String,
    #[serde(flatten)]
    action: Action,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Action {
    Query,
    Steer { text: String },
    Cancel,
    Finish { status: Outcome },
}

impl Record for Command {
    const SCHEMA: &'static str = "pappra/collaboration-command/1";

    fn check(&self, _: &str) -> Result<()> {
        if (1..=128).contains(&self.request_id.chars().count()) {
            return Ok(());
        }
        Err(Error::invalid(Code::LimitExceeded, "`request_id` needs 1 to 128 characters"))
    }
}

impl RunDriver {
    pub fn start(&mut self, context: &Context) -> Step {
        self.event(context, EventKind::Started, EventStatus::Started).emit()
    }

    /// `line` is an error if it could not be read.
    pub fn command(&mut self, context: &Context, attempt: &Attempt, line: Result<Vec<u8>>) -> Step {
        self.current = None;
        let command = match line.and_then(|line| Command::from_bytes(&line, "the command")) {
            Ok(command) => self.current.insert(command),
            Err(problem) => {
                let event = self.event(context, EventKind::Refused, EventStatus::Invalid);
                return event.detail(Some(problem.message)).emit();
            }
        };
        if !self.seen_ids.insert(command.request_id.clone()) {
            return self.event(context, EventKind::Refused, EventStatus::DuplicateRequest).emit();
        }
        let call = match command.action.clone() {
            Action::Query => WorkerCall::Query,
            Action::Steer { text } => WorkerCall::Steer { text },
            Action::Finish { .. } => WorkerCall::Finish,
            // The worker hears of it only once the request is stored.
            Action::Cancel => match attempt.request_cancel(context, &command.request_id) {
                Ok(()) => WorkerCall::Cancel,
                Err(problem) => {
                    let event =
                        self.event(context, EventKind::Cancel, EventStatus::CancelIntentFailed);
                    let data = json!({ "intent": null, "native": null });
                    return event.detail(Some(problem.message)).data(data).emit();
                }
            },
        };
        Step::Ask { call }
    }

    /// The input has ended. The steps that follow cancel the worker, and end in an error.
    pub fn close(&mut self, context: &Context, attempt: &Attempt) -> Step {
        self.current = None;
        match attempt.request_cancel(context, &Uuid::random().to_string()) {
            Ok(()) => Step::Ask { call: WorkerCall::Cancel },
            Err(_) => Step::Ask { call: WorkerCall::Stop },
        }
    }

    pub fn reply(
        &mut self,
        context: &Context,
        attempt: &Attempt,
        reply: WorkerReply,
    ) -> Result<Step> {
        let event = match reply {
            WorkerReply::Query { status, detail, data } => {
                let event = self.event(context, EventKind::Query, EventStatus::OfWorker(status));
                if data.to_string().len() <= QUERY_DATA_BYTES {
                    event.detail(detail).data(data)
                } else {
                    event.detail(Some("its data was too long to pass on".into()))
                }
            }
            WorkerReply::Steer { sent: true } => {
                self.event(context, EventKind::Steer, EventStatus::SteerSent)
            }
            WorkerReply::Steer { sent: false } => self
                .event(context, EventKind::Refused, EventStatus::Conflict)
                .detail(Some("the run is over, or cannot be steered".into())),
            WorkerReply::Cancel { .. } if self.current.is_none() => {
                return Ok(Step::Ask { call: WorkerCall::Finish });
            }
            WorkerReply::Cancel { native } => self
                .event(context, EventKind::Cancel, EventStatus::CancelRequested)
                .data(json!({ "intent": "stored", "native": native })),
            WorkerReply::Finish { finish } => return self.finish(context, attempt, finish),
        };
        Ok(event.emit())
    }

    fn finish(&mut self, context: &Context, attempt: &Attempt, finish: Finish) -> Result<Step> {
        let finish = attempt.settle(context, finish)?;
        let Some(Command { action: Action::Finish { status: expected }, .. }) = self.current else {
            context.check()?;
            let file = attempt.prepared.file();
            let file = text::shell_word(&file.to_string_lossy()).into_owned();
            return Err(Error::failed(
                Code::RunClosed,
                "the input ended before a `finish` was accepted",
            )
            .hint(format!(
                "see how the attempt ended with `pappra collab query --prepared {file}`"
            )));
        };
        let mut data = json!({ "status": finish.status, "outcome": finish.outcome });
        if finish.status != expected {
            let why = finish.reason.map(|it| format!(": {it}")).unwrap_or_default();
            let detail = format!("the real result is {}{why}", finish.status.word());
            let event = self.event(context, EventKind::Refused, EventStatus::Conflict);
            return Ok(event.detail(Some(detail)).data(data).emit());
        }
        let report = attempt.report(context, &finish)?;
        data["report"] = json!(report);
        data["evidence_ref"] = json!(finish.evidence_ref);
        let status = if report.ok { EventStatus::Finished } else { EventStatus::Failed };
        let event =
            self.event(context, EventKind::Finished, status).detail(finish.reason).data(data);
        Ok(Step::End { event, report })
    }

    /// The next event, in answer to the current command.
    fn event(&mut self, context: &Context, kind: EventKind, status: EventStatus) -> Event {
        self.sequence += 1;
        Event {
            schema: Event::SCHEMA,
            sequence: self.sequence,
            request_id: self.current.as_ref().map(|command| command.request_id.clone()),
            kind,
            at: context.now(),
            status,
            detail: None,
            data: Value::Null,
        }
    }
}

impl Event {
    const SCHEMA: &str = "pappra/collaboration-event/1";

    fn detail(self, detail: Option<String>) -> Self {
        Self { detail: detail.map(|it| text::clip(&it, DETAIL_CHARS).into()), ..self }
    }

    fn data(self, data: Value) -> Self {
        Self { data, ..self }
    }

    fn emit(self) -> Step {
        Step::Emit { event: self }
    }
}
