//! `doctor`'s findings on delegated work.

use std::path::Path;

use pappra_base::{Check, Code, Context, Error, Result};

/// One warning for each attempt whose command has ended, and that still has claims in this workspace.
pub(crate) fn checks(context: &Context, workspace_root: &Path) -> Result<Vec<Check>> {
    let Ok(domain) = super::default_domain(context) else { return Ok(Vec::new()) };
    let mut claims = pappra_collab::claims(&domain)?;
    claims.retain(|claim| claim.overlaps(workspace_root) && claim.is_abandoned());
    claims.dedup_by(|a, b| a.prepared_file == b.prepared_file);
    let warnings = claims.iter().map(|claim| {
        let message = format!(
            "the command that delegated to {} {} has ended, but still has a claim on {}; its work may be half done",
            claim.harness,
            claim.since.ago(),
            claim.path.display()
        );
        let problem = Error::conflict(Code::DelegationAbandoned, message).hint(claim.release_advice());
        Check::warning("collab.claims", "Delegated work", problem).of(&claim.prepared_file)
    });
    Ok(warnings.collect())
}
