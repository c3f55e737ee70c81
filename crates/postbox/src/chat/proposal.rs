//! An option that a chat suggests. It is marked as such, and selects nothing.

use pappra_base::{Code, Context, Digest, Error, Result, secrets};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::StoredChat;
use crate::client::Remote;
use crate::limits::{LONG_CHARS, OPTIONS, SHORT_CHARS, at_most, filled};
use crate::{Actor, Choice, Event, Mode, Postbox, Profile, Provenance, Question, Status, rows};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Proposal {
    label: String,
    description: Option<String>,
    /// What choosing it would bring about
    impact: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Proposed {
    question_id: String,
    owner_revision: u32,
    proposal: Proposal,
}

impl StoredChat {
    pub fn propose(&self, context: &Context, proposal: Proposal) -> Result<Choice> {
        let profile = Profile::resolve(context, Default::default())?;
        let proposed = Proposed {
            question_id: self.question_id.to_string(),
            owner_revision: self.owner_revision,
            proposal,
        };
        match self.is_relayed.then(|| Remote::of(&profile)).transpose()?.flatten() {
            Some(remote) => remote.post(context, "chat/propose", &proposed, Default::default()),
            None => Postbox::new(profile).within(context).propose("", proposed),
        }
    }
}

impl Postbox {
    /// The revision stays, so an answer that is being written does not go stale.
    pub fn propose(
        &self,
        realm: &str,
        Proposed { question_id, owner_revision, proposal }: Proposed,
    ) -> Result<Choice> {
        let option = proposal.into_option()?;
        self.write(|tx| {
            let sql = "SELECT body FROM questions WHERE id = ?2 AND ?1 IN ('', realm)";
            let mut question: Question = tx
                .record(sql, (realm, &question_id))?
                .ok_or_else(|| rows::unknown(&question_id))?;
            if question.status != Status::Pending || question.owner_revision != owner_revision {
                return Err(Error::conflict(
                    Code::ChatClosed,
                    "the question was resolved or has another owner",
                )
                .into());
            } else if question.mode == Mode::Text {
                let message = "this question is answered in words, and takes no options";
                return Err(Error::conflict(Code::OptionLimitReached, message)
                    .hint("put your suggestion in your reply")
                    .into());
            } else if question.options.iter().any(|it| it.is_like(&option)) {
                return Err(Error::conflict(
                    Code::DuplicateOption,
                    "the question has that option already",
                )
                .into());
            } else if question.options.len() >= OPTIONS {
                return Err(Error::conflict(
                    Code::OptionLimitReached,
                    format!("a question has {OPTIONS} options at most"),
                )
                .into());
            }
            question.options.push(option.clone());
            tx.change(
                &mut question,
                Actor::Chat,
                Event::OptionProposed { option: option.clone() },
            )?;
            Ok(option)
        })
    }
}

impl Proposal {
    fn into_option(self) -> Result<Choice> {
        filled("/label", &self.label, SHORT_CHARS)?;
        let long = |pointer, text: Option<String>| -> Result<_> {
            text.iter().try_for_each(|text| at_most(pointer, text, LONG_CHARS))?;
            Ok(text.map(|text| secrets::mask(&text).into_owned()))
        };
        let label = secrets::mask(&self.label).into_owned();
        Ok(Choice {
            value: format!("chat-{:.8}", Digest::of(plain(&label)).hex()),
            label,
            description: long("/description", self.description)?,
            impact: long("/impact", self.impact)?,
            recommended: false,
            provenance: Some(Provenance::Chat),
        })
    }
}

fn plain(label: &str) -> String {
    pappra_base::text::one_line(label).to_lowercase()
}
