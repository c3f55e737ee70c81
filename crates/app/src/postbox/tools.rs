//! The postbox's tools. Each gives JSON, in which stored text is only ever a string.

use pappra_base::{Code, Context, Error, Result};
use pappra_postbox::agent::{
    Call, GetAnswer, GetHistory, GetQuestions, ListOwners, ListQuestions, ListStatus, OwnerStatus,
    RecoverAnswer, WriteInput,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::WaitRequest;
use crate::text::NOTICE;
use crate::tools::{Group, Tool};
use crate::{Empty, Pasteable};

/// Below what any host shows of a result.
const RESULT_CHARS: usize = 32_000;
/// Codex gives up on a call after 300 seconds, and many other MCP clients after 60.
const WAIT_MS: u64 = 240_000;
const UNKNOWN_HOST_WAIT_MS: u64 = 50_000;

pub(crate) fn table() -> Vec<Tool> {
    let write = "Ask the user for a decision and keep working: it returns once stored, and you are told of the answer, so never \
        poll. create needs question, ambiguity and options (none with mode text); `other` is always offered. create_batch needs questions. The rest \
        need questionId, expectedRevision and expectedOwnerRevision, and: revise question and ambiguity; supersede \
        replacementQuestionId; reparent parentQuestionId (none for root); transfer expectedOwner and owner; takeover \
        (from an offline owner) expectedOwner. Give no other action's fields.";
    let wait_text = "Sleep until one of your questions is resolved. Use it once, and only when a decision is all that blocks you.";
    let tools = [
        Tool::new("write_question", write, |context, it: WriteInput| {
            render(context, super::write(context, it)?, false)
        }),
        plain::<GetAnswer>("Read the answer to one of your questions, at once."),
        Tool::new("wait_for_postbox", wait_text, wait).read_only(),
        quoting::<ListQuestions>("List questions, oldest first. By default your pending ones."),
        plain::<ListStatus>(
            "List questions' states. By default your pending ones and unread answers.",
        ),
        quoting::<GetQuestions>(
            "Fetch up to 20 questions' revisions and owners; view full adds content.",
        ),
        quoting::<GetHistory>("A question's revisions and events."),
        quoting::<RecoverAnswer>(
            "Read an offline owner's answer without taking the question over.",
        ),
        plain::<ListOwners>("List the agents that ask nearby."),
        plain::<OwnerStatus>("Presence and state of up to 20 owners."),
        Tool::new(
            "postbox_status",
            "Whether the postbox works, and what is open.",
            |context, it: Empty| render(context, super::status(context, it)?, false),
        )
        .read_only(),
    ];
    tools.into_iter().map(|tool| tool.of(Group::Postbox)).collect()
}

fn plain<C: Call + JsonSchema + 'static>(description: &'static str) -> Tool {
    Tool::new(C::NAME, description, |context, call: C| {
        render(context, super::call(context, call)?, false)
    })
    .read_only()
}

/// Its result may hold what other agents wrote.
fn quoting<C: Call + JsonSchema + 'static>(description: &'static str) -> Tool {
    Tool::new(C::NAME, description, |context, call: C| {
        render(context, super::call(context, call)?, true)
    })
    .read_only()
}

fn wait(context: &Context, _: Empty) -> Result<String> {
    let wait_ms = if context.caller.host.is_some() { WAIT_MS } else { UNKNOWN_HOST_WAIT_MS };
    render(
        context,
        super::wait(context, WaitRequest { question_id: None, wait_ms: Some(wait_ms) })?,
        false,
    )
}

/// Leaves out what is for embedders, and what each request would pay for too often. It is still accepted.
pub(crate) fn trim_schema(schema: &mut Map<String, Value>) {
    let Some(fields) = schema.get_mut("properties").and_then(Value::as_object_mut) else { return };
    if !fields.contains_key("action") {
        fields.shift_remove("cwd");
    }
    for hidden in ["pageSize", "localRef", "parentLocalRef", "expiresAt", "forkReference"] {
        fields.shift_remove(hidden);
    }
    let item = fields
        .get_mut("questions")
        .and_then(|it| it.pointer_mut("/items/properties")?.as_object_mut());
    if let Some(item) = item {
        item.retain(|name, _| name != "expiresAt" && name != "forkReference");
        item.values_mut()
            .filter_map(Value::as_object_mut)
            .for_each(|field| _ = field.shift_remove("description"));
    }
}

/// Shortens the longest strings until the whole fits.
fn render(context: &Context, reply: impl Serialize, quotes_others: bool) -> Result<String> {
    let pasteable = Pasteable::new(context);
    let mut reply = pasteable.json(&reply).unwrap_or_default();
    if quotes_others {
        reply["notice"] = NOTICE.into();
    }
    let mut width = RESULT_CHARS;
    while reply.to_string().len() > RESULT_CHARS && width > 64 {
        width = width * 3 / 4;
        clip_strings(&mut reply, width);
        reply["shortened"] =
            pasteable.advice("`pappra postbox show <id>` has the whole text").into();
    }
    let text = reply.to_string();
    if text.len() > RESULT_CHARS {
        let message =
            format!("the result is longer than {RESULT_CHARS} characters, even when shortened");
        return Err(
            Error::invalid(Code::LimitExceeded, message).hint("ask for fewer questions at a time")
        );
    }
    Ok(text)
}

fn clip_strings(value: &mut Value, width: usize) {
    match value {
        Value::String(text) => *text = pappra_base::text::clip(text, width).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| clip_strings(item, width)),
        Value::Object(fields) => (fields.iter_mut())
            // An option's value is quoted back, so it stays whole.
            .filter(|(name, _)| {
                !matches!(name.as_str(), "value" | "answer" | "selectedValues" | "nextCursor")
            })
            .for_each(|(_, field)| clip_strings(field, width)),
        _ => {}
    }
}
