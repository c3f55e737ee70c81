//! Where an agent's questions stand, and those of its task.

use pappra_base::text::{clip, one_line};
use pappra_base::{Id, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::desk::IN_REALM;
use super::filter::UNREAD;
use super::{Call, Desk, Manner};
use crate::transaction::Stored;
use crate::{Actor, AgentState, Question, Status};

/// Of each list. The rest follow as these are dealt with.
const LISTED: u32 = 100;
const NOTE_CHARS: usize = 1000;

/// A heartbeat, with what the agent has to say. By default it only asks for the [`Standing`].
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Report {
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
#[schemars(rename = "PostboxStanding")]
pub struct Standing {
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

impl Call for Report {
    const NAME: &'static str = "report";
    type Reply = Standing;

    fn manner(&self) -> Manner {
        if self.joins { Manner::Reads } else { Manner::Looks }
    }

    fn run(self, desk: &Desk) -> Stored<Standing> {
        let (tx, id) = (desk.tx, &desk.session_id);
        if tx.is_writable()? {
            self.record(desk)?;
        }
        let own = "FROM questions WHERE session_id = ? AND";
        let listed = |condition: &str| -> Stored<Vec<TaskQuestion>> {
            let questions = tx.records(
                &format!("SELECT body {own} {condition} ORDER BY n LIMIT {LISTED}"),
                [id],
            )?;
            Ok(questions.iter().map(TaskQuestion::of).collect())
        };
        let expiry = tx.value(&format!("SELECT min(expires_at) {own} status = 'pending'"), [id])?;
        Ok(Standing {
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

impl Report {
    fn record(&self, desk: &Desk) -> Stored<()> {
        for told in self.told.iter().take(LISTED as usize) {
            let sql =
                "UPDATE questions SET is_news = 0 WHERE id = ? AND session_id = ? AND is_news";
            desk.tx.execute(sql, (told, &desk.session_id))?;
        }
        if self.has_ended {
            return desk.leave();
        }
        if desk.is_overtaken()? {
            return Ok(());
        }
        let is_back =
            self.state == Some(AgentState::Working) && desk.tx.session(&desk.session_id)?.is_some();
        if is_back || !desk.inheritance(self.takes_task)?.is_empty() {
            desk.attend()?;
            desk.inherit(self.takes_task)?;
        }
        desk.be_heard(self.state)
    }
}

/// What waits for a person and what a person decided, for one task of the caller's project.
#[derive(Serialize, Deserialize)]
pub struct TaskQuestions {
    pub task: Id,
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
}

impl TaskQuestion {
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
        }
    }
}

impl Call for TaskQuestions {
    const NAME: &'static str = "task_questions";
    /// Pending ones, then the latest that a person resolved.
    type Reply = Vec<TaskQuestion>;

    fn manner(&self) -> Manner {
        Manner::Looks
    }

    fn run(self, desk: &Desk) -> Stored<Self::Reply> {
        let of_task = |rest: &str| {
            let sql = format!(
                "SELECT body FROM questions INDEXED BY questions_by_task WHERE {IN_REALM} AND project_id = ? AND task_id = ? AND {rest} LIMIT {LISTED}"
            );
            desk.tx
                .records::<Question>(&sql, (desk.realm, &desk.agent.project_id, self.task.as_str()))
        };
        let mut questions = of_task("status = 'pending' ORDER BY n")?;
        questions
            .extend(of_task("status IN ('answered', 'cancelled') ORDER BY resolved_seq DESC")?);
        questions.retain(|it| {
            it.resolution.as_ref().is_none_or(|it| matches!(it.by, Actor::Person { .. }))
        });
        Ok(questions.iter().map(TaskQuestion::of).collect())
    }
}
