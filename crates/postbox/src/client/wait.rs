//! Sleeps until something happens to an agent's questions.

use std::time::{Duration, Instant};

use pappra_base::{Code, Context, Error, Lock, Result, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::Client;
use super::remote::{is_unreachable, pause};
use crate::agent::{Heartbeat, SessionQuestions, Watch};
use crate::{AgentState, Status, limits, rows};

const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// Longer than [`Client::is_waiting`] holds the lock.
const WAIT_LOCK_TIMEOUT: Duration = Duration::from_millis(50);
const RECONNECT: Duration = Duration::from_secs(1);

#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[schemars(rename = "PostboxWait")]
pub enum WaitOutcome {
    Answer {
        question_id: String,
    },
    Lifecycle {
        question_id: String,
        event: LifecycleEvent,
    },
    NoActionableQuestions,
    /// Questions are still pending.
    Timeout,
}

/// How a question left its owner without an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LifecycleEvent {
    Cancelled,
    Expired,
    Superseded,
    Transferred,
}

impl Client {
    /// For any of the caller's questions.
    pub fn wait(&self, time: Option<Duration>) -> Result<WaitOutcome> {
        let until = time.and_then(|time| Instant::now().checked_add(time));
        let _only_wait = self.take_wait_lock(WAIT_LOCK_TIMEOUT)?;
        let waiting = Heartbeat {
            joins: true,
            state: Some(AgentState::WaitingForPostbox),
            ..Heartbeat::default()
        };
        let mut before = SessionQuestions::default();
        let outcome = self.until(until, waiting, |now| {
            let happened = self.happened(&before, now)?;
            before = now.clone();
            Ok(happened)
        });
        let told = match &outcome {
            Ok(
                WaitOutcome::Answer { question_id } | WaitOutcome::Lifecycle { question_id, .. },
            ) => {
                vec![question_id.clone()]
            }
            _ => Vec::new(),
        };
        // The new state must be reported even if the wait was cancelled.
        let context = self.context.detached().within(RECONNECT);
        let working = Heartbeat { state: Some(AgentState::Working), told, ..Heartbeat::default() };
        _ = Self::new(&context, self.agent.clone()).and_then(|client| client.call(working));
        outcome
    }

    /// For one question, whoever owns it.
    pub fn wait_for(&self, id: &str, time: Option<Duration>) -> Result<WaitOutcome> {
        let until = time.and_then(|time| Instant::now().checked_add(time));
        self.until(until, Heartbeat::default(), |now| {
            let question = self.find(id)?.ok_or_else(|| rows::unknown(id))?;
            now.session_id = question.session_id;
            now.next_expiry = question.expires_at;
            Ok(outcome(question.question_id, question.status))
        })
    }

    /// Polls until `look` gives an outcome, and reconnects if need be. `look` may change which session is watched.
    fn until(
        &self,
        until: Option<Instant>,
        report: Heartbeat,
        mut look: impl FnMut(&mut SessionQuestions) -> Result<Option<WaitOutcome>>,
    ) -> Result<WaitOutcome> {
        loop {
            let left =
                until.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
            let step = self.call(report.clone()).and_then(|mut now| match look(&mut now)? {
                None if left.is_zero() => Ok(Some(WaitOutcome::Timeout)),
                None => self.await_change(&self.context, &now, left).map(|()| None),
                found => Ok(found),
            });
            match step {
                Ok(Some(waited)) => return Ok(waited),
                Ok(None) => {}
                Err(problem) if is_unreachable(&problem) && !left.is_zero() => {
                    pause(&self.context, RECONNECT)?
                }
                Err(problem) => return Err(problem),
            }
        }
    }

    /// Returns when the session's questions may have changed, or a heartbeat is due, or after `time`.
    pub fn await_change(
        &self,
        context: &Context,
        session_questions: &SessionQuestions,
        time: Duration,
    ) -> Result<()> {
        let to_expiry = session_questions.next_expiry.map(|at| {
            (at.millis() - Timestamp::now().millis()).max(POLL_INTERVAL.as_millis() as i64)
        });
        let time = time
            .min(limits::HEARTBEAT)
            .min(to_expiry.map_or(Duration::MAX, |ms| Duration::from_millis(ms as u64)));
        let session = &session_questions.session_id;
        let cursor = session_questions.cursor;
        if let Some(remote) = &self.remote {
            let body =
                Watch { session_id: session.clone(), cursor, wait_ms: time.as_millis() as u64 };
            return remote.post::<bool>(context, "changes", &body, time).map(drop);
        }
        let until = Instant::now() + time;
        let mut seen = None;
        while Instant::now() < until {
            let pulse = Some(self.postbox.change_marker());
            if std::mem::replace(&mut seen, pulse) != pulse
                && self.postbox.has_changed("", session, cursor)?
            {
                break;
            }
            context.check()?;
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }

    fn happened(
        &self,
        before: &SessionQuestions,
        now: &SessionQuestions,
    ) -> Result<Option<WaitOutcome>> {
        let unread = now.unread.iter().map(|id| (id, Status::Answered));
        if let Some((id, status)) =
            unread.chain(now.notices.iter().map(|it| (&it.question_id, it.status))).next()
        {
            return Ok(outcome(id.clone(), status));
        }
        let is_gone = |id: &&String| now.pending.iter().all(|it| it.question_id != **id);
        for id in before.pending.iter().map(|it| &it.question_id).filter(is_gone) {
            match self.find(id)? {
                Some(question) if question.session_id == now.session_id => {
                    match outcome(id.clone(), question.status) {
                        None => {}
                        ended => return Ok(ended),
                    }
                }
                _ => {
                    return Ok(Some(WaitOutcome::Lifecycle {
                        question_id: id.clone(),
                        event: LifecycleEvent::Transferred,
                    }));
                }
            }
        }
        Ok((now.pending_count == 0).then_some(WaitOutcome::NoActionableQuestions))
    }

    pub fn is_waiting(&self) -> bool {
        self.wait_lock().exists() && self.take_wait_lock(Duration::ZERO).is_err()
    }

    fn wait_lock(&self) -> std::path::PathBuf {
        self.profile().dir.join("waits").join(self.agent.owner.file_name())
    }

    /// `None` in a sandbox, where no lock can be taken.
    fn take_wait_lock(&self, patience: Duration) -> Result<Option<Lock>> {
        let now = self.context.within(patience);
        match Lock::acquire(&now, &self.wait_lock()) {
            Err(problem) if problem.is_denied() => Ok(None),
            Err(problem) if problem.status == pappra_base::Status::Timeout => {
                self.context.check()?;
                Err(Error::conflict(Code::WaitAlreadyActive, "you are waiting already")
                    .hint("that wait covers all your questions"))
            }
            other => other.map(Some),
        }
    }
}

fn outcome(question_id: String, status: Status) -> Option<WaitOutcome> {
    let event = match status {
        Status::Pending => return None,
        Status::Answered => return Some(WaitOutcome::Answer { question_id }),
        Status::Cancelled => LifecycleEvent::Cancelled,
        Status::Expired => LifecycleEvent::Expired,
        Status::Superseded => LifecycleEvent::Superseded,
    };
    Some(WaitOutcome::Lifecycle { question_id, event })
}
