//! `pappra postbox`.

mod inbox;
mod picker;
mod show;

use std::path::PathBuf;

use pappra_app::Empty;
use pappra_app::postbox::person::{self, AnswerRequest, CancelRequest, ListRequest};
use pappra_app::postbox::{self, WaitRequest};
use pappra_base::{Context, Id, Result, json};
use pappra_postbox::agent::{AnswerRead, BatchStatus, GetAnswer, WriteInput};
use pappra_postbox::{Choice, LifecycleEvent, Mode, ProfileChoice, Resolved, WaitOutcome};
use serde::Serialize;

use crate::about::misuse;
use crate::args::prose;
use crate::ui::{Exit, Ui};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// A separate postbox, with its own store and settings
    #[arg(long, global = true, value_name = "NAME", display_order = 800)]
    profile: Option<Id>,
    /// The directory of the profile's settings and store
    #[arg(long, global = true, value_name = "DIR", display_order = 801)]
    profile_state_dir: Option<PathBuf>,
    /// The store's SQLite file
    #[arg(long, global = true, value_name = "FILE", display_order = 802)]
    database: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the questions that wait for an answer
    List {
        /// Those with this status instead
        #[arg(long, value_parser = ["pending", "answered", "cancelled", "expired", "superseded"])]
        status: Option<String>,
        /// Resolved ones too
        #[arg(long, conflicts_with = "status")]
        all: bool,
        /// The most questions to list [default: 100]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Show a question whole, with its answer
    Show { id: String },
    /// Answer a question; with no arguments, pick one
    Answer {
        id: Option<String>,
        /// The option's value, or several with commas or spaces between; `other` needs --note.
        /// For a question with no options, the answer in words
        values: Vec<String>,
        #[arg(long, allow_hyphen_values = true, value_parser = prose)]
        note: Option<String>,
        /// Refuse if the question has been revised since
        #[arg(long, value_name = "N")]
        expected_revision: Option<u32>,
    },
    /// Close a question without an answer
    Cancel {
        id: String,
        #[arg(long, allow_hyphen_values = true, value_parser = prose)]
        note: Option<String>,
        /// Refuse if the question has been revised since
        #[arg(long, value_name = "N")]
        expected_revision: Option<u32>,
    },
    /// Ask a question, and print its handle
    Ask {
        /// JSON with `question`, `ambiguity` and `options`; `-` is standard input
        #[arg(long, value_name = "FILE")]
        input: PathBuf,
        /// The asking session, if the environment does not name it
        #[arg(long, value_name = "ID")]
        session: Option<String>,
    },
    /// Wait until a question is resolved; exit 1 unless it is answered
    Wait {
        /// By default, any of the caller's
        id: Option<String>,
        /// Give up after this long
        #[arg(long, value_name = "SECONDS")]
        timeout: Option<u64>,
        /// The asking session, if the environment does not name it
        #[arg(long, value_name = "ID")]
        session: Option<String>,
    },
    /// Show where questions go, and how many wait
    Status,
    #[command(flatten)]
    Inbox(inbox::InboxCommand),
}

pub fn run(ui: &Ui, Args { command, profile, profile_state_dir, database }: Args) -> Result<Exit> {
    let ui = &Ui::new(
        ProfileChoice { profile, profile_state_dir, database }.apply(&ui.context),
        ui.json,
    );
    match command {
        Command::List { status, all, limit } => {
            let status = json::convert(status.into(), "--status")?;
            let listed = person::list(
                &ui.context,
                ListRequest { status, all, limit, ..Default::default() },
            )?;
            ui.show(&listed, &[], || show::list(ui, &listed));
        }
        Command::Show { id } => {
            let question = question(&ui.context, &id)?;
            ui.show(&question, &[], || show::question(&question));
        }
        Command::Answer { id: Some(id), values, note, expected_revision }
            if !values.is_empty()
                || note.is_some() && question(&ui.context, &id)?.mode == Mode::Text =>
        {
            let request = AnswerRequest {
                question_id: Some(id),
                selected_values: values,
                note,
                expected_revision,
            };
            resolved(ui, &person::answer(&ui.context, request)?);
        }
        Command::Answer { id, note, .. } if ui.can_prompt() => return picker::run(ui, id, note),
        Command::Answer { .. } => {
            return Err(misuse("without a terminal, give the question's id and a value")
                .hint("see them with `pappra postbox list`"));
        }
        Command::Cancel { id, note, expected_revision } => {
            let request = CancelRequest { question_id: Some(id), note, expected_revision };
            resolved(ui, &person::cancel(&ui.context, request)?);
        }
        Command::Ask { input, session } => return ask(ui, &input, session),
        Command::Wait { id, timeout, session } => return wait(ui, id, timeout, session),
        Command::Inbox(command) => return inbox::run(ui, command),
        Command::Status => {
            let status = postbox::status(&ui.context, Empty {})?;
            ui.show(&status, &status.diagnostics, || show::status(ui, &status));
            return Ok(if status.connected {
                0
            } else {
                pappra_base::Status::Unavailable.exit_code()
            });
        }
    }
    Ok(0)
}

