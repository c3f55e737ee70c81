//! A reason not to carry on with a task unasked. Any capability may give one.

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "BlockingReason")]
pub struct Blocker {
    pub code: &'static str,
    pub message: String,
    pub hint: Option<String>,
}

impl Blocker {
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}
