//! `write_question`: changing a pending question.

use pappra_base::{Code, Diagnostic, Error};

use super::gallery::{self, Gallery};
use super::{Action, AgentTransaction, QuestionHandle, WriteQuestion};
use crate::transaction::TxResult;
use crate::{
    Content, Event, OwnerChangeReason, Prompt, Question, Resolution, Status, limits, person,
};

pub(super) fn run(
    caller: &AgentTransaction,
    request: &WriteQuestion,
    gallery: &Gallery,
    diagnostics: &mut Vec<Diagnostic>,
) -> TxResult<QuestionHandle> {
    let tx = caller.tx;
    let draft = &request.draft;
    let question = &mut target(caller, request)?;
    question.revision += u32::from(!matches!(request.action, Action::Transfer | Action::Takeover));
    match request.action {
        Action::Revise => {
            draft.check("", question.mode)?;
            if let Some(images) = gallery::attach(caller, draft, gallery)? {
                question.images = images;
            }
            if let Some(mut options) = draft.choices() {
                // They are the person's, who may have chosen one. The agent may never have seen them.
                for suggestion in question.options.iter().filter(|it| it.provenance.is_some()) {
                    if options.len() < limits::OPTIONS
                        && !options.iter().any(|it| it.is_like(suggestion))
                    {
                        options.push(suggestion.clone());
                    }
                }
                question.options = options;
            }
            question.question = Prompt { prompt: draft.question.clone().unwrap_or_default() };
            question.ambiguity = draft.ambiguity.clone().unwrap_or_default();
            tx.change(question, caller.actor(), Event::Revision(Content::of(question)))?;
        }
        Action::Cancel => {
            let (note, warnings) = person::masked_note(request.note.as_deref())?;
            diagnostics.extend(warnings);
            tx.resolve(
                question,
                Status::Cancelled,
                Resolution::new(question, caller.actor(), note),
            )?;
        }
        Action::Supersede => {
            let replacement =
                caller.find(request.replacement_question_id.as_deref().unwrap_or_default())?;
            let id = replacement
                .map(|it| it.question_id)
                .filter(|id| *id != question.question_id)
                .ok_or_else(|| {
                    Error::invalid(
                        Code::ReplacementNotFound,
                        "`replacementQuestionId` must name another question",
                    )
                    .hint("create the replacement first")
                })?;
            let resolution = Resolution {
                replacement_question_id: Some(id),
                ..Resolution::new(question, caller.actor(), None)
            };
            tx.resolve(question, Status::Superseded, resolution)?;
        }
        Action::Reparent => reparent(caller, question, draft.parent_question_id.as_deref())?,
        Action::Transfer => {
            let mut found = request
                .owner
                .as_ref()
                .map(|owner| caller.sessions_of(owner))
                .transpose()?
                .unwrap_or_default();
            if found.len() > 1 {
                return Err(Error::conflict(
                    Code::OwnerAmbiguous,
                    "agents on several machines claim to be that owner",
                )
                .hint("choose another owner")
                .into());
            }
            let session = found.pop().ok_or_else(|| {
                Error::not_found(Code::OwnerNotFound, "the postbox does not know the new owner")
                    .hint("list the owners, and give one of those")
            })?;
            caller.change_owner(
                question,
                &session.owner,
                &session.session_id,
                OwnerChangeReason::Transfer,
            )?;
        }
        // It may have come with the task already.
        Action::Takeover if question.session_id == caller.session_id => {}
        Action::Takeover if tx.is_offline(&question.session_id)? => {
            caller.change_owner(
                question,
                &caller.agent.owner,
                &caller.session_id,
                OwnerChangeReason::Takeover,
            )?;
        }
        Action::Takeover => return Err(not_offline(question).into()),
        Action::Create | Action::CreateBatch => unreachable!("creating changes no question"),
    }
    Ok(QuestionHandle::of(question, None))
}

pub(super) fn not_offline(question: &Question) -> Error {
    Error::conflict(Code::OwnerNotOffline, format!("its owner, {}, is not offline", question.owner))
        .hint("leave it to that owner")
}

/// The question, if it is as the caller last saw it.
fn target(caller: &AgentTransaction, request: &WriteQuestion) -> TxResult<Question> {
    let question = caller.question(request.question_id.as_deref().unwrap_or_default())?;
    if request.action != Action::Takeover {
        caller.require_owner(&question)?;
    }
    let problem = if question.status != Status::Pending {
        Error::conflict(
            Code::QuestionTerminal,
            format!("it is {}, and can no longer change", question.status.as_str()),
        )
    } else if request.expected_owner.as_ref().is_some_and(|expected| *expected != question.owner) {
        Error::conflict(Code::OwnerChanged, format!("its owner is {}", question.owner))
    } else if request.expected_owner_revision != Some(question.owner_revision) {
        Error::conflict(
            Code::StaleOwnerRevision,
            format!("its `ownerRevision` is {}", question.owner_revision),
        )
    } else if request.expected_revision != Some(question.revision) {
        Error::conflict(Code::StaleRevision, format!("its `revision` is {}", question.revision))
    } else {
        return Ok(question);
    };
    Err(problem.hint("read the question again").into())
}

fn reparent(
    caller: &AgentTransaction,
    question: &mut Question,
    parent: Option<&str>,
) -> TxResult<()> {
    let parent = parent
        .map(|id| caller.find(id).map(|found| found.map_or(id.into(), |it| it.question_id)))
        .transpose()?;
    if let Some(id) = parent.as_ref().filter(|id| question.parent_question_id.as_ref() != Some(id))
    {
        let below = caller.tx.descendants(&question.question_id)?;
        if *id == question.question_id || below.iter().any(|it| it.id == *id) {
            return Err(Error::invalid(Code::ParentCycle, "a question cannot lie below itself")
                .hint("choose another parent")
                .into());
        }
        caller.require_owner(&parent_with_room(
            caller,
            id,
            1 + below.iter().map(|it| it.depth).max().unwrap_or(0),
        )?)?;
    }
    question.parent_question_id = parent.clone();
    caller.tx.change(question, caller.actor(), Event::ParentChanged { parent_question_id: parent })
}

/// The parent, if one more child that is `levels` deep fits below it.
pub(super) fn parent_with_room(
    caller: &AgentTransaction,
    id: &str,
    levels: usize,
) -> TxResult<Question> {
    let parent = caller.find(id)?.ok_or_else(|| {
        Error::not_found(Code::ParentNotFound, "the parent question does not exist")
            .hint("create it first")
    })?;
    let children =
        caller.tx.descendants(&parent.question_id)?.iter().filter(|it| it.depth == 1).count();
    if children >= limits::CHILDREN {
        let message = format!("{} has {} children already", parent.question_id, limits::CHILDREN);
        return Err(Error::invalid(Code::ChildLimitReached, message)
            .hint("choose another parent, or none")
            .into());
    }
    let mut depth = 1 + levels;
    let mut above = parent.parent_question_id.clone();
    while let Some(id) = above {
        depth += 1;
        above = caller.tx.value("SELECT parent_id FROM questions WHERE id = ?", [id])?;
    }
    if depth > limits::DEPTH {
        let message = format!("questions nest {} levels deep at most", limits::DEPTH);
        return Err(Error::invalid(Code::DepthLimitReached, message)
            .hint("choose a parent nearer the top")
            .into());
    }
    Ok(parent)
}
