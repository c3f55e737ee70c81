//! One finding of `doctor`. Each capability contributes its own.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{Advice, Code, Digest, Error, Severity, Timestamp};

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub id: String,
    pub code: Code,
    pub status: CheckStatus,
    pub severity: Severity,
    pub title: String,
    pub summary: String,
    pub source: String,
    pub observed_at: Timestamp,

    pub evidence: Vec<Evidence>,
    pub next_actions: Vec<Advice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CheckStatus {
    Ok,
    Warning,
    Error,
    Unknown,
    Partial,
    Unsupported,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    pub kind: EvidenceKind,
    #[serde(rename = "ref")]
    pub reference: String,
    pub digest: Option<Digest>,
    pub observed_at: Timestamp,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EvidenceKind {
    File,
    NativeEvent,
}

impl Evidence {
    pub fn file(path: &std::path::Path, digest: Option<Digest>) -> Self {
        let reference = path.display().to_string();
        Self { kind: EvidenceKind::File, reference, digest, observed_at: Timestamp::now() }
    }
}

impl Check {
    pub fn ok(id: &str, title: &str, summary: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            code: Code::Ok,
            status: CheckStatus::Ok,
            severity: Severity::Info,
            title: title.into(),
            summary: summary.into(),
            source: id.into(),
            observed_at: Timestamp::now(),

            evidence: Vec::new(),
            next_actions: Vec::new(),
        }
    }

    /// Something to mend that stops nothing. The problem's hint is the way to mend it.
    pub fn warning(id: &str, title: &str, problem: Error) -> Self {
        Self {
            status: CheckStatus::Warning,
            severity: Severity::Warning,
            ..Self::error(id, title, problem)
        }
    }

    pub fn error(id: &str, title: &str, problem: Error) -> Self {
        Self {
            code: problem.code,
            status: CheckStatus::Error,
            severity: Severity::Error,
            next_actions: problem.next_action.into_iter().collect(),
            ..Self::ok(id, title, problem.message)
        }
    }

    /// Bases the finding on a file.
    pub fn of(mut self, path: &std::path::Path) -> Self {
        self.source = path.display().to_string();
        self.evidence.push(Evidence::file(path, None));
        self
    }
}
