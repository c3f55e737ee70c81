//! Reads an answer, and records who read it first.

use pappra_base::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lookup::ViewedQuestion;
use super::{AgentTransaction, Call, CallEffect, update};
use crate::transaction::{TxResult, to_json};
use crate::{Owner, Question, Status};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GetAnswer {
    pub question_id: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RecoverAnswer {
    question_id: String,
    view: Option<AnswerView>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum AnswerView {
    Compact,
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum UnansweredKind {
    Pending,
    /// It ended without an answer.
    Lifecycle,
}

/// An answer has no `type`, and has `answerId` and `answer`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AnswerRead {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<UnansweredKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    pub question_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<Vec<String>>,
    /// Selected options that the person took from Question Chat, which the asker has not seen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub proposed_options: Vec<crate::Choice>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The Git remote from which `task pull` brought the answer. Whoever can push there can have written it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pulled_from: Option<String>,
    /// Open questions below it, to reconsider.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub affected_descendant_ids: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resolved_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replacement_question_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    already_read: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    first_read: Option<FirstRead>,
    #[serde(skip_serializing_if = "Option::is_none")]
    question: Option<ViewedQuestion>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FirstRead {
    pub reader: Owner,
    pub read_at: Timestamp,
}

impl Call for GetAnswer {
    const NAME: &'static str = "get_answer";
    type Reply = AnswerRead;

    fn run(self, caller: &AgentTransaction) -> TxResult<AnswerRead> {
        let question = caller.question(&self.question_id)?;
        caller.require_owner(&question)?;
        Ok(AnswerRead { already_read: None, first_read: None, ..read(caller, &question)? })
    }
}

impl Call for RecoverAnswer {
    const NAME: &'static str = "recover_question_answer";
    type Reply = AnswerRead;

    fn effect(&self) -> CallEffect {
        CallEffect::Mutating
    }

    fn run(self, caller: &AgentTransaction) -> TxResult<AnswerRead> {
        let question = caller.question(&self.question_id)?;
        if question.session_id != caller.session_id
            && !caller.tx.is_offline(&question.session_id)?
        {
            return Err(update::not_offline(&question).into());
        }
        let answer = read(caller, &question)?;
        let question =
            (self.view == Some(AnswerView::Full)).then(|| ViewedQuestion::of(question, true));
        Ok(AnswerRead { question, ..answer })
    }
}

fn read(caller: &AgentTransaction, question: &Question) -> TxResult<AnswerRead> {
    let tx = caller.tx;
    let id = &question.question_id;
    let base = AnswerRead { question_id: id.clone(), ..AnswerRead::default() };
    let Some(resolution) = question.resolution.clone() else {
        return Ok(AnswerRead {
            kind: Some(UnansweredKind::Pending),
            status: Some(question.status),
            ..base
        });
    };
    let base = AnswerRead { pulled_from: resolution.pulled_from, ..base };
    let earlier: Option<FirstRead> =
        tx.record("SELECT first_read FROM questions WHERE id = ?", [id])?;
    let already_read = earlier.is_some();
    let first_read =
        earlier.unwrap_or(FirstRead { reader: caller.agent.owner.clone(), read_at: tx.now });
    if !already_read && tx.is_writable()? {
        let sql = "UPDATE questions SET first_read = ?, is_news = 0, seq = ? WHERE id = ?";
        tx.execute(sql, (to_json(&first_read)?, tx.next_seq()?, id))?;
    }
    if question.status != Status::Answered {
        return Ok(AnswerRead {
            kind: Some(UnansweredKind::Lifecycle),
            status: Some(question.status),
            resolved_at: question.resolved_at,
            note: resolution.note,
            replacement_question_id: resolution.replacement_question_id,
            ..base
        });
    }
    Ok(AnswerRead {
        proposed_options: question.selected_suggestions(),
        answer_id: resolution.answer_id,
        answer: Some(resolution.selected_values),
        note: resolution.note,
        affected_descendant_ids: tx.open_descendants(id)?,
        already_read: Some(already_read),
        first_read: Some(first_read),
        ..base
    })
}
