//! A reason not to carry on with a task unasked. Any capability may give one.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{Advice, Code};

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "BlockingReason")]
pub struct Blocker {
    pub code: Code,
    pub message: String,
    pub hint: Option<Advice>,
    /// It says only that something is not known. That stops a script, but is no reason to warn an agent.
    #[serde(skip)]
    pub is_only_doubt: bool,
}

impl Blocker {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None, is_only_doubt: false }
    }

    pub fn only_doubt(self) -> Self {
        Self { is_only_doubt: true, ..self }
    }

    pub fn hint(self, hint: impl Into<Advice>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}
