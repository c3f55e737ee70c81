//! What an agent writes, and the rules for its fields.

use std::path::PathBuf;

use pappra_base::{Result, Timestamp, json, secrets};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::limits::{self, KEY_CHARS, LONG_CHARS, SHORT_CHARS, at_most, filled, refuse};
use crate::{Choice, Mode, OTHER, Owner};

const DRAFT_FIELDS: [&str; 9] = [
    "question",
    "ambiguity",
    "options",
    "images",
    "mode",
    "requestId",
    "parentQuestionId",
    "expiresAt",
    "forkReference",
];
const TARGET_FIELDS: [&str; 3] = ["questionId", "expectedRevision", "expectedOwnerRevision"];

/// A [`WriteQuestion`] as it was given.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct WriteInput(#[schemars(with = "WriteQuestion")] pub Value);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WriteQuestion {
    pub action: Action,
    #[serde(flatten)]
    pub draft: Draft,
    /// For create_batch
    pub questions: Option<Vec<Draft>>,
    pub question_id: Option<String>,
    pub expected_revision: Option<u32>,
    pub expected_owner_revision: Option<u32>,
    pub note: Option<String>,
    pub replacement_question_id: Option<String>,
    pub expected_owner: Option<Owner>,
    pub owner: Option<Owner>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "WriteAction")]
pub enum Action {
    Create,
    CreateBatch,
    Revise,
    Cancel,
    Supersede,
    Reparent,
    Transfer,
    Takeover,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "QuestionDraft")]
pub struct Draft {
    /// Markdown
    pub question: Option<String>,
    /// What is uncertain
    pub ambiguity: Option<String>,
    pub options: Option<Vec<DraftOption>>,
    pub mode: Option<Mode>,
    pub images: Option<Vec<DraftImage>>,
    /// Makes a retry safe
    pub request_id: Option<String>,
    pub parent_question_id: Option<String>,
    pub local_ref: Option<String>,
    pub parent_local_ref: Option<String>,
    pub expires_at: Option<Timestamp>,
    pub fork_reference: Option<Value>,
    /// Kept so that they can be refused by name.
    #[serde(flatten)]
    #[schemars(skip)]
    unknown: serde_json::Map<String, Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DraftOption {
    value: String,
    label: String,
    description: Option<String>,
    impact: Option<String>,
    recommended: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DraftImage {
    pub(super) path: PathBuf,
    pub(super) alt: String,
    pub(super) caption: Option<String>,
}

impl WriteInput {
    pub(crate) fn parse(self) -> Result<WriteQuestion> {
        // Flattened, the draft would not say which of its fields has the wrong type.
        json::convert::<Draft>(self.0.clone(), "the input")?;
        let request: WriteQuestion = json::convert(self.0, "the input")?;
        request.check_fields().map(|()| request)
    }
}

impl WriteQuestion {
    /// Refuses a field that is missing, unknown or another action's.
    pub(crate) fn check_fields(&self) -> Result<()> {
        let (required, optional): (&[&str], &[&str]) = match self.action {
            Action::Create => self.draft.required_and_optional_fields(),
            Action::CreateBatch => (&["questions"], &[]),
            Action::Revise => (&["question", "ambiguity"], &["options", "images"]),
            Action::Cancel => (&[], &["note"]),
            Action::Supersede => (&["replacementQuestionId"], &[]),
            Action::Reparent => (&[], &["parentQuestionId"]),
            Action::Transfer => (&["expectedOwner", "owner"], &[]),
            Action::Takeover => (&["expectedOwner"], &[]),
        };
        let creates = matches!(self.action, Action::Create | Action::CreateBatch);
        let target = if creates { &[][..] } else { &TARGET_FIELDS };
        check_fields("", self, &[&["action"], target, required].concat(), optional)?;

        let Some(drafts) = &self.questions else { return Ok(()) };
        limits::count("/questions", drafts.len(), 1, limits::BATCH)?;
        for (at, draft) in drafts.iter().enumerate() {
            let pointer = format!("/questions/{at}/localRef");
            filled(&pointer, draft.local_ref.as_deref().unwrap_or_default(), KEY_CHARS)?;
            if drafts[..at].iter().any(|earlier| earlier.local_ref == draft.local_ref) {
                return Err(refuse(&pointer, "an earlier question has it too"));
            }
        }
        Ok(())
    }

    pub(crate) fn drafts(&mut self) -> &mut [Draft] {
        self.questions.as_deref_mut().unwrap_or(std::slice::from_mut(&mut self.draft))
    }
}

fn check_fields(
    at: &str,
    input: &impl Serialize,
    required: &[&str],
    optional: &[&str],
) -> Result<()> {
    let input = serde_json::to_value(input).unwrap_or_default();
    let allowed = [required, optional].concat();
    let mut given = input.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    if let Some((name, _)) = given.find(|(name, _)| !allowed.contains(&name.as_str())) {
        let problem = format!("this is not a field here; those are {}", allowed.join(", "));
        return Err(refuse(&format!("{at}/{}", pappra_base::text::clip(name, 80)), &problem));
    }
    match required.iter().find(|name| input[**name].is_null()) {
        Some(name) => Err(refuse(&format!("{at}/{name}"), "it is missing")),
        None => Ok(()),
    }
}

impl Draft {
    fn required_and_optional_fields(&self) -> (&'static [&'static str], &'static [&'static str]) {
        DRAFT_FIELDS.split_at(if self.mode == Some(Mode::Text) { 2 } else { 3 })
    }

