//! A task's notes in words, and which of them survive a cut.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use pappra_base::text::clip;
use pappra_continuity::{NoteKind, NoteView, StaleCitation};
use pappra_tree::ChangeKind;

use super::Section;

/// The first decisions set the course for the rest.
const FOUNDING_NOTES: usize = 3;
const NEWEST_NOTES: usize = 2;
const ESSENTIAL_STEPS: usize = 3;

/// The order in which notes survive a cut.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    Pinned,
    /// With its place among them.
    Essential(usize),
    Newest,
    /// A longer note usually gives a reason, and a short one a triviality.
    Other(Reverse<usize>),
    Done,
}

/// The next actions first, in their order. Then a section for each other kind, the newest first.
pub fn sections(notes: &[NoteView], omitted: &BTreeMap<NoteKind, usize>) -> Vec<Section> {
    let kinds = [
        (NoteKind::NextAction, "Next actions"),
        (NoteKind::Attempted, "Tried and failed"),
        (NoteKind::Decision, "Decisions"),
        (NoteKind::Constraint, "Constraints"),
        (NoteKind::Acceptance, "Acceptance"),
        (NoteKind::Limitation, "Limitations"),
    ];
    let section = |(kind, title)| {
        let of_kind: Vec<_> =
            notes.iter().filter(|note| note.kind == kind && !note.suggested).collect();
        Section {
            omitted: omitted.get(&kind).copied().unwrap_or(0),
            ..section_of(kind, title, &of_kind)
        }
    };
    let suggested = notes.iter().rev().filter(|note| note.suggested && !note.done).map(line);
    kinds
        .into_iter()
        .map(section)
        .chain([Section::new("Next actions that a subagent suggests", suggested)])
        .collect()
}

/// `notes` are oldest first.
fn section_of(kind: NoteKind, title: &str, notes: &[&NoteView]) -> Section {
    let essential_count = match kind {
        NoteKind::Constraint => usize::MAX,
        NoteKind::Decision => FOUNDING_NOTES,
        NoteKind::NextAction => ESSENTIAL_STEPS,
        _ => 0,
    };
    let mut open_count = 0;
    let mut items = Vec::new();
    for (at, note) in notes.iter().enumerate() {
        let worth = if note.pinned {
            Worth::Pinned
        } else if note.done {
            Worth::Done
        } else if open_count < essential_count || kind == NoteKind::NextAction {
            Worth::Essential(open_count)
        } else if at + NEWEST_NOTES >= notes.len() {
            Worth::Newest
        } else {
            Worth::Other(Reverse(note.text.len()))
        };
        open_count += usize::from(!note.done);
        items.push((worth, line(note)));
    }
    if kind != NoteKind::NextAction {
        items.reverse();
    }
    let title = match (notes.len() - open_count, kind) {
        (0, _) => title.into(),
        (met, NoteKind::Acceptance) => format!("{title} ({met} of {} met)", notes.len()),
        (done, _) => format!("{title} ({done} of {} done)", notes.len()),
    };
    let pinned = notes.iter().filter(|note| note.pinned).count();
    Section { essential: essential_count.saturating_add(pinned), ..Section::ranked(title, items) }
}

pub fn stale(notes: &[NoteView]) -> Section {
    let lines = notes.iter().rev().filter(|note| note.stale).map(|note| {
        let causes: Vec<_> = note.stale_because.iter().map(cause).collect();
        format!("[{}] {}: \"{}\"", note.id, causes.join(", "), clip(&note.text, 60))
    });
    Section::new("Stale notes, to confirm or retract by id", lines)
}

pub fn line(note: &NoteView) -> String {
    let done = if note.kind == NoteKind::Acceptance { " (met)" } else { " (done)" };
    let marks = [(note.done, done), (note.pinned, " (pinned)"), (note.stale, " (stale)")];
    let marks: String =
        marks.into_iter().filter(|(applies, _)| *applies).map(|(_, mark)| mark).collect();
    format!("[{}]{marks} {}", note.id, note.text)
}

fn cause(StaleCitation { path, symbol, change, renamed_to }: &StaleCitation) -> String {
    let subject = symbol.as_ref().map_or(path.clone(), |symbol| format!("{symbol} in {path}"));
    match (change, renamed_to) {
        (_, Some(new)) => format!("{subject} was renamed to {new}"),
        (ChangeKind::Deleted, _) => format!("{subject} is gone"),
        _ => format!("{subject} changed"),
    }
}
