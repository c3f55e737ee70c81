//! Lists questions. None of this marks an answer as read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::filter::{Filter, UNREAD};
use super::{AgentTransaction, Call, CallEffect, QuestionHandle, Scope};
use crate::cursor::page_size;
use crate::transaction::TxResult;
use crate::{Owner, Question, Status, limits};

fn question_in(row: &rusqlite::Row) -> TxResult<Question> {
    Ok(serde_json::from_str(&row.get::<_, String>("body")?)?)
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ListQuestions {
    pub scope: Option<Scope>,
    pub owner: Option<Owner>,
    pub status: Option<Status>,
    pub cursor: Option<String>,
    pub page_size: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QuestionList {
    pub questions: Vec<ListedQuestion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListedQuestion {
    question_id: String,
    question: String,
}

impl Call for ListQuestions {
    const NAME: &'static str = "list_questions";
    type Reply = QuestionList;

    fn run(self, caller: &AgentTransaction) -> TxResult<QuestionList> {
        let mut filter =
            Filter::new(caller, self.scope.unwrap_or(Scope::Owner), self.owner.as_ref());
        filter.and("status = ?", &[self.status.unwrap_or(Status::Pending).as_str()]);
        let page = (self.cursor.as_deref(), page_size(self.page_size, 25, 100)?);
        let (questions, next_cursor) = filter.page(caller, ("questions", "body"), page, |row| {
            question_in(row).map(|question| ListedQuestion {
                question_id: question.question_id,
                question: question.question.prompt,
            })
        })?;
        Ok(QuestionList { questions, next_cursor })
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "ListQuestionStatus")]
pub struct ListStatus {
    scope: Option<Scope>,
    owner: Option<Owner>,
    status: Option<Status>,
    read_state: Option<ReadState>,
    include_terminal: Option<bool>,
    cursor: Option<String>,
    page_size: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ReadState {
    Read,
    Unread,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "QuestionStatusList")]
pub struct StatusList {
    statuses: Vec<ListedStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListedStatus {
    #[serde(flatten)]
    handle: QuestionHandle,
    owner: Owner,
    #[serde(skip_serializing_if = "Option::is_none")]
    read_state: Option<ReadState>,
}

impl Call for ListStatus {
    const NAME: &'static str = "list_question_status";
    type Reply = StatusList;

    fn run(self, caller: &AgentTransaction) -> TxResult<StatusList> {
        let mut filter =
            Filter::new(caller, self.scope.unwrap_or(Scope::Owner), self.owner.as_ref());
        self.status.iter().for_each(|status| filter.and("status = ?", &[status.as_str()]));
        match self.read_state {
            Some(ReadState::Unread) => filter.and(UNREAD, &[]),
            Some(ReadState::Read) => {
                filter.and("status = 'answered' AND first_read IS NOT NULL", &[])
            }
            None if self.status.is_some() || self.include_terminal == Some(true) => {}
            None => filter.and(&format!("status = 'pending' OR {UNREAD}"), &[]),
        }
        let page = (self.cursor.as_deref(), page_size(self.page_size, 50, 50)?);
        let (statuses, next_cursor) =
            filter.page(caller, ("questions", "first_read IS NULL, body"), page, |row| {
                let question = question_in(row)?;
                let read_state = if row.get(0)? { ReadState::Unread } else { ReadState::Read };
                Ok(ListedStatus {
                    handle: QuestionHandle::of(&question, None),
                    read_state: (question.status == Status::Answered).then_some(read_state),
                    owner: question.owner,
                })
            })?;
        Ok(StatusList { statuses, next_cursor })
    }
}

/// Lists whole questions, for `pappra postbox list`.
#[derive(Serialize, Deserialize)]
pub struct ListFullQuestions {
    pub scope: Scope,
    pub status: Option<Status>,
    pub limit: usize,
}

impl Call for ListFullQuestions {
    const NAME: &'static str = "browse";
    /// The oldest pending ones, or else the latest, and how many there are.
    type Reply = (Vec<Question>, usize);

    fn effect(&self) -> CallEffect {
        CallEffect::ReadOnly
    }

    fn run(self, caller: &AgentTransaction) -> TxResult<Self::Reply> {
        let mut filter = Filter::new(caller, self.scope, None);
        self.status.iter().for_each(|status| filter.and("status = ?", &[status.as_str()]));
        let values = || rusqlite::params_from_iter(&filter.values);
        let from = format!("FROM questions WHERE {}", filter.condition);
        let limit = self.limit.min(limits::LISTED);
        let order = if self.status == Some(Status::Pending) { "n" } else { "n DESC" };
        let total: Option<u32> = caller.tx.value(&format!("SELECT count(*) {from}"), values())?;
        let questions = caller
            .tx
            .records(&format!("SELECT body {from} ORDER BY {order} LIMIT {limit}"), values())?;
        Ok((questions, total.unwrap_or(0) as usize))
    }
}
