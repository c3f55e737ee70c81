//! A question, as it is stored and shown.

use std::fmt;

use pappra_base::text::{clip, one_line};
use pappra_base::{Id, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Image;

/// The value that any question accepts, with a note that says what is meant.
pub const OTHER: &str = "other";
const TITLE_CHARS: usize = 160;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
// The derived functions are wrapped below, for `Mode::Text`.
#[serde(rename_all = "camelCase", remote = "Self")]
#[schemars(!remote)]
pub struct Question {
    pub question_id: String,
    /// The asker's own key, or the question's id if it gave none.
    pub request_id: String,
    pub status: Status,
    /// Rises with each change by its owner.
    pub revision: u32,
    /// Rises with each change of owner.
    pub owner_revision: u32,
    pub mode: Mode,
    pub question: Prompt,
    pub ambiguity: String,
    pub options: Vec<Choice>,
    pub images: Vec<Image>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_question_id: Option<String>,
    pub creator: Owner,
    pub owner: Owner,
    /// The owner's session.
    pub session_id: String,
    pub project_id: String,
    pub repository: String,
    pub worktree: String,
    /// The task, or else the branch.
    pub feature: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskRef>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolved_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolution: Option<Resolution>,
    /// An embedder's own data. No model sees it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fork_reference: Option<serde_json::Value>,
    /// Set if any of its text came with `task pull`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pulled: Option<Pulled>,
}

impl Serialize for Question {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, out)
    }
}

impl<'de> Deserialize<'de> for Question {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut question = Self::deserialize(input)?;
        if question.options.is_empty() {
            question.mode = Mode::Text;
        }
        Ok(question)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "PulledQuestion")]
pub struct Pulled {
    /// The name of the Git remote. Whoever can push there can have written the text.
    pub remote: String,
    /// Its id there, which differs if another clone on this machine has the question too.
    pub question_id: String,
    /// The revision that was pulled, and when that was written.
    pub revision: u32,
    pub revised_at: Timestamp,
    /// How many images stayed behind.
    pub images_left: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "QuestionStatus")]
pub enum Status {
    Pending,
    Answered,
    Cancelled,
    Expired,
    Superseded,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Answered => "answered",
            Self::Cancelled => "cancelled",
            Self::Expired => "expired",
            Self::Superseded => "superseded",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "QuestionMode")]
pub enum Mode {
    #[default]
    Single,
    Multi,
    // No options: the answer is its note.
    Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Prompt {
    pub prompt: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "QuestionOption")]
pub struct Choice {
    pub value: String,
    pub label: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub impact: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recommended: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
}

/// Who proposed an option, if not the asker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Provenance {
    Chat,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "QuestionOwner")]
pub struct Owner {
    pub harness: String,
    pub owner_id: String,
}

impl Owner {
    /// An owner is the host's text, so it is never used as a path.
    pub(crate) fn file_name(&self) -> String {
        format!(
            "{:.24}",
            pappra_base::Digest::of(format!("{:?} {:?}", self.harness, self.owner_id)).hex()
        )
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", one_line(&self.harness), clip(&one_line(&self.owner_id), 40))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "QuestionTask")]
pub struct TaskRef {
    pub task_id: Id,
    pub objective: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "QuestionResolution")]
pub struct Resolution {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer_id: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub selected_values: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The revision that was resolved.
    pub revision: u32,
    pub by: Actor,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replacement_question_id: Option<String>,
    /// The Git remote from which `task pull` brought it. Whoever can push there can have written it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pulled_from: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
#[schemars(rename = "QuestionActor")]
pub enum Actor {
    Person {
        /// A paired device's name, or where else the person was.
        device: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        device_id: Option<String>,
    },
    Agent {
        owner: Owner,
    },
    Chat,
    Clock,
}

/// What a queue shows of a question.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "QuestionSummary")]
pub struct Summary {
    pub question_id: String,
    pub status: Status,
    pub revision: u32,
    pub title: String,
    pub option_count: usize,
    pub image_count: usize,
    pub session_id: String,
    pub project_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_question_id: Option<String>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Question {
    /// A text question is stored as a single choice with no options. An older version that shares
    /// the store then offers only Other, where an unknown mode would look like damage.
    pub(crate) fn to_stored(&self) -> serde_json::Result<String> {
        match self.mode {
            Mode::Text => serde_json::to_string(&Self { mode: Mode::Single, ..self.clone() }),
            Mode::Single | Mode::Multi => serde_json::to_string(self),
        }
    }

    /// The selected options that the asker did not write.
    pub fn selected_suggestions(&self) -> Vec<Choice> {
        let selected = self.resolution.as_ref().map_or(&[][..], |it| &it.selected_values);
        let is_selected = |it: &&Choice| it.provenance.is_some() && selected.contains(&it.value);
        self.options.iter().filter(is_selected).cloned().collect()
    }

    /// The prompt's first line.
    pub fn title(&self) -> String {
        let first = self.question.prompt.trim_start().lines().next().unwrap_or_default();
        let heading = first.trim_start_matches('#').strip_prefix(' ');
        clip(&one_line(heading.unwrap_or(first)), TITLE_CHARS).into()
    }

    /// The labels of the selected options.
    pub fn selected_labels(&self) -> Vec<String> {
        let label = |value: &String| {
            let option = self.options.iter().find(|option| option.value == *value);
            option.map_or("Other".into(), |option| option.label.clone())
        };
        self.resolution.iter().flat_map(|it| &it.selected_values).map(label).collect()
    }

    pub fn summary(&self) -> Summary {
        Summary {
            question_id: self.question_id.clone(),
            status: self.status,
            revision: self.revision,
            title: self.title(),
            option_count: self.options.len(),
            image_count: self.images.len(),
            session_id: self.session_id.clone(),
            project_id: self.project_id.clone(),
            task_id: self.task.as_ref().map(|task| task.task_id.clone()),
            parent_question_id: self.parent_question_id.clone(),
            created_at: self.created_at,
            updated_at: self.updated_at,
        }
    }
}

impl Choice {
    /// Whether a question that had both would offer the same thing twice.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let plain = |label: &str| one_line(label).to_lowercase();
        self.value == other.value || plain(&self.label) == plain(&other.label)
    }
}

impl Resolution {
    pub(crate) fn new(question: &Question, by: Actor, note: Option<String>) -> Self {
        Self {
            answer_id: None,
            selected_values: Vec::new(),
            note,
            revision: question.revision,
            by,
            replacement_question_id: None,
            pulled_from: None,
        }
    }
}
