//! The model and effort of new chats, shared by every device.

use pappra_base::{Code, Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::transaction::{Tx, TxResult, to_json};
use crate::{Postbox, limits};

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "PostboxSettings")]
pub struct Settings {
    /// A save must quote the one that it changes.
    pub revision: u32,
    pub chat: ChatSettings,
}

/// Null leaves the choice to the host.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChatSettings {
    /// As `provider/model-id`.
    pub model: Option<String>,
    pub effort: Option<Effort>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ChatEffort")]
pub enum Effort {
    Off,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Postbox {
    pub fn settings(&self) -> Result<Settings> {
        self.read(stored)
    }

    pub fn save_settings(&self, settings: Settings) -> Result<Settings> {
        settings.chat.check()?;
        self.write(|tx| {
            let revision = stored(tx)?.revision;
            if revision != settings.revision {
                return Err(Error::conflict(
                    Code::StaleRevision,
                    "the settings were changed elsewhere",
                )
                .hint("read them again, then save")
                .into());
            }
            let saved = Settings { revision: revision + 1, ..settings };
            tx.execute("INSERT OR REPLACE INTO settings VALUES ('chat', ?)", [to_json(&saved)?])?;
            tx.next_seq()?;
            Ok(saved)
        })
    }
}

impl ChatSettings {
    /// The model becomes a host's argument, so it must not look like a flag.
    pub fn check(&self) -> Result<()> {
        let Some(model) = &self.model else { return Ok(()) };
        limits::at_most("/chat/model", model, limits::KEY_CHARS)?;
        let is_word = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric() || "@~".contains(c))
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "@~._-:/[]+".contains(c))
        };
        match model.split_once('/') {
            Some((provider, id)) if is_word(provider) && is_word(id) => Ok(()),
            _ => Err(limits::refuse("/chat/model", "write it as `provider/model-id`")),
        }
    }
}

fn stored(tx: &Tx) -> TxResult<Settings> {
    Ok(tx.record("SELECT body FROM settings WHERE name = 'chat'", [])?.unwrap_or_default())
}
