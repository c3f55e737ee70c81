//! A person reads and resolves questions from a terminal or a script. No tool leads here.

use pappra_base::{Code, Context, Error, Result};
use pappra_postbox::agent::{ListFullQuestions, Scope};
use pappra_postbox::{Actor, Cancellation, Client, Mode, OTHER, Question, Reply, Resolved, Status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::client;

const DEFAULT_LIMIT: usize = 100;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[schemars(rename = "PostboxListRequest")]
pub struct ListRequest {
    /// `pending` unless given.
    pub status: Option<Status>,
    /// Every status.
    pub all: bool,
    /// `global` unless given.
    pub scope: Option<Scope>,
    /// Only this one, whatever its status.
    pub question_id: Option<String>,
    /// 100 unless given.
    pub limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PostboxList")]
pub struct Listed {
    /// Pending ones oldest first; otherwise latest first.
    pub questions: Vec<Question>,
    pub total: usize,
}

pub fn list(context: &Context, request: ListRequest) -> Result<Listed> {
    let client = client(context)?;
    if let Some(id) = &request.question_id {
        return Ok(Listed { questions: vec![client.question(id)?], total: 1 });
    }
    let (questions, total) = client.call(ListFullQuestions {
        scope: request.scope.unwrap_or(Scope::Global),
        status: request.status.or((!request.all).then_some(Status::Pending)),
        limit: request.limit.unwrap_or(DEFAULT_LIMIT),
    })?;
    Ok(Listed { questions, total })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "PostboxAnswerRequest")]
pub struct AnswerRequest {
    /// May be left out while the caller has exactly one pending.
    pub question_id: Option<String>,
    /// One that is no option's value is split at its commas. For a question of mode `text`, they
    /// stand for the note if there is none.
    #[serde(default)]
    pub selected_values: Vec<String>,
    pub note: Option<String>,
    /// The revision that the person saw. Without it, any is answered.
    pub expected_revision: Option<u32>,
}

pub fn answer(context: &Context, request: AnswerRequest) -> Result<Resolved> {
    let AnswerRequest { question_id, selected_values, note, expected_revision } = request;
    let (client, question) = target(context, question_id)?;
    let split = |value: &String| match question.options.iter().any(|it| it.value == *value) {
        true => vec![value.clone()],
        false => value.split(',').map(|part| part.trim().to_owned()).collect(),
    };
    let are_words = question.mode == Mode::Text && note.is_none() && selected_values != [OTHER];
    let (selected_values, note) = match are_words {
        true => (Vec::new(), Some(selected_values.join(" "))),
        false => (selected_values.iter().flat_map(split).collect(), note),
    };
    let reply = Reply { selected_values, note, expected_revision };
    client.postbox().answer(&question.question_id, reply, person(&client))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "PostboxCancelRequest")]
pub struct CancelRequest {
    /// May be left out while the caller has exactly one pending.
    pub question_id: Option<String>,
    pub note: Option<String>,
    /// The revision that the person saw. Without it, any is cancelled.
    pub expected_revision: Option<u32>,
}

pub fn cancel(context: &Context, request: CancelRequest) -> Result<Resolved> {
    let CancelRequest { question_id, note, expected_revision } = request;
    let (client, question) = target(context, question_id)?;
    let cancellation = Cancellation { note, expected_revision };
    client.postbox().cancel(&question.question_id, cancellation, person(&client))
}

fn target(context: &Context, id: Option<String>) -> Result<(Client, Question)> {
    let client = client(context)?;
    if let Some(url) = &client.profile().config.server_url {
        return Err(Error::invalid(
            Code::AgentCannotAnswer,
            "this machine has an agent's token, which can only ask",
        )
        .hint(format!("use the inbox at {url} from a paired device")));
    }
    let question = match id {
        Some(id) => client.postbox().question(&id)?,
        None => match client.call(ListFullQuestions {
            scope: Scope::Owner,
            status: Some(Status::Pending),

            limit: 1,
        })? {
            (mut only, 1) => only.remove(0),
            (_, count) => {
                return Err(Error::needs_input(
                    Code::QuestionNotNamed,
                    format!("this session has {count} pending questions"),
                )
                .hint("give an id from `pappra postbox list`"));
            }
        },
    };
    Ok((client, question))
}

/// An agent's shell is a terminal too, so the history says when a session was around it.
fn person(client: &Client) -> Actor {
    let device = match client.agent.is_session {
        true => format!("the terminal of {}", client.agent.owner),
        false => "the terminal".into(),
    };
    Actor::Person { device, device_id: None }
}
