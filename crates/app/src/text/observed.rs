//! What hooks saw of a session, and the work so far, in words.

use pappra_base::Context;
use pappra_base::text::count;
use pappra_continuity::{
    CommandOutcome, ObservedCommand, ObservedSession, SessionEnding, WorkFile, WorkSoFar,
};
use pappra_tree::{ChangeKind, Commit};
use pappra_workspace::activity::StepStatus;

use super::Section;

/// On one line, unless the answer is asked for in full.
const NAMED_FILES: usize = 15;

/// The order in which a record's lines survive a cut.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    WhatAndHowItEnded,
    Work,
    LatestFailureOutput,
    Recent,
    Earlier,
}

/// A section for each session, the latest first.
pub fn sessions(context: &Context, observed: &[ObservedSession]) -> Vec<Section> {
    let section = |(at, session): (usize, &ObservedSession)| {
        let lines = lines(session);
        let least_essential =
            if at == 0 { Worth::LatestFailureOutput } else { Worth::WhatAndHowItEnded };
        let essential = lines.iter().filter(|(worth, _)| *worth <= least_essential).count();
        let whose = match context.caller.session.as_ref() == Some(&session.session) {
            true => "this session".into(),
            false => {
                format!("{}, {}", context.hosts.title(session.host), session.last_seen_at.ago())
            }
        };
        let title = format!("Observed in {whose}; no checkpoint covers it");
        Section { essential, is_wide: at == 0, ..Section::ranked(title, lines) }
    };
    observed.iter().enumerate().map(section).collect()
}

fn lines(session: &ObservedSession) -> Vec<(Worth, String)> {
    let mut lines = Vec::new();
    if let Some(request) = &session.covered_request {
        lines.push((Worth::Recent, format!("Last request before the checkpoint: \"{request}\"")));
    }
    for (at, request) in session.requests.iter().enumerate() {
        let (worth, label) = match at {
            0 => (Worth::WhatAndHowItEnded, "Request"),
            _ if at + 1 == session.requests.len() => (Worth::Work, "Then"),
            _ => (Worth::Recent, "Then"),
        };
        lines.push((worth, format!("{label}: \"{request}\"")));
    }
    let open_steps =
        session.plan.iter().filter(|step| step.status != StepStatus::Completed).count();
    if open_steps > 0 {
        let steps = session.plan.len();
        lines.push((Worth::Recent, format!("Its plan, {} of {steps} done:", steps - open_steps)));
        lines.extend(session.plan.iter().map(|step| match step.status {
            StepStatus::Completed => (Worth::Earlier, format!("[done] {}", step.text)),
            StepStatus::InProgress => (Worth::Recent, format!("[begun] {}", step.text)),
            _ => (Worth::Recent, format!("[to do] {}", step.text)),
        }));
    }
    if !session.edited_files.is_empty() {
        let files = &session.edited_files;
        lines.push((
            Worth::Work,
            format!("Edited: {}", list(files.iter().cloned(), files.len(), NAMED_FILES)),
        ));
    }
    let latest_failure = session.commands.iter().rposition(|it| it.run.outcome.is_failure());
    for (at, command) in session.commands.iter().enumerate() {
        let (worth, output_worth) = match Some(at) == latest_failure {
            true => (Worth::Work, Worth::LatestFailureOutput),
            false => (Worth::Recent, Worth::Earlier),
        };
        lines.push((worth, command_line(command)));
        lines.extend(command.run.output.iter().map(|line| (output_worth, format!("> {line}"))));
    }
    lines.extend(
        session.reply.iter().map(|reply| (Worth::Recent, format!("Last reply: \"{reply}\""))),
    );
    lines.push((Worth::WhatAndHowItEnded, ending_line(&session.ending)));
    lines
}

fn command_line(ObservedCommand { run, files_written_since }: &ObservedCommand) -> String {
    let outcome = match (run.outcome, run.exit_code) {
        (CommandOutcome::Passed, _) => "Passed".into(),
        (CommandOutcome::Failed, Some(code)) => format!("Failed with exit code {code}"),
        (CommandOutcome::Failed, None) => "Failed".into(),
        (CommandOutcome::PrintedFailure, _) => "Failed, by its output".into(),
        (CommandOutcome::Unknown, _) => "Ran, exit code not seen".into(),
    };
    let since = match files_written_since {
        Some(0) => " (code unchanged since)".into(),
        Some(files) => format!(" ({} changed since)", count(*files, "file")),
        None => String::new(),
    };
    format!("{outcome}{since}: {}", run.command)
}

fn ending_line(ending: &SessionEnding) -> String {
    match ending {
        SessionEnding::Finished => "It finished its last turn".into(),
        SessionEnding::Interrupted => "Ended mid-turn: interrupted by the user".into(),
        SessionEnding::Compacted => "Last seen mid-turn, when its context was compacted".into(),
        SessionEnding::Failed { message } => format!("Ended mid-turn on an error: \"{message}\""),
        SessionEnding::CutOff => "Ended mid-turn: it was closed or killed".into(),
        SessionEnding::Working => "It is mid-turn and still running".into(),
        SessionEnding::Unknown => "Last seen mid-turn; it may still be running".into(),
    }
}

/// `told` are commits that the page lists elsewhere.
pub fn work_so_far(title: &str, work: &WorkSoFar, told: &[&Commit], full: bool) -> Section {
    let named = if full { usize::MAX } else { NAMED_FILES };
    let files = |label: &str, files: &[WorkFile], total: usize| {
        (total > 0).then(|| format!("{label}: {}", list(files.iter().map(file_name), total, named)))
    };
    let mut items = Vec::from_iter(files("Uncommitted", &work.uncommitted, work.uncommitted_count));
    items.extend(files("Committed", &work.committed, work.committed_count));
    let essential = items.len();
    let untold = work.commits.iter().filter(|commit| told.iter().all(|it| it.id != commit.id));
    items.extend(untold.map(|commit| format!("{} {}", commit.id.short(), commit.subject)));
    Section {
        essential,
        is_wide: true,
        omitted: work.commit_count - work.commits.len(),
        ..Section::new(title, items)
    }
}

fn file_name(file: &WorkFile) -> String {
    match file.change {
        ChangeKind::Added => format!("{} (new)", file.path),
        ChangeKind::Deleted => format!("{} (deleted)", file.path),
        _ => file.path.clone(),
    }
}

/// The first `named` of `total` names.
pub(super) fn list(names: impl Iterator<Item = String>, total: usize, named: usize) -> String {
    let mut names: Vec<_> = names.take(named).collect();
    if total > names.len() {
        names.push(format!("and {} more", total - names.len()));
    }
    names.join(", ")
}
