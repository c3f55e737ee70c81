//! `write_question`: changing a pending question.

use pappra_base::{Diagnostic, Error};

use super::gallery::{self, Gallery};
use super::{Action, Desk, Handle, WriteQuestion};
use crate::transaction::Stored;
use crate::{Content, Event, Prompt, Question, Resolution, Status, limits, person};

pub(super) fn run(
    desk: &Desk,
    request: &WriteQuestion,
    gallery: &Gallery,
    diagnostics: &mut Vec<Diagnostic>,
) -> Stored<Handle> {
    let (tx, draft) = (desk.tx, &request.draft);
    let question = &mut target(desk, request)?;
    question.revision += u32::from(!matches!(request.action, Action::Transfer | Action::Takeover));
    match request.action {
        Action::Revise => {
            draft.check("", question.mode)?;
            if let Some(images) = gallery::attach(desk, draft, gallery)? {
                question.images = images;
            }
            if let Some(options) = draft.choices() {
                question.options = options;
            }
            question.question = Prompt { prompt: draft.question.clone().unwrap_or_default() };
            question.ambiguity = draft.ambiguity.clone().unwrap_or_default();
            tx.change(question, desk.actor(), Event::Revision(Content::of(question)))?;
        }
        Action::Cancel => {
            let (note, warnings) = person::masked_note(request.note.as_deref())?;
            diagnostics.extend(warnings);
            tx.resolve(question, Status::Cancelled, Resolution::new(question, desk.actor(), note))?;
        }
        Action::Supersede => {
            let replacement =
                desk.find(request.replacement_question_id.as_deref().unwrap_or_default())?;
            let id = replacement
                .map(|it| it.question_id)
                .filter(|id| *id != question.question_id)
                .ok_or_else(|| {
                    Error::invalid(
                        "replacement_not_found",
                        "`replacementQuestionId` must name another question",
                    )
                    .hint("create the replacement first")
                })?;
            let resolution = Resolution {
                replacement_question_id: Some(id),
                ..Resolution::new(question, desk.actor(), None)
            };
            tx.resolve(question, Status::Superseded, resolution)?;
        }
        Action::Reparent => reparent(desk, question, draft.parent_question_id.as_deref())?,
        Action::Transfer => {
            let mut found = request
                .owner
                .as_ref()
                .map(|owner| desk.sessions_of(owner))
                .transpose()?
                .unwrap_or_default();
            if found.len() > 1 {
                return Err(Error::conflict(
                    "owner_ambiguous",
                    "agents on several machines claim to be that owner",
                )
                .hint("choose another owner")
                .into());
            }
            let session = found.pop().ok_or_else(|| {
                Error::not_found("owner_not_found", "the postbox does not know the new owner")
                    .hint("list the owners, and give one of those")
            })?;
            desk.hand_over(question, &session.owner, &session.session_id, "transfer")?;
        }
        // It may have come with the task already.
        Action::Takeover if question.session_id == desk.session_id => {}
        Action::Takeover if tx.is_offline(&question.session_id)? => {
            desk.hand_over(question, &desk.agent.owner, &desk.session_id, "takeover")?;
        }
        Action::Takeover => return Err(not_offline(question).into()),
        Action::Create | Action::CreateBatch => unreachable!("creating changes no question"),
    }
    Ok(Handle::of(question, None))
}

pub(super) fn not_offline(question: &Question) -> Error {
    Error::conflict("owner_not_offline", format!("its owner, {}, is not offline", question.owner))
        .hint("leave it to that owner")
}

/// The question, if it is as the caller last saw it.
fn target(desk: &Desk, request: &WriteQuestion) -> Stored<Question> {
    let question = desk.question(request.question_id.as_deref().unwrap_or_default())?;
    if request.action != Action::Takeover {
        desk.own(&question)?;
    }
    let problem = if question.status != Status::Pending {
        Error::conflict(
            "question_terminal",
            format!("it is {}, and can no longer change", question.status.as_str()),
        )
    } else if request.expected_owner.as_ref().is_some_and(|expected| *expected != question.owner) {
        Error::conflict("owner_changed", format!("its owner is {}", question.owner))
    } else if request.expected_owner_revision != Some(question.owner_revision) {
        Error::conflict(
            "stale_owner_revision",
            format!("its `ownerRevision` is {}", question.owner_revision),
        )
    } else if request.expected_revision != Some(question.revision) {
        Error::conflict("stale_revision", format!("its `revision` is {}", question.revision))
    } else {
        return Ok(question);
    };
    Err(problem.hint("read the question again").into())
}

fn reparent(desk: &Desk, question: &mut Question, parent: Option<&str>) -> Stored<()> {
    let parent = parent
        .map(|id| desk.find(id).map(|found| found.map_or(id.into(), |it| it.question_id)))
        .transpose()?;
    if let Some(id) = parent.as_ref().filter(|id| question.parent_question_id.as_ref() != Some(id))
    {
        let below = desk.tx.descendants(&question.question_id)?;
        if *id == question.question_id || below.iter().any(|it| it.id == *id) {
            return Err(Error::invalid("parent_cycle", "a question cannot lie below itself")
                .hint("choose another parent")
                .into());
        }
        desk.own(&parent_with_room(
            desk,
            id,
            1 + below.iter().map(|it| it.depth).max().unwrap_or(0),
        )?)?;
    }
    question.parent_question_id = parent.clone();
    desk.tx.change(question, desk.actor(), Event::ParentChanged { parent_question_id: parent })
}

/// The parent, if one more child that is `levels` deep fits below it.
pub(super) fn parent_with_room(desk: &Desk, id: &str, levels: usize) -> Stored<Question> {
    let parent = desk.find(id)?.ok_or_else(|| {
        Error::not_found("parent_not_found", "the parent question does not exist")
            .hint("create it first")
    })?;
    let children =
        desk.tx.descendants(&parent.question_id)?.iter().filter(|it| it.depth == 1).count();
    if children >= limits::CHILDREN {
        let message = format!("{} has {} children already", parent.question_id, limits::CHILDREN);
        return Err(Error::invalid("child_limit_reached", message)
            .hint("choose another parent, or none")
            .into());
    }
    let (mut depth, mut above) = (1 + levels, parent.parent_question_id.clone());
    while let Some(id) = above {
        depth += 1;
        above = desk.tx.value("SELECT parent_id FROM questions WHERE id = ?", [id])?;
    }
    if depth > limits::DEPTH {
        let message = format!("questions nest {} levels deep at most", limits::DEPTH);
        return Err(Error::invalid("depth_limit_reached", message)
            .hint("choose a parent nearer the top")
            .into());
    }
    Ok(parent)
}
