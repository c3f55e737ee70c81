//! Delegated work that is under way, as reasons not to carry on regardless. The brief shows them too.

use pappra_base::{Context, text};
use pappra_collab::{Access, Claim};
use pappra_continuity::{BlockingReason, ResumePacket};
use pappra_hosts::headless::RUN_VARIABLE;

use super::controller::run_id;

const SHOWN_ATTEMPTS: usize = 4;

pub(crate) fn add_blocking_reasons(context: &Context, packet: &mut ResumePacket) {
    in_referenced_record(packet);
    match super::default_domain(context).map(|domain| pappra_collab::claims(&domain)) {
        Ok(Ok(mut claims)) => {
            let is_own = |claim: &Claim| {
                context.env.get(RUN_VARIABLE) == Some(&run_id(&claim.prepared_file))
            };
            claims.retain(|claim| claim.overlaps(&packet.workspace_root) && !is_own(claim));
            let attempts =
                claims.chunk_by(|a, b| a.prepared_file == b.prepared_file).take(SHOWN_ATTEMPTS);
            let reasons: Vec<_> = attempts.map(|claims| held(claims, packet)).collect();
            packet.blocking_reasons.extend(reasons);
        }
        Ok(Err(problem)) => packet.blocking_reasons.push(BlockingReason {
            code: "collaboration_record_unavailable",
            message: format!("the claims of delegated work cannot be read: {problem}"),
            hint: problem.next_action,
        }),
        Err(_) => {}
    }
    packet.execution_allowed = packet.blocking_reasons.is_empty();
}

/// `claims` are those of one attempt.
fn held(claims: &[Claim], packet: &ResumePacket) -> BlockingReason {
    let describe = |claim: &Claim| {
        let verb = if claim.access == Access::Write { "write" } else { "read" };
        let below = claim
            .path
            .strip_prefix(&packet.workspace_root)
            .ok()
            .filter(|it| !it.as_os_str().is_empty());
        format!("{verb} {}", below.map_or("the workspace".into(), |it| it.to_string_lossy()))
    };
    let (first, what) = (&claims[0], claims.iter().map(describe).collect::<Vec<_>>().join(", "));
    let message = format!(
        "a {} worker, delegated to {}, has a claim to {}",
        first.harness,
        first.since.ago(),
        text::clip(&what, 300)
    );
    BlockingReason { code: "active_claim", message, hint: Some(first.release_advice()) }
}

/// A record of ours tells more than that it cannot be judged.
fn in_referenced_record(packet: &mut ResumePacket) {
    let observation = &mut packet.collaboration_observation;
    let record = observation.path.as_ref().map(|path| packet.workspace_root.join(path));
    let Some(open) = record.and_then(|record| pappra_collab::open_work(&record)) else { return };
    let authority = &mut observation.authority;
    packet.blocking_reasons.retain(|reason| !authority.blocker_codes.contains(&reason.code));
    authority.blocker_codes.clear();
    (authority.state_revision, authority.active_attempts) =
        (Some(open.state_revision), Some(open.attempts));
    authority.unreleased_claims = Some(open.claims);
    for (code, count, noun) in
        [("active_attempt", open.attempts, "open attempt"), ("active_claim", open.claims, "claim")]
    {
        if count > 0 {
            authority.blocker_codes.push(code);
            let message =
                format!("the task's delegated work has {}", text::count(count as usize, noun));
            packet.blocking_reasons.push(BlockingReason { code, message, hint: None });
        }
    }
}