fn question(context: &Context, id: &str) -> Result<pappra_postbox::Question> {
    let request = ListRequest { question_id: Some(id.into()), ..Default::default() };
    Ok(person::list(context, request)?.questions.remove(0))
}

fn as_session(mut context: Context, session: Option<String>) -> Context {
    context.caller.session = session.or(context.caller.session);
    context
}

fn resolved(ui: &Ui, resolved: &Resolved) {
    ui.show(resolved, &resolved.diagnostics, || show::resolved(resolved));
}

fn ask(ui: &Ui, input: &std::path::Path, session: Option<String>) -> Result<Exit> {
    let (mut request, _) = ui.read_json(input)?;
    if let Some(fields) = request.as_object_mut() {
        fields.entry("action").or_insert("create".into());
    }
    let written = postbox::write(&as_session(ui.context.clone(), session), WriteInput(request))?;
    ui.show(&written, &written.diagnostics, || show::written(&written));
    Ok(Exit::from(written.batch.is_some_and(|batch| batch.batch_status != BatchStatus::Created)))
}

fn wait(
    ui: &Ui,
    id: Option<String>,
    timeout: Option<u64>,
    session: Option<String>,
) -> Result<Exit> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Outcome<'a> {
        #[serde(flatten)]
        waited: &'a WaitOutcome,
        #[serde(skip_serializing_if = "Option::is_none")]
        answer: Option<&'a [String]>,
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<&'a String>,
        /// The selected options that Chat suggested, whose values mean nothing to the asker.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        proposed_options: Vec<Choice>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pulled_from: Option<&'a String>,
    }
    let context = as_session(ui.attended(), session);
    let wait_ms = timeout.map(|seconds| seconds.saturating_mul(1000));
    let waited = postbox::wait(&context, WaitRequest { question_id: id, wait_ms })?;
    let found = match &waited {
        WaitOutcome::Answer { question_id } | WaitOutcome::Lifecycle { question_id, .. } => {
            // Printing it is reading it, if it is the caller's own.
            let _: Result<AnswerRead> =
                postbox::call(&context, GetAnswer { question_id: question_id.clone() });
            question(&context, question_id).ok()
        }
        _ => None,
    };
    let resolution = found.as_ref().and_then(|it| it.resolution.as_ref());
    let is_answer = matches!(waited, WaitOutcome::Answer { .. });
    let answer =
        if is_answer { resolution.map(|resolution| &resolution.selected_values[..]) } else { None };
    ui.show(
        &Outcome {
            waited: &waited,
            answer,
            note: resolution.and_then(|it| it.note.as_ref()),
            proposed_options: found.iter().flat_map(|it| it.selected_suggestions()).collect(),
            pulled_from: resolution.and_then(|it| it.pulled_from.as_ref()),
        },
        &[],
        || match (&waited, &found) {
            (WaitOutcome::Timeout, _) => "Still pending\n".into(),
            (WaitOutcome::Lifecycle { question_id, event: LifecycleEvent::Transferred }, _) => {
                format!("{question_id} has another owner now\n")
            }
            (_, Some(question)) => format!("{}  {}", question.question_id, show::outcome(question)),
            (_, None) => "You have no pending question\n".into(),
        },
    );
    Ok(Exit::from(!is_answer))
}
