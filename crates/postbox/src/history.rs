//! What has happened to a question. Entries are only ever added.

use pappra_base::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::transaction::{Tx, TxResult, to_json};
use crate::{Actor, Choice, Image, Owner, Prompt, Question, Resolution};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "QuestionHistoryEntry")]
pub struct Entry {
    #[serde(flatten)]
    pub event: Event,
    pub revision: u32,
    pub owner_revision: u32,
    pub actor: Actor,
    pub at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Event {
    Revision(Content),
    ParentChanged { parent_question_id: Option<String> },
    OwnerChanged { previous_owner: Owner, owner: Owner, reason: OwnerChangeReason },
    OptionProposed { option: Choice },
    Answered { resolution: Resolution },
    Cancelled { resolution: Resolution },
    Superseded { resolution: Resolution },
    Expired,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OwnerChangeReason {
    Transfer,
    Takeover,
    /// It passed to the next session of its task.
    Task,
}

/// What a revision says. A stored one has every part.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Content {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<Prompt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ambiguity: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub options: Option<Vec<Choice>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub images: Option<Vec<Image>>,
}

impl Content {
    pub(crate) fn of(question: &Question) -> Self {
        Self {
            question: Some(question.question.clone()),
            ambiguity: Some(question.ambiguity.clone()),
            options: Some(question.options.clone()),
            images: Some(question.images.clone()),
        }
    }

    /// The parts that differ from an earlier revision's.
    pub(crate) fn changed_from(&self, earlier: &Self) -> Self {
        fn changed<T: PartialEq + Clone>(now: &Option<T>, before: &Option<T>) -> Option<T> {
            if now == before { None } else { now.clone() }
        }
        Self {
            question: changed(&self.question, &earlier.question),
            ambiguity: changed(&self.ambiguity, &earlier.ambiguity),
            options: changed(&self.options, &earlier.options),
            images: changed(&self.images, &earlier.images),
        }
    }
}

impl Tx<'_> {
    pub fn add_history(&self, question: &Question, actor: Actor, event: Event) -> TxResult<()> {
        let revision = question.revision;
        let owner_revision = question.owner_revision;
        let entry = Entry { event, revision, owner_revision, actor, at: self.now };
        let sql = "INSERT INTO history (question_id, body) VALUES (?, ?)";
        self.execute(sql, (&question.question_id, to_json(&entry)?))?;
        Ok(())
    }

    /// Oldest first.
    pub fn history_of(&self, id: &str) -> TxResult<Vec<Entry>> {
        self.records("SELECT body FROM history WHERE question_id = ? ORDER BY n", [id])
    }
}
