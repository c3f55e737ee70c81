//! One line for an agent whose work has gone well past its last checkpoint.

use std::time::Duration;

use pappra_base::{Context, Digest, Timestamp, text};
use pappra_continuity::ResumePacket;
use pappra_hosts::events::{Mark, Progress};
use pappra_workspace::Workspace;

use crate::tasks;

const MINUTE: Duration = Duration::from_secs(60);
/// Looking scans the tree, so a quick exchange of prompts shares one look.
const LOOK_AFTER_PROMPTS: u32 = 3;
const LOOK_AFTER: Duration = MINUTE.saturating_mul(2);
/// Well past is this many files, or any file after this long.
const MANY_FILES: usize = 5;
const LONG_AGO: Duration = MINUTE.saturating_mul(15);
/// A reminder that was ignored comes again only after both.
const REPEAT_AFTER_PROMPTS: u32 = 10;
const REPEAT_AFTER: Duration = MINUTE.saturating_mul(30);

pub(super) fn due(
    context: &Context,
    workspace: &Workspace,
    progress: &mut Progress,
) -> Option<String> {
    let now = Mark { at: Timestamp::now(), prompt: progress.prompts };
    let prompts_since = |mark: Mark| now.prompt.saturating_sub(mark.prompt);
    if progress
        .looked
        .is_some_and(|it| prompts_since(it) < LOOK_AFTER_PROMPTS && it.at.age() < LOOK_AFTER)
    {
        return None;
    }
    progress.looked = Some(now);
    let packet =
        tasks::status_of(context, workspace).ok()?.packet.filter(|it| it.dormant.is_none())?;
    let saved = packet.checkpoint.created_at;
    let counts = packet.code_drift.repositories.iter().filter_map(|it| it.counts.as_ref());
    let changed: usize = counts.map(|counts| counts.total).sum();
    let is_well_past = changed >= MANY_FILES || (changed > 0 && saved.age() >= LONG_AGO);
    let was_reminded = progress.reminded.is_some_and(|it| {
        it.at > saved && (prompts_since(it) < REPEAT_AFTER_PROMPTS || it.at.age() < REPEAT_AFTER)
    });
    // Changes that the brief listed are not this session's work.
    if !is_well_past || was_reminded || progress.told_of == Some(code_state(&packet)) {
        return None;
    }
    progress.reminded = Some(now);
    Some(format!(
        "Pappra: {} changed since the last checkpoint of {} ({}); save one when you reach a good point.",
        text::count(changed, "file"),
        packet.task_id,
        saved.ago()
    ))
}

pub(super) fn code_state(packet: &ResumePacket) -> Digest {
    let states = packet
        .code_drift
        .repositories
        .iter()
        .map(|it| (&it.current_head, &it.current_patch_digest));
    Digest::of(serde_json::to_vec(&states.collect::<Vec<_>>()).unwrap_or_default())
}