    pub(super) fn check_as_item(&self, at: &str) -> Result<()> {
        let (required, optional) = self.required_and_optional_fields();
        check_fields(at, self, required, &[optional, &["localRef", "parentLocalRef"]].concat())?;
        if self.parent_local_ref.is_some() && self.parent_question_id.is_some() {
            return Err(refuse(at, "give `parentLocalRef` or `parentQuestionId`, not both"));
        }
        Ok(())
    }

    /// Checks what is given. `at` is the draft's JSON Pointer.
    pub(crate) fn check(&self, at: &str, mode: Mode) -> Result<()> {
        for (name, text, limit) in [
            ("question", &self.question, LONG_CHARS),
            ("ambiguity", &self.ambiguity, LONG_CHARS),
            ("requestId", &self.request_id, KEY_CHARS),
        ] {
            text.iter().try_for_each(|text| filled(&format!("{at}/{name}"), text, limit))?;
        }
        self.request_id.iter().try_for_each(|id| no_secret(&format!("{at}/requestId"), id))?;
        let reference = self.fork_reference.as_ref().map(Value::to_string).unwrap_or_default();
        at_most(&format!("{at}/forkReference"), &reference, SHORT_CHARS)?;
        let images = self.images.as_deref().unwrap_or_default();
        limits::count(&format!("{at}/images"), images.len(), 0, limits::IMAGES)?;
        for (n, image) in images.iter().enumerate() {
            filled(&format!("{at}/images/{n}/alt"), &image.alt, SHORT_CHARS)?;
            at_most(
                &format!("{at}/images/{n}/caption"),
                image.caption.as_deref().unwrap_or_default(),
                SHORT_CHARS,
            )?;
        }
        self.options
            .iter()
            .try_for_each(|options| check_options(&format!("{at}/options"), options, mode))
    }

    /// Gives whether there was any.
    pub(crate) fn mask_secrets(&mut self) -> bool {
        let options = self.options.iter_mut().flatten().flat_map(|option| {
            [&mut option.label].into_iter().chain(&mut option.description).chain(&mut option.impact)
        });
        let images = self
            .images
            .iter_mut()
            .flatten()
            .flat_map(|it| [&mut it.alt].into_iter().chain(&mut it.caption));
        let mut found = false;
        for text in self.question.iter_mut().chain(&mut self.ambiguity).chain(options).chain(images)
        {
            if let std::borrow::Cow::Owned(masked) = secrets::mask(text) {
                (*text, found) = (masked, true);
            }
        }
        found
    }

    pub(crate) fn choices(&self) -> Option<Vec<Choice>> {
        let text = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
        let choice = |option: &DraftOption| Choice {
            value: option.value.clone(),
            label: option.label.clone(),
            description: text(&option.description),
            impact: text(&option.impact),
            recommended: option.recommended.unwrap_or(false),
            provenance: None,
        };
        Some(self.options.as_ref()?.iter().map(choice).collect())
    }
}

/// Masking would change a key, so one that holds a secret is refused.
fn no_secret(pointer: &str, key: &str) -> Result<()> {
    if !secrets::keys_in(key.as_bytes()).is_empty() {
        return Err(refuse(pointer, "it looks like a secret"));
    }
    Ok(())
}

fn check_options(at: &str, options: &[DraftOption], mode: Mode) -> Result<()> {
    if mode == Mode::Text {
        return match options {
            [] => Ok(()),
            _ => Err(refuse(at, "a question of mode `text` has no options")),
        };
    }
    limits::count(at, options.len(), 1, limits::OPTIONS)?;
    for (n, option) in options.iter().enumerate() {
        let field = |name: &str| format!("{at}/{n}/{name}");
        filled(&field("value"), &option.value, KEY_CHARS)?;
        no_secret(&field("value"), &option.value)?;
        filled(&field("label"), &option.label, SHORT_CHARS)?;
        for (name, text) in [("description", &option.description), ("impact", &option.impact)] {
            at_most(&field(name), text.as_deref().unwrap_or_default(), LONG_CHARS)?;
        }
        if option.value == OTHER {
            return Err(refuse(
                &field("value"),
                "`other` is always offered, so no option may have it",
            ));
        }
        if options[..n].iter().any(|earlier| earlier.value == option.value) {
            return Err(refuse(&field("value"), "an earlier option has it too"));
        }
        if mode == Mode::Single
            && options[..=n].iter().filter(|it| it.recommended == Some(true)).count() > 1
        {
            return Err(refuse(
                &field("recommended"),
                "a single choice has one recommended option at most",
            ));
        }
    }
    Ok(())
}
