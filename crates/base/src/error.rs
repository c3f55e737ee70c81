//! A failure is a fact plus a next step. Every front end renders the same value.

use std::io::{self, ErrorKind};
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Diagnostic, text};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error, Serialize, JsonSchema)]
#[error("{message}")]
#[serde(rename_all = "camelCase")]
pub struct Error {
    pub status: Status,
    /// A stable snake_case name for programs.
    pub code: &'static str,
    pub message: String,
    pub next_action: Option<String>,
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
    pub fn new(status: Status, code: &'static str, message: impl Into<String>) -> Self {
        Self {
            status,
            code,
            message: text::escape_controls(message.into()),
            next_action: None,
            diagnostics: Vec::new(),
        }
    }

    pub fn invalid(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Status::Invalid, code, message)
    }

    pub fn needs_input(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Status::NeedsInput, code, message)
    }

    pub fn conflict(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Status::Conflict, code, message)
    }

    pub fn not_found(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Status::NotFound, code, message)
    }

    pub fn failed(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Status::Failed, code, message)
    }

    pub fn unavailable(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Status::Unavailable, code, message)
    }

    /// The next step. Write a command as `` `pappra …` ``: `app` rewrites it to one that runs here.
    pub fn hint(mut self, next_action: impl Into<String>) -> Self {
        self.next_action = Some(text::escape_controls(next_action.into()));
        self
    }

    pub fn with(mut self, diagnostic: Diagnostic) -> Self {
        self.diagnostics.push(diagnostic);
        self
    }

    /// Whether the file system refused the access, as a sandbox does.
    pub fn is_denied(&self) -> bool {
        self.code == "permission_denied"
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
                    ("permission_denied", "check the permissions of that path, then try again")
                }
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                    ("disk_full", "free some disk space, then try again")
                }
                ErrorKind::NotFound => ("file_missing", "check the path, then try again"),
                _ => ("io_failed", "check that path, then try again"),
            };
            Error::unavailable(code, format!("cannot {action} {}: {cause}", path.display()))
                .hint(hint)
        })
    }
}
