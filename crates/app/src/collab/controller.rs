//! What runs an attempt: a real host, or the fixture.

use std::borrow::Cow;
use std::sync::Arc;

use pappra_base::{Context, Digest, Result, Timestamp, text};
use pappra_collab::{Attempt, Card, Finish, Fixture, Outcome, Worker};
use pappra_hosts::Host;
use pappra_hosts::headless::{self, Launch, RunOutcome, RunResult, SessionStorage};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::json;

const ANSWER_CHARS: usize = 200_000;

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub enum Controller {
    Host(Host),
    Fixture,
}

impl TryFrom<String> for Controller {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        Self::all().find(|controller| controller.id() == id).ok_or_else(|| {
            let ids: Vec<_> = Self::all().map(Self::id).collect();
            format!("the controller must be one of {}", ids.join(", "))
        })
    }
}

impl JsonSchema for Controller {
    fn schema_name() -> Cow<'static, str> {
        "ControllerId".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "enum": Self::all().map(Self::id).collect::<Vec<_>>() })
    }
}

impl Controller {
    pub fn all() -> impl Iterator<Item = Self> {
        Host::all().map(Self::Host).chain([Self::Fixture])
    }

    pub fn id(self) -> &'static str {
        match self {
            Self::Host(host) => host.controller_id(),
            Self::Fixture => "fixture",
        }
    }

    /// Admits the attempt, spends its token and starts the worker. A failed start ends the attempt.
    pub(super) fn launch(
        self,
        context: &Context,
        attempt: &Attempt,
        card: &Card,
    ) -> Result<Arc<dyn Worker>> {
        let token = attempt.admit(context, card, Timestamp::now())?.token;
        attempt.reserve(context, &token, Timestamp::now())?;
        self.start(context, attempt).inspect_err(|problem| {
            _ = attempt
                .settle(context, Finish::new(Outcome::Failed, Some(problem.message.clone())));
        })
    }

    pub(super) fn start(self, context: &Context, attempt: &Attempt) -> Result<Arc<dyn Worker>> {
        let Self::Host(host) = self else { return Ok(Arc::new(Fixture)) };
        let (goal, prepared) = (&attempt.goal, &attempt.prepared);
        let launch = Launch {
            cwd: goal.assignee.cwd.clone(),
            may_write: goal.may_write(),
            confinement: None,
            run_id: run_id(&prepared.file()),
            session: Some(SessionStorage {
                id: goal.assignee.session_id.clone(),
                dir: prepared.evidence_dir(),
            }),
            prompt: Some(goal.prompt.clone()),
        };
        Ok(Arc::new(HostWorker(host, headless::Worker::start(context, host, launch)?)))
    }
}

/// By this a worker's own commands and hooks know its claims from others'.
pub(super) fn run_id(prepared_file: &std::path::Path) -> String {
    Digest::of(prepared_file.as_os_str().as_encoded_bytes()).hex()
}

struct HostWorker(Host, headless::Worker);

impl Worker for HostWorker {
    fn is_live(&self) -> bool {
        self.1.is_live()
    }

    fn steer(&self, text: &str) -> bool {
        self.1.steer(text)
    }

    fn cancel(&self) -> bool {
        self.1.cancel()
    }

    fn wait(&self, context: &Context) -> Result<()> {
        self.1.wait(context)
    }

    fn stop(&self) -> Finish {
        let RunResult { outcome, session, exit_code, stopped } = self.1.stop();
        let because =
            |outcome, why: String| Finish::new(outcome, Some(text::clip(&why, 2000).into()));
        let finish = match outcome {
            RunOutcome::Answered(answer) => Finish {
                outputs: vec![json!(text::clip(&answer, ANSWER_CHARS))],
                ..Finish::new(Outcome::Completed, None)
            },
            RunOutcome::Aborted => Finish::new(Outcome::Cancelled, None),
            RunOutcome::Failed(why) => because(Outcome::Failed, why),
            RunOutcome::NeedsInput(why) => because(Outcome::NeedsInput, why),
            RunOutcome::Unknown(why) => because(Outcome::Unknown, why),
        };
        let native_ref = json!({ "harness": self.0, "sessionId": session });
        Finish { exit_code, session_id: session, native_ref, stopped: Some(stopped), ..finish }
    }
}
