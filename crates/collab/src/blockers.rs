//! Delegated work that is under way, as reasons not to carry on with a task unasked.

use std::path::Path;

use pappra_base::json::{self, Record};
use pappra_base::{Blocker, Code, files, limits, text};

use crate::state::TaskState;
use crate::{Access, Claim, claims};

const SHOWN_ATTEMPTS: usize = 4;

/// One for each attempt that holds claims below `root`, except the caller's own.
pub fn claim_blockers(domain: &Path, root: &Path, is_own: impl Fn(&Claim) -> bool) -> Vec<Blocker> {
    let mut held = match claims(domain) {
        Ok(held) => held,
        Err(problem) => {
            let message = format!("the claims of delegated work cannot be read: {problem}");
            let blocker = Blocker::new(Code::CollaborationRecordUnavailable, message);
            return vec![Blocker { hint: problem.next_action, ..blocker }];
        }
    };
    held.retain(|claim| claim.overlaps(root) && !is_own(claim));
    let attempts = held.chunk_by(|a, b| a.prepared_file == b.prepared_file);
    attempts.take(SHOWN_ATTEMPTS).map(|claims| attempt_blocker(claims, root)).collect()
}

fn attempt_blocker(claims: &[Claim], root: &Path) -> Blocker {
    let describe = |claim: &Claim| {
        let verb = if claim.access == Access::Write { "write" } else { "read" };
        match claim.path.strip_prefix(root) {
            Ok(path) if !path.as_os_str().is_empty() => format!("{verb} {}", path.display()),
            _ => format!("{verb} the workspace"),
        }
    };
    let first = &claims[0];
    let what = claims.iter().map(describe).collect::<Vec<_>>().join(", ");
    let message = format!(
        "a {} worker, delegated to {}, has a claim to {}",
        first.harness,
        first.since.ago(),
        text::clip(&what, 300)
    );
    Blocker::new(Code::ActiveClaim, message).hint(first.release_advice())
}

/// What is unfinished according to the `task.json` that a checkpoint names.
pub fn record_blockers(root: &Path, record: &str) -> Vec<Blocker> {
    let path = root.join(record);
    if let Some(blockers) = unfinished_work(&path) {
        return blockers;
    }
    let bytes = files::read(&path, limits::JSON_BYTES).ok().flatten();
    let code = match bytes.and_then(|bytes| json::parse(&bytes, record).ok()) {
        None => Code::CollaborationRecordUnavailable,
        // beta.10's record, of which we know only the name.
        Some(value) if value["schema"] == TaskState::SCHEMA => Code::UnresolvedUncertainty,
        Some(_) => Code::CollaborationAuthorityInvalid,
    };
    let message =
        format!("the collaboration record {record} does not show that delegated work has ended");
    vec![Blocker::new(code, message)]
}

/// `None` unless the record is one of ours.
fn unfinished_work(record: &Path) -> Option<Vec<Blocker>> {
    let attempts = TaskState::read(record).ok()??.attempts;
    let held = claims(record.ancestors().nth(3)?).ok()?;
    let is_of_task =
        |claim: &&Claim| attempts.iter().any(|it| it.prepared.claim_ids.contains(&claim.id));
    let unfinished = [
        (
            Code::ActiveAttempt,
            attempts.iter().filter(|it| it.stage.is_open()).count(),
            "open attempt",
        ),
        (Code::ActiveClaim, held.iter().filter(is_of_task).count(), "claim"),
    ];
    let blocker = |(code, count, noun)| {
        Blocker::new(code, format!("the task's delegated work has {}", text::count(count, noun)))
    };
    Some(unfinished.into_iter().filter(|(_, count, _)| *count > 0).map(blocker).collect())
}
