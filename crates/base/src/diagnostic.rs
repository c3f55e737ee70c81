//! A remark that travels with a result without failing it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Advice, Code, Error, text};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Diagnostic {
    pub code: Code,
    pub severity: Severity,
    pub message: String,
    /// A path or a label.
    pub source: String,
    /// A JSON Pointer into the source.
    pub pointer: Option<String>,
    pub hint: Option<Advice>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

impl Diagnostic {
    pub fn error(code: Code, source: impl ToString, message: impl Into<String>) -> Self {
        Self {
            code,
            severity: Severity::Error,
            message: text::escape_controls(message.into()),
            source: source.to_string(),
            pointer: None,
            hint: None,
        }
    }

    pub fn warning(code: Code, source: impl ToString, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, source, message) }
    }

    pub fn info(code: Code, source: impl ToString, message: impl Into<String>) -> Self {
        Self { severity: Severity::Info, ..Self::error(code, source, message) }
    }

    pub fn hint(mut self, hint: impl Into<Advice>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub fn pointer(mut self, pointer: impl Into<String>) -> Self {
        self.pointer = Some(pointer.into());
        self
    }
}

impl Error {
    /// For a failure that costs only a part of the result.
    pub fn into_warning(self, source: impl ToString) -> Diagnostic {
        Diagnostic {
            hint: self.next_action,
            ..Diagnostic::warning(self.code, source, self.message)
        }
    }
}
