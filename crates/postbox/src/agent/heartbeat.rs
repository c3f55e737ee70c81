//! A session's heartbeat, and summaries of its questions and of its task's.

use pappra_base::text::{clip, one_line};
use pappra_base::{Code, Diagnostic, Id, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::filter::UNREAD;
use super::transaction::IN_REALM;
use super::{AgentTransaction, Call, CallEffect};
use crate::transaction::TxResult;
use crate::{AgentState, Question, Status};

/// The most questions in each list. The rest appear as these are resolved or read.
const LISTED: u32 = 100;
const NOTE_CHARS: usize = 1000;

/// Updates the session's presence and state. By default it only reads the [`SessionQuestions`].
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Heartbeat {
    /// Makes an unknown or ended session known and present.
    pub joins: bool,
    pub has_ended: bool,
    pub state: Option<AgentState>,
    /// Takes the task's questions even from an owner that is present.
    pub takes_task: bool,
    /// The questions whose notices the agent has been given.
    pub told: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionQuestions {
    pub session_id: String,
    pub cursor: i64,
    pub pending_count: u32,
    /// The oldest of them.
    pub pending: Vec<TaskQuestion>,
    /// Answered, and not yet read.
    pub unread: Vec<String>,
    /// Resolved by a person or the clock, and not yet told.
    pub notices: Vec<TaskQuestion>,
    pub next_expiry: Option<Timestamp>,
}

impl Call for Heartbeat {
    const NAME: &'static str = "report";
    type Reply = SessionQuestions;

    fn effect(&self) -> CallEffect {
        if self.joins { CallEffect::Idempotent } else { CallEffect::ReadOnly }
    }

    fn run(self, caller: &AgentTransaction) -> TxResult<SessionQuestions> {
        let tx = caller.tx;
        let id = &caller.session_id;
        if tx.is_writable()? {
            self.record(caller)?;
        }
        let own = "FROM questions WHERE session_id = ? AND";
        let listed = |condition: &str| -> TxResult<Vec<TaskQuestion>> {
            let questions = tx.records(
                &format!("SELECT body {own} {condition} ORDER BY n LIMIT {LISTED}"),
                [id],
            )?;
            Ok(questions.iter().map(TaskQuestion::of).collect())
        };
        let expiry = tx.value(&format!("SELECT min(expires_at) {own} status = 'pending'"), [id])?;
        Ok(SessionQuestions {
            session_id: id.clone(),
            cursor: tx.seq()?,
            pending_count: tx
                .value(&format!("SELECT count(*) {own} status = 'pending'"), [id])?
                .unwrap_or(0),
            pending: listed("status = 'pending'")?,
            unread: tx.column(
                &format!("SELECT id {own} {UNREAD} ORDER BY resolved_seq LIMIT {LISTED}"),
                [id],
            )?,
            notices: listed("is_news")?,
            next_expiry: expiry.map(Timestamp::from_millis),
        })
    }
}

impl Heartbeat {
    fn record(&self, caller: &AgentTransaction) -> TxResult<()> {
        for told in self.told.iter().take(LISTED as usize) {
            let sql =
                "UPDATE questions SET is_news = 0 WHERE id = ? AND session_id = ? AND is_news";
            caller.tx.execute(sql, (told, &caller.session_id))?;
        }
        if self.has_ended {
            return caller.end_session();
        }
        if caller.has_since_ended()? {
            return Ok(());
        }
        let is_back = self.state == Some(AgentState::Working)
            && caller.tx.session(&caller.session_id)?.is_some();
        if is_back || !caller.inheritable_questions(self.takes_task)?.is_empty() {
            caller.register()?;
            caller.inherit(self.takes_task)?;
        }
        caller.record_heartbeat(self.state)
    }
}

/// What waits for a person and what a person decided, for one task of the caller's project.
#[derive(Serialize, Deserialize)]
pub struct TaskQuestions {
    pub task: Id,
    /// Otherwise at most 100 that wait, and 100 decisions.
    #[serde(default)]
    pub all: bool,
}

/// A question in a few lines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskQuestion {
    pub question_id: String,
    pub status: Status,
    /// Its first line.
    pub question: String,
    /// The selected values, and their labels.
    pub answer: Vec<String>,
    pub labels: Vec<String>,
    /// The start of the person's note.
    pub note: Option<String>,
    pub resolved_at: Option<Timestamp>,
    /// The Git remote from which `task pull` brought the question or its answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pulled_from: Option<String>,
}

impl TaskQuestion {
    /// For a model: `[q-1] Postgres (pg), to "Which database?" Note: …`.
    pub fn line(&self) -> String {
        let Self { question_id, question, .. } = self;
        let id = match &self.pulled_from {
            Some(remote) => format!("[{question_id}] (pulled from {remote})"),
            None => format!("[{question_id}]"),
        };
        let choice = |(label, value): (&String, &String)| {
            if label.eq_ignore_ascii_case(value) {
                label.clone()
            } else {
                format!("{} ({value})", clip(label, 120))
            }
        };
        let outcome = match self.status {
            Status::Pending => return format!("{id} {question}"),
            Status::Answered if self.answer.is_empty() => "In words".into(),
            Status::Answered => {
                self.labels.iter().zip(&self.answer).map(choice).collect::<Vec<_>>().join(", ")
            }
            ended => format!("({})", ended.as_str()),
        };
        let note = self.note.as_ref().map_or(String::new(), |note| format!(" Note: {note}"));
        format!("{id} {outcome}, to \"{}\"{note}", clip(question, 100))
    }

    fn of(question: &Question) -> Self {
        let resolution = question.resolution.as_ref();
        let short = |text: &String| clip(&one_line(text), NOTE_CHARS).into_owned();
        Self {
            question_id: question.question_id.clone(),
            status: question.status,
            question: question.title(),
            answer: resolution.map(|it| it.selected_values.clone()).unwrap_or_default(),
            labels: question.selected_labels().iter().map(short).collect(),
            note: resolution.and_then(|it| it.note.as_ref()).map(short),
            resolved_at: question.resolved_at,
            pulled_from: resolution
                .and_then(|it| it.pulled_from.clone())
                .or_else(|| Some(question.pulled.as_ref()?.remote.clone())),
        }
    }
}

impl TaskQuestions {
    /// Says so if a reply that was not for `all` has reached its limit.
    pub(crate) fn cut_in(reply: &[TaskQuestion]) -> Option<Diagnostic> {
        let waiting = reply.iter().filter(|it| it.status == Status::Pending).count();
        (waiting.max(reply.len() - waiting) >= LISTED as usize).then(|| {
            let message =
                format!("At most {LISTED} waiting questions and {LISTED} decisions are listed");
            Diagnostic::info(Code::Truncated, "postbox", message)
                .hint("list all with `pappra resume --full`")
        })
    }
}

impl Call for TaskQuestions {
    const NAME: &'static str = "task_questions";
    /// Pending ones, then the latest that a person resolved.
    type Reply = Vec<TaskQuestion>;

    fn effect(&self) -> CallEffect {
        CallEffect::ReadOnly
    }

    fn run(self, caller: &AgentTransaction) -> TxResult<Self::Reply> {
        // To SQLite, a negative limit is none.
        let limit = if self.all { -1 } else { i64::from(LISTED) };
        let of_task = |rest: &str| {
            let sql = format!(
                "SELECT body FROM questions INDEXED BY questions_by_task WHERE {IN_REALM} AND project_id = ? AND task_id = ? AND {rest} LIMIT {limit}"
            );
            caller.tx.records::<Question>(
                &sql,
                (caller.realm, &caller.agent.project_id, self.task.as_str()),
            )
        };
        let mut questions = of_task("status = 'pending' ORDER BY n")?;
        questions.extend(of_task(
            "body ->> '$.resolution.by.type' = 'person' ORDER BY resolved_seq DESC",
        )?);
        Ok(questions.iter().map(TaskQuestion::of).collect())
    }
}
