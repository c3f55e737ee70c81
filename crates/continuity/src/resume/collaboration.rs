//! The collaboration record that a checkpoint may name.

use pappra_base::{files, json};
use pappra_workspace::SessionState;

use super::{CollaborationAuthority, CollaborationObservation};
use crate::Continuity;

impl Continuity<'_> {
    /// Tells only whether the record exists and is a task's. What it says of attempts and claims stays unknown.
    pub(super) fn observe_collaboration(&self, path: Option<String>) -> CollaborationObservation {
        let bytes = path.as_ref().map(|path| {
            files::read(&self.workspace.root.join(path), pappra_base::limits::JSON_BYTES)
        });
        let record =
            bytes.as_ref().and_then(|bytes| json::parse(bytes.as_ref().ok()?.as_ref()?, "").ok());
        let valid =
            record.as_ref().is_some_and(|record| record["schema"] == "harness-collab/state/1");
        let (status, blocker) = match (&bytes, &record) {
            (None, _) => ("not-referenced", None),
            (Some(Ok(None)), _) => ("missing", Some("collaboration_record_unavailable")),
            (_, None) => ("unreadable", Some("collaboration_record_unavailable")),
            _ if valid => ("read", Some("unresolved_uncertainty")),
            _ => ("unsupported", Some("collaboration_authority_invalid")),
        };
        CollaborationObservation {
            path,
            status,
            digest: bytes.and_then(|bytes| bytes.ok()?).map(pappra_base::Digest::of),
            authority: CollaborationAuthority {
                valid,
                blocker_codes: blocker.into_iter().collect(),
                ..Default::default()
            },
            scope: "persisted-history",
            live_status: SessionState::Unknown,
        }
    }
}
