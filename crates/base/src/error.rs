//! A failure is a fact plus a next step. Every front end renders the same value.

use std::io::{self, ErrorKind};
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Advice, Code, Diagnostic, text};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error, Serialize, JsonSchema)]
#[error("{message}")]
#[serde(rename_all = "camelCase")]
pub struct Error {
    pub status: Status,
    pub code: Code,
    pub message: String,
    pub next_action: Option<Advice>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "FailureStatus")]
pub enum Status {
    Invalid,
    NeedsInput,
    Conflict,
    #[serde(rename = "not-found")]
    NotFound,
    Unsupported,
    Failed,
    Timeout,
    Unavailable,
    Cancelled,
}

impl Status {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::NeedsInput
            | Self::Conflict
            | Self::NotFound
            | Self::Unsupported
            | Self::Failed
            | Self::Timeout => 1,
            Self::Invalid => 2,
            Self::Unavailable => 3,
            Self::Cancelled => 130,
        }
    }
}

impl Error {
    /// A message may quote anyone's text, so its control characters are spelled out.
    pub fn new(status: Status, code: Code, message: impl Into<String>) -> Self {
        Self {
            status,
            code,
            message: text::escape_controls(message.into()),
            next_action: None,
            diagnostics: Vec::new(),
        }
    }

    pub fn invalid(code: Code, message: impl Into<String>) -> Self {
        Self::new(Status::Invalid, code, message)
    }

    pub fn needs_input(code: Code, message: impl Into<String>) -> Self {
        Self::new(Status::NeedsInput, code, message)
    }

    pub fn conflict(code: Code, message: impl Into<String>) -> Self {
        Self::new(Status::Conflict, code, message)
    }

    pub fn not_found(code: Code, message: impl Into<String>) -> Self {
        Self::new(Status::NotFound, code, message)
    }

    pub fn failed(code: Code, message: impl Into<String>) -> Self {
        Self::new(Status::Failed, code, message)
    }

    pub fn unavailable(code: Code, message: impl Into<String>) -> Self {
        Self::new(Status::Unavailable, code, message)
    }

    pub fn hint(mut self, next_action: impl Into<Advice>) -> Self {
        self.next_action = Some(next_action.into());
        self
    }

    pub fn with(mut self, diagnostic: Diagnostic) -> Self {
        self.diagnostics.push(diagnostic);
        self
    }

    /// Whether the file system refused the access, as a sandbox does.
    pub fn is_denied(&self) -> bool {
        self.code == Code::PermissionDenied
    }
}

/// Names the action and the path that an I/O error belongs to.
pub trait IoContext<T> {
    /// `action` completes "cannot …", as in `.at("read", path)`.
    fn at(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn at(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| {
            let (code, hint) = match cause.kind() {
                ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
                    (Code::PermissionDenied, "check the permissions of that path, then try again")
                }
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                    (Code::DiskFull, "free some disk space, then try again")
                }
                ErrorKind::NotFound => (Code::FileMissing, "check the path, then try again"),
                _ => (Code::IoFailed, "check that path, then try again"),
            };
            Error::unavailable(code, format!("cannot {action} {}: {cause}", path.display()))
                .hint(hint)
        })
    }
}
