//! `pappra postbox answer` in a terminal: choose a question, then its answer.

use std::io;

use cliclack::{confirm, input, intro, log, multiselect, outro, select};
use pappra_app::postbox::person::{self, AnswerRequest, ListRequest};
use pappra_base::text::{clip, count, one_line};
use pappra_base::{Code, Error, Result, Status};
use pappra_postbox::{Mode, OTHER, Question};

use super::show;
use crate::ui::{Exit, Ui};

const ROWS: usize = 12;

pub fn run(ui: &Ui, id: Option<String>, mut note: Option<String>) -> Result<Exit> {
    // With a handler in place, Ctrl-C reaches the prompt, which restores the cursor.
    let context = &ui.attended();
    let waiting =
        || person::list(context, ListRequest { question_id: id.clone(), ..Default::default() });
    let mut listed = waiting()?;
    if listed.questions.iter().all(|it| it.resolution.is_some()) {
        ui.show(&listed, &[], || {
            listed.questions.first().map_or("No question is waiting\n".into(), show::question)
        });
        return Ok(0);
    }
    prompted(intro("pappra postbox"))?;
    loop {
        let question = prompted(choose_question(&listed.questions))?;
        let resolved = person::answer(context, prompted(choose_answer(question, note.take()))?)?;
        prompted(log::success(show::resolved(&resolved).trim_end()))?;
        for diagnostic in &resolved.diagnostics {
            prompted(log::warning(&diagnostic.message))?;
        }
        listed = waiting()?;
        let more = format!("{} waiting. Answer another?", count(listed.total, "question"));
        if id.is_some()
            || listed.total == 0
            || !prompted(confirm(more).initial_value(true).interact())?
        {
            return prompted(outro("Done")).map(|()| 0);
        }
    }
}

fn choose_question(questions: &[Question]) -> io::Result<&Question> {
    if let [only] = questions {
        return Ok(only);
    }
    let item = |(at, it): (usize, &Question)| {
        (at, clip(&it.title(), 70).into_owned(), one_line(&it.repository))
    };
    let items: Vec<_> = questions.iter().enumerate().map(item).collect();
    Ok(&questions[select("Which question?").items(&items).max_rows(ROWS).interact()?])
}

fn choose_answer(question: &Question, note: Option<String>) -> io::Result<AnswerRequest> {
    log::step(format!("{}\n\n{}", show::origin(question), show::body(question).trim_end()))?;
    let mut items = Vec::new();
    for option in &question.options {
        let label = one_line(&option.label);
        let details = show::details(option);
        if !details.is_empty() {
            log::remark(format!("{label}\n{}", show::indented(&details, "  ").trim_end()))?;
        }
        items.push((
            option.value.clone(),
            format!("{}{}", clip(&label, 70), show::mark(option)),
            "",
        ));
    }
    items.push((OTHER.into(), "Other".into(), "say what in the note"));
    let recommended = question.options.iter().find(|it| it.recommended);
    let selected_values = match question.mode {
        Mode::Single => {
            let first = recommended.map_or(&items[0].0, |option| &option.value).clone();
            let mut prompt =
                select("Your answer").items(&items).initial_value(first).max_rows(ROWS);
            vec![prompt.interact()?]
        }
        Mode::Multi => multiselect("Your answers").items(&items).max_rows(ROWS).interact()?,
        Mode::Text => Vec::new(),
    };
    let note = match note {
        Some(note) => note,
        None if question.mode == Mode::Text => input("Your answer").interact()?,
        None => input("Note").required(selected_values.iter().any(|it| it == OTHER)).interact()?,
    };
    Ok(AnswerRequest {
        question_id: Some(question.question_id.clone()),
        selected_values,
        note: Some(note),
        expected_revision: Some(question.revision),
    })
}

fn prompted<T>(answer: io::Result<T>) -> Result<T> {
    answer.map_err(|cause| match cause.kind() {
        io::ErrorKind::Interrupted => {
            Error::new(Status::Cancelled, Code::Cancelled, "cancelled; that question still waits")
        }
        _ => Error::unavailable(Code::TerminalFailed, format!("cannot use the terminal: {cause}"))
            .hint("use `pappra postbox answer <id> <value>`"),
    })
}
