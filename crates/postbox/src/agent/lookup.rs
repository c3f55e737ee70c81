//! Fetches questions by id. None of this marks an answer as read.

use pappra_base::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentTransaction, Call, CallEffect, QuestionHandle};
use crate::transaction::TxResult;
use crate::{Choice, Image, Mode, Owner, Prompt, Question, Resolution, TaskRef, limits};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GetQuestions {
    question_ids: Vec<String>,
    view: Option<QuestionView>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum QuestionView {
    Control,
    Full,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Questions {
    questions: Vec<ViewedQuestion>,
}

/// A question as an agent sees it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ViewedQuestion {
    #[serde(flatten)]
    handle: QuestionHandle,
    owner: Owner,
    creator: Owner,
    parent_question_id: Option<String>,
    updated_at: Timestamp,
    #[serde(flatten)]
    body: Option<QuestionBody>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct QuestionBody {
    question: Prompt,
    ambiguity: String,
    mode: Mode,
    options: Vec<Choice>,
    images: Vec<Image>,
    repository: String,
    worktree: String,
    feature: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<TaskRef>,
    created_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    resolved_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resolution: Option<Resolution>,
    /// The Git remote from which `task pull` brought it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pulled_from: Option<String>,
}

impl ViewedQuestion {
    pub(super) fn of(it: Question, is_full: bool) -> Self {
        Self {
            handle: QuestionHandle::of(&it, None),
            owner: it.owner,
            creator: it.creator,
            parent_question_id: it.parent_question_id,
            updated_at: it.updated_at,
            body: is_full.then_some(QuestionBody {
                question: it.question,
                ambiguity: it.ambiguity,
                mode: it.mode,
                options: it.options,
                images: it.images,
                repository: it.repository,
                worktree: it.worktree,
                feature: it.feature,
                task: it.task,
                created_at: it.created_at,
                resolved_at: it.resolved_at,
                resolution: it.resolution,
                pulled_from: it.pulled.map(|pulled| pulled.remote),
            }),
        }
    }
}

impl Call for GetQuestions {
    const NAME: &'static str = "get_questions";
    type Reply = Questions;

    fn run(self, caller: &AgentTransaction) -> TxResult<Questions> {
        limits::count("/questionIds", self.question_ids.len(), 1, limits::LOOKUPS)?;
        let found =
            self.question_ids.iter().map(|id| caller.find(id)).collect::<TxResult<Vec<_>>>()?;
        let view = |question| ViewedQuestion::of(question, self.view == Some(QuestionView::Full));
        Ok(Questions { questions: found.into_iter().flatten().map(view).collect() })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FetchQuestion {
    pub id: String,
}

impl Call for FetchQuestion {
    const NAME: &'static str = "fetch";
    type Reply = Option<Question>;

    fn effect(&self) -> CallEffect {
        CallEffect::ReadOnly
    }

    fn run(self, caller: &AgentTransaction) -> TxResult<Self::Reply> {
        caller.find(&self.id)
    }
}
