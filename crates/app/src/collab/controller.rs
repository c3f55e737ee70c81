//! What runs an attempt: a real host, or the fixture.

use std::sync::Arc;

use pappra_base::{Context, Digest, Host, Result, Timestamp, text};
use pappra_collab::{Attempt, Card, Finish, Fixture, Outcome, Worker};
use pappra_hosts::headless::{self, Ended, Ending, Launch};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

const ANSWER_CHARS: usize = 200_000;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ControllerId")]
pub enum Controller {
    Fixture,
    #[serde(rename = "pi-rpc")]
    Pi,
    Claude,
    Codex,
    OpenCode,
}

impl Controller {
    pub(super) fn of(host: Host) -> Self {
        match host {
            Host::Claude => Self::Claude,
            Host::Codex => Self::Codex,
            Host::Pi => Self::Pi,
            Host::OpenCode => Self::OpenCode,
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
        let host = match self {
            Self::Fixture => return Ok(Arc::new(Fixture)),
            Self::Claude => Host::Claude,
            Self::Codex => Host::Codex,
            Self::Pi => Host::Pi,
            Self::OpenCode => Host::OpenCode,
        };
        let (goal, prepared) = (&attempt.goal, &attempt.prepared);
        let launch = Launch {
            cwd: goal.assignee.cwd.clone(),
            may_write: goal.may_write(),
            confinement: None,
            run_id: run_id(&prepared.file()),
            session: Some((
                goal.assignee.session_id.clone(),
                prepared.evidence_dir().join("pi-sessions"),
            )),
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
        let Ended { ending, session, exit_code, stopped } = self.1.stop();
        let because =
            |outcome, why: String| Finish::new(outcome, Some(text::clip(&why, 2000).into()));
        let finish = match ending {
            Ending::Answered(answer) => Finish {
                outputs: vec![json!(text::clip(&answer, ANSWER_CHARS))],
                ..Finish::new(Outcome::Completed, None)
            },
            Ending::Aborted => Finish::new(Outcome::Cancelled, None),
            Ending::Failed(why) => because(Outcome::Failed, why),
            Ending::NeedsInput(why) => because(Outcome::NeedsInput, why),
            Ending::Unknown(why) => because(Outcome::Unknown, why),
        };
        let native_ref = json!({ "harness": self.0, "sessionId": session });
        Finish { exit_code, session_id: session, native_ref, stopped: Some(stopped), ..finish }
    }
}
