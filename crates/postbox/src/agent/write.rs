//! `write_question`: creating questions, one or a batch.

use std::collections::HashMap;

use pappra_base::{Code, Diagnostic, Digest, Error, Result, Uuid};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::draft::Draft;
use super::gallery::{self, Gallery};
use super::transaction::MAY_RELABEL;
use super::{Action, AgentTransaction, Call, CallEffect, WriteQuestion, update};
use crate::images::sanitise::{self, SanitisedImage};
use crate::transaction::{TxError, TxResult, to_json};
use crate::{Content, Event, Prompt, Question, Status, limits, person};

#[derive(Serialize, Deserialize)]
pub(crate) struct Write {
    pub request: WriteQuestion,
    pub galleries: Vec<Gallery>,
    /// The project's, in base64.
    pub icon: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "WrittenQuestion")]
pub struct Written {
    pub action: Action,
    #[serde(flatten)]
    pub handle: Option<QuestionHandle>,
    #[serde(flatten)]
    pub batch: Option<Batch>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
}

/// What the next change to a question must quote.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "QuestionHandle")]
pub struct QuestionHandle {
    pub question_id: String,
    pub revision: u32,
    pub owner_revision: u32,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disposition: Option<Disposition>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Batch {
    pub batch_status: BatchStatus,
    pub items: Vec<BatchItem>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum BatchItem {
    Stored {
        local_ref: String,
        #[serde(flatten)]
        handle: QuestionHandle,
    },
    Rejected {
        local_ref: String,
        status: RejectedStatus,
        /// An error's code.
        reason: String,
        message: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Disposition {
    Created,
    /// The same question had been asked before.
    Idempotent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BatchStatus {
    Created,
    Partial,
    Rejected,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RejectedStatus {
    Rejected,
}

impl QuestionHandle {
    pub(super) fn of(question: &Question, disposition: Option<Disposition>) -> Self {
        Self {
            question_id: question.question_id.clone(),
            revision: question.revision,
            owner_revision: question.owner_revision,
            status: question.status,
            disposition,
        }
    }
}

impl Call for Write {
    const NAME: &'static str = "write";
    type Reply = Written;

    fn effect(&self) -> CallEffect {
        CallEffect::Mutating
    }

    fn run(mut self, caller: &AgentTransaction) -> TxResult<Written> {
        let request = &mut self.request;
        request.check_fields()?;
        limits::count(
            "/galleries",
            self.galleries.len(),
            request.drafts().len(),
            request.drafts().len(),
        )?;
        let masked =
            request.drafts().iter_mut().map(Draft::mask_secrets).filter(|found| *found).count();
        let mut diagnostics: Vec<_> =
            (masked > 0).then(person::secret_masked).into_iter().collect();
        let (handle, batch) = match (request.action, &request.questions) {
            (_, Some(drafts)) => (None, Some(create_batch(caller, drafts, &self.galleries)?)),
            (Action::Create, _) => {
                (Some(create(caller, "", &request.draft, &self.galleries[0])?), None)
            }
            _ => (Some(update::run(caller, request, &self.galleries[0], &mut diagnostics)?), None),
        };
        match self.icon.as_deref().map(clean_icon).transpose() {
            Ok(icon) => set_icon(caller, icon.as_ref())?,
            Err(problem) => diagnostics.push(problem.into_warning(".pi-postbox.json")),
        }
        Ok(Written { action: request.action, handle, batch, diagnostics })
    }
}

/// A refusal comes before any write, so that a batch can go on.
fn create(
    caller: &AgentTransaction,
    at: &str,
    draft: &Draft,
    gallery: &Gallery,
) -> TxResult<QuestionHandle> {
    let AgentTransaction { tx, agent, .. } = *caller;
    let mode = draft.mode.unwrap_or_default();
    draft.check(at, mode)?;
    let options = draft.choices().unwrap_or_default();
    let fingerprint =
        Digest::of(to_json(&(&draft.question, &draft.ambiguity, mode, &options))?).hex();
    if let Some(earlier) = repeated(caller, draft, &fingerprint)? {
        return Ok(QuestionHandle::of(&earlier, Some(Disposition::Idempotent)));
    }
    let parent = draft
        .parent_question_id
        .as_ref()
        .map(|id| update::parent_with_room(caller, id, 1))
        .transpose()?;
    let question_id = format!("q-{:.12}", Digest::of(Uuid::random().to_string()).hex());
    let mut question = Question {
        request_id: draft.request_id.clone().unwrap_or_else(|| question_id.clone()),
        question_id,
        status: Status::Pending,
        revision: 1,
        owner_revision: 1,
        mode,
        question: Prompt { prompt: draft.question.clone().unwrap_or_default() },
        ambiguity: draft.ambiguity.clone().unwrap_or_default(),
        options,
        images: gallery::attach(caller, draft, gallery)?.unwrap_or_default(),
        parent_question_id: parent.map(|parent| parent.question_id),
        creator: agent.owner.clone(),
        owner: agent.owner.clone(),
        session_id: caller.session_id.clone(),
        project_id: agent.project_id.clone(),
        repository: agent.project_name.clone(),
        worktree: agent.worktree.clone(),
        feature: agent.feature().into(),
        task: agent.task.clone(),
        created_at: tx.now,
        updated_at: tx.now,
        expires_at: draft.expires_at,
        resolved_at: None,
        resolution: None,
        fork_reference: draft.fork_reference.clone(),
        pulled: None,
    };
    tx.insert(&question, &agent.machine_id, &fingerprint)?;
    let content = Content::of(&question);
    tx.change(&mut question, caller.actor(), Event::Revision(content))?;
    Ok(QuestionHandle::of(&question, Some(Disposition::Created)))
}

fn repeated(
    caller: &AgentTransaction,
    draft: &Draft,
    fingerprint: &str,
) -> TxResult<Option<Question>> {
    let key = (&caller.session_id, &draft.request_id);
    let from = "FROM questions WHERE creator_session = ? AND request_id = ?";
    let Some(earlier) = caller.tx.record::<Question>(&format!("SELECT body {from}"), key)? else {
        return Ok(None);
    };
    if caller.tx.value::<String>(&format!("SELECT fingerprint {from}"), key)?.as_deref()
        != Some(fingerprint)
    {
        let message = format!(
            "you gave this `requestId` to {}, which asks something else",
            earlier.question_id
        );
        return Err(Error::conflict(Code::RequestIdConflict, message)
            .hint("use a new `requestId`, or revise that question")
            .into());
    }
    Ok(Some(earlier))
}

fn create_batch(
    caller: &AgentTransaction,
    drafts: &[Draft],
    galleries: &[Gallery],
) -> TxResult<Batch> {
    let mut items = Vec::new();
    let mut ids = HashMap::<String, String>::new();
    let mut is_aborted = false;
    for (n, (draft, gallery)) in drafts.iter().zip(galleries).enumerate() {
        let attempt = || -> TxResult<QuestionHandle> {
            if is_aborted {
                return Err(
                    Error::invalid(Code::BatchAborted, "an earlier question was rejected").into()
                );
            }
            let at = format!("/questions/{n}");
            let mut draft = draft.clone();
            draft.check_as_item(&at)?;
            if let Some(parent) = &draft.parent_local_ref {
                let comes_later =
                    drafts[n..].iter().any(|it| it.local_ref.as_ref() == Some(parent));
                let id = ids.get(parent).ok_or_else(|| match comes_later {
                    true => Error::invalid(
                        Code::ForwardParentReference,
                        "its parent must come before it",
                    ),
                    false => Error::invalid(
                        Code::ParentNotFound,
                        "no stored question of the batch has its `parentLocalRef`",
                    ),
                })?;
                draft.parent_question_id = Some(id.clone());
            }
            create(caller, &at, &draft, gallery)
        };
        let local_ref = draft.local_ref.clone().unwrap_or_default();
        items.push(match attempt() {
            Ok(handle) => {
                ids.insert(local_ref.clone(), handle.question_id.clone());
                BatchItem::Stored { local_ref, handle }
            }
            Err(TxError::Refused(Error { code, message, .. })) => {
                is_aborted |= !code.as_str().starts_with("image_");
                let reason = if code == Code::InvalidRequest { Code::InvalidDraft } else { code };
                BatchItem::Rejected {
                    local_ref,
                    status: RejectedStatus::Rejected,
                    reason: reason.to_string(),
                    message,
                }
            }
            Err(fault) => return Err(fault),
        });
    }
    let batch_status = match ids.len() {
        0 => BatchStatus::Rejected,
        stored if stored == drafts.len() => BatchStatus::Created,
        _ => BatchStatus::Partial,
    };
    Ok(Batch { batch_status, items })
}

/// An SVG stays as it is: it is served under a policy that lets it do nothing.
fn clean_icon(base64: &str) -> Result<SanitisedImage> {
    let bytes = gallery::decode(base64)?;
    pappra_base::limits::at_most("the icon", bytes.len(), limits::ICON_BYTES as usize, "bytes")?;
    let text = pappra_base::text::decode(&bytes);
    if text.trim_start().starts_with('<') && text.contains("<svg") {
        return Ok(SanitisedImage { bytes, media_type: "image/svg+xml", width: 0, height: 0 });
    }
    sanitise::sanitise(&bytes)
}

fn set_icon(caller: &AgentTransaction, icon: Option<&SanitisedImage>) -> TxResult<()> {
    let tx = caller.tx;
    let project = &caller.agent.project_id;
    let id = icon.map(|icon| tx.stage_image(icon)).transpose()?;
    id.iter().try_for_each(|id| tx.keep_image(*id))?;
    let sql = format!(
        "UPDATE projects SET icon_id = ?2 WHERE id = ?3 AND icon_id IS NOT ?2 AND {MAY_RELABEL}"
    );
    if tx.execute(&sql, (caller.realm, id.map(|id| id.to_string()), project))? > 0 {
        tx.execute("UPDATE projects SET seq = ? WHERE id = ?", (tx.next_seq()?, project))?;
    }
    Ok(())
}
