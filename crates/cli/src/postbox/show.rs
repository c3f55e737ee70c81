//! Questions as text for a person. Nothing that an agent wrote reaches the terminal as a control code.

use pappra_app::postbox::PostboxStatus;
use pappra_app::postbox::person::Listed;
use pappra_base::text::{clip, count, is_control, one_line};
use pappra_postbox::agent::{BatchItem, Disposition, QuestionHandle, Written};
use pappra_postbox::{Actor, Choice, Mode, Question, Resolved, Status};

use crate::ui::{BOLD, DIM, GOOD, Ui, paint, table};

pub fn list(ui: &Ui, Listed { questions, total }: &Listed) -> String {
    if *total == 0 {
        return "No questions\n".into();
    }
    let row = |question: &Question| {
        let values: Vec<_> =
            question.options.iter().map(|option| one_line(&option.value)).collect();
        let state = match question.status {
            Status::Pending if question.mode == Mode::Text => "in words".into(),
            Status::Pending => values.join(" | "),
            status => status.as_str().into(),
        };
        let project = one_line(&question.repository);
        let title = question.title();
        vec![
            paint(BOLD, &question.question_id),
            clip(&project, 20).into(),
            paint(DIM, question.created_at.ago()),
            clip(&title, 60).into(),
            paint(DIM, clip(&state, 40)),
        ]
    };
    let mut steps = Vec::new();
    if questions.len() < *total {
        steps.push(format!("see all {total} with --limit {total}"));
    }
    if questions.iter().any(|it| it.status == Status::Pending) {
        steps.push(
            "answer here with `pappra postbox answer`, or in a browser with `pappra postbox open`"
                .into(),
        );
    }
    table(questions.iter().map(row)) + &ui.next_steps(&steps)
}

pub fn question(it: &Question) -> String {
    let option = |option: &Choice| {
        let head = format!(
            "{}  {}{}\n",
            paint(BOLD, one_line(&option.value)),
            one_line(&option.label),
            mark(option)
        );
        head + &indented(&details(option), "    ")
    };
    let kind = match it.mode {
        Mode::Single => "Choose one of:",
        Mode::Multi => "Choose any of:",
        Mode::Text => "Answer in words.",
    };
    let options: String = it.options.iter().map(option).collect();
    let ending =
        if it.status == Status::Pending { String::new() } else { format!("\n{}", outcome(it)) };
    format!("{}\n\n{}\n{kind}\n{options}{ending}", paint(DIM, origin(it)), body(it))
}

pub fn origin(it: &Question) -> String {
    let parts = [
        it.question_id.clone(),
        it.repository.clone(),
        it.feature.clone(),
        it.owner.harness.clone(),
        it.created_at.ago(),
        it.pulled.as_ref().map(|it| format!("pulled from {}", it.remote)).unwrap_or_default(),
    ];
    one_line(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · "))
}

pub fn body(it: &Question) -> String {
    let images: String = it
        .images
        .iter()
        .map(|image| format!("Image, shown in the web inbox: {}\n", one_line(&image.alt)))
        .collect();
    format!(
        "{}\n{}{images}",
        indented(&it.question.prompt, ""),
        indented(&format!("Uncertain: {}", it.ambiguity), "")
    )
}

pub fn mark(option: &Choice) -> &'static str {
    match (option.recommended, &option.provenance) {
        (true, _) => " (recommended)",
        (_, Some(_)) => " (suggested in chat)",
        _ => "",
    }
}

pub fn details(option: &Choice) -> String {
    let impact = option.impact.iter().map(|impact| format!("Impact: {impact}"));
    option.description.iter().cloned().chain(impact).collect::<Vec<_>>().join("\n")
}

/// Keeps lines, and the spaces and tabs within them.
pub fn indented(text: &str, margin: &str) -> String {
    let plain = |c: char| {
        if is_control(c) && c != '\t' { ' ' } else { c }
    };
    text.lines()
        .map(|line| format!("{margin}{}\n", line.chars().map(plain).collect::<String>()))
        .collect()
}

pub fn outcome(it: &Question) -> String {
    let Some(resolution) = &it.resolution else { return "Pending\n".into() };
    let from = match &resolution.by {
        Actor::Person { device, .. } => format!(" from {}", one_line(device)),
        _ => String::new(),
    };
    let what = match (&resolution.replacement_question_id, &resolution.selected_values[..]) {
        (Some(replacement), _) => format!(" by {replacement}"),
        (_, []) => String::new(),
        (_, values) => format!(": {}", one_line(&values.join(", "))),
    };
    let note = indented(resolution.note.as_deref().unwrap_or_default(), "  ");
    let suggestion = |option: &Choice| {
        let head =
            format!("  {} is \"{}\"{}\n", option.value, one_line(&option.label), mark(option));
        head + &indented(&details(option), "    ")
    };
    let suggestions: String = it.selected_suggestions().iter().map(suggestion).collect();
    format!("{}{from}{what}\n{suggestions}{note}", paint(GOOD, it.status.as_str()))
}

pub fn resolved(resolved: &Resolved) -> String {
    let below = match resolved.affected_descendant_ids.join(", ") {
        none if none.is_empty() => none,
        ids => format!("Still open below it: {ids}\n"),
    };
    format!("{}  {}{below}", resolved.request.question_id, outcome(&resolved.request))
}

pub fn written(written: &Written) -> String {
    let handle = |handle: &QuestionHandle| {
        let repeat =
            if handle.disposition == Some(Disposition::Idempotent) { ", asked before" } else { "" };
        format!(
            "{}  {}, revision {}, owner revision {}{repeat}",
            handle.question_id,
            handle.status.as_str(),
            handle.revision,
            handle.owner_revision
        )
    };
    let item = |item: &BatchItem| match item {
        BatchItem::Stored { local_ref, handle: it } => vec![one_line(local_ref), handle(it)],
        BatchItem::Rejected { local_ref, message, .. } => {
            vec![one_line(local_ref), format!("rejected: {}", one_line(message))]
        }
    };
    let items = written.batch.iter().flat_map(|batch| &batch.items).map(item);
    table(written.handle.iter().map(|it| vec![handle(it)]).chain(items))
}

pub fn status(ui: &Ui, it: &PostboxStatus) -> String {
    let on = |switch: bool| if switch { "on" } else { "off" }.to_owned();
    let store =
        it.remote_url.clone().or(it.database.as_ref().map(|path| path.display().to_string()));
    let inbox = it.server.as_ref().map(|server| server.url.clone());
    let rows = [
        ("Profile", Some(it.profile.to_string())),
        ("Store", store),
        (
            "Waiting",
            Some(it.pending_count.map_or("unknown".into(), |pending| count(pending, "question"))),
        ),
        (
            "Web inbox",
            inbox.or(it
                .remote_url
                .is_none()
                .then(|| ui.advice("not running; `pappra postbox open` starts it"))),
        ),
        ("Autostart", Some(on(it.autostart))),
        ("Auto-wake", Some(on(it.auto_wake))),
    ];
    table(
        rows.into_iter()
            .filter_map(|(name, value)| Some(vec![paint(DIM, name), one_line(&value?)])),
    )
}
