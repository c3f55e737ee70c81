//! A task's story in words, essentials first.

use pappra_base::Diagnostic;
use pappra_base::text::{clip, count};
use pappra_continuity::{
    Freshness, NoteKind, NoteView, StaleCitation, TaskReport, ValidationResult, ValidationState,
};
use pappra_postbox::Status;
use pappra_postbox::agent::TaskQuestion;
use pappra_tree::ChangeKind;

use super::{Page, Section, drift};
use crate::{Handoff, Pasteable};

/// What `resume` prints unless told otherwise.
pub const DEFAULT_CHARS: usize = 8000;

/// How many of a page's sections tell where things stand: next actions, stale notes, changed files, open questions.
pub const ESSENTIAL_SECTIONS: usize = 4;

pub fn page(handoff: &Handoff, diagnostics: &[Diagnostic], pasteable: &Pasteable) -> Page {
    let task = &handoff.task;
    let mut sections = note_sections(&task.notes);
    for (section, kind) in sections[1..].iter_mut().zip(KINDS) {
        section.omitted = task.omitted_notes.get(&kind.0).copied().unwrap_or(0);
    }
    sections.swap(0, 1);
    let questions = |title, are_pending| {
        let listed = handoff.questions.iter().filter(|it| it.resolved_at.is_none() == are_pending);
        Section::new(title, listed.map(question_line))
    };
    let waiting = questions("Waiting for a person", true);
    let decided = questions("Decided by a person", false);
    sections.splice(2..2, [drift::files(task), waiting, decided, drift::commits(task)]);
    sections.push(Section::new(
        "Warnings",
        diagnostics.iter().map(|diagnostic| diagnostic.message.clone()),
    ));
    sections.push(drift::not_seen(task));
    let rest = format!("Shortened; `pappra resume {} --full` has it all", task.task_id);
    Page { lead: lead(handoff, pasteable), sections, rest: Some(pasteable.advice(rest)) }
}

/// The task, the state of the code, and whether to go ahead.
fn lead(handoff: &Handoff, pasteable: &Pasteable) -> Vec<String> {
    let task = &handoff.task;
    let checkpoint = &task.checkpoint;
    let author = if checkpoint.author == Default::default() {
        String::new()
    } else {
        format!(" by {}", checkpoint.author.describe(&pasteable.context))
    };
    let dormant = task.dormant.as_ref().map_or(String::new(), |why| format!("; {why}"));
    let mut lead = vec![
        format!("Task {}: {}", task.task_id, task.objective),
        format!(
            "Checkpoint {}, {}{author}{dormant}",
            checkpoint.revision,
            checkpoint.created_at.ago()
        ),
    ];
    lead.extend(drift::summaries(task));
    lead.extend(validation(task));
    lead.extend(handoff.blockers().map(|reason| {
        let hint = reason
            .hint
            .as_ref()
            .map_or(String::new(), |hint| format!("; {}", pasteable.advice(hint)));
        format!("Before you continue: {}{hint}", reason.message)
    }));
    lead
}

pub fn dormant_line(task: &TaskReport) -> String {
    let objective = clip(&task.objective, 80);
    let why = task.dormant.as_ref().map(ToString::to_string).unwrap_or_default();
    format!(
        "Task {} ({objective}) is dormant: {why}. Resume it if the request continues it.",
        task.task_id
    )
}

const KINDS: [(NoteKind, &str); 6] = [
    (NoteKind::NextAction, "Next actions"),
    (NoteKind::Attempted, "Tried and failed"),
    (NoteKind::Decision, "Decisions"),
    (NoteKind::Constraint, "Constraints"),
    (NoteKind::Acceptance, "Acceptance"),
    (NoteKind::Limitation, "Limitations"),
];

/// The stale notes, then a section for each kind. The newest come first, except that next actions keep their order.
pub fn note_sections(notes: &[NoteView]) -> Vec<Section> {
    let stale = notes.iter().rev().filter(|note| note.stale).map(|note| {
        let causes: Vec<_> = note.stale_because.iter().map(cause).collect();
        format!("[{}] {}: \"{}\"", note.id, causes.join(", "), clip(&note.text, 60))
    });
    let kinds = KINDS.map(|(kind, title)| {
        let mut section =
            Section::new(title, notes.iter().filter(|note| note.kind == kind).map(note_line));
        if kind != NoteKind::NextAction {
            section.items.reverse();
        }
        section
    });
    [Section::new("Stale notes, to confirm or retract by id", stale)]
        .into_iter()
        .chain(kinds)
        .collect()
}

pub fn note_line(note: &NoteView) -> String {
    format!("[{}]{} {}", note.id, if note.stale { " (stale)" } else { "" }, note.text)
}

/// The decision comes first, since a cut takes the end.
pub fn question_line(
    TaskQuestion { question_id, status, question, answer, labels, note, .. }: &TaskQuestion,
) -> String {
    let chosen = |(label, value): (&String, &String)| match label.eq_ignore_ascii_case(value) {
        true => label.clone(),
        false => format!("{} ({value})", clip(label, 120)),
    };
    let outcome = match *status {
        Status::Pending => return format!("[{question_id}] {question}"),
        Status::Answered => labels.iter().zip(answer).map(chosen).collect::<Vec<_>>().join(", "),
        ended => format!("({})", ended.as_str()),
    };
    let note = note.as_ref().map_or(String::new(), |note| format!(" Note: {note}"));
    format!("[{question_id}] {outcome}, to \"{}\"{note}", clip(question, 100))
}

fn cause(StaleCitation { path, symbol, change, renamed_to }: &StaleCitation) -> String {
    let subject = symbol.as_ref().map_or(path.clone(), |symbol| format!("{symbol} in {path}"));
    match (change, renamed_to) {
        (_, Some(new)) => format!("{subject} was renamed to {new}"),
        (ChangeKind::Deleted, _) => format!("{subject} is gone"),
        _ => format!("{subject} changed"),
    }
}

fn validation(task: &TaskReport) -> Option<String> {
    let has_unseen = task.code_drift.repositories.iter().any(|it| !it.not_seen.is_empty());
    let seen = task.validations.iter().filter(|state| state.observed_at.is_some()).map(
        |ValidationState { id, result, freshness, .. }| {
            let outcome = outcome(*result);
            match freshness {
                Freshness::Current if has_unseen => {
                    format!("{id} {outcome} on this code, as far as it is seen")
                }
                Freshness::Current => format!("{id} {outcome} on this very code"),
                Freshness::Stale => format!("{id} is stale (it {outcome} on other code)"),
                Freshness::Unknown => format!("{id} {outcome}, but perhaps on other code"),
            }
        },
    );
    let declared = task
        .snapshot
        .validations
        .iter()
        .map(|said| format!("{} {}, says the author", said.id, outcome(said.result)));
    let mut parts: Vec<_> = seen.chain(declared).collect();
    let never_run = task.validations.iter().filter(|state| state.observed_at.is_none()).count();
    parts.extend((never_run > 0).then(|| format!("{} not run", count(never_run, "command"))));
    (!parts.is_empty()).then(|| format!("Validation: {}", parts.join("; ")))
}

pub fn outcome(result: ValidationResult) -> &'static str {
    match result {
        ValidationResult::Passed => "passed",
        ValidationResult::Failed => "failed",
        ValidationResult::NotRun => "did not run",
        ValidationResult::Unknown => "did not finish",
    }
}
