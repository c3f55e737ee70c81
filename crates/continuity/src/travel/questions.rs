//! A task's questions to a person, in a ref of their own beside its tips.
//!
//! They change without a new revision, so that ref is replaced. A push merges into what the remote
//! has, under a lease, and so loses nothing that another machine sent.

use pappra_base::json::Record;
use pappra_base::limits::at_most;
use pappra_base::{Id, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::outgoing_records::Redactions;
use super::ref_contents::{self, RefContents, malformed};
use super::remote::Remote;
use crate::limits;

const FILE: &str = "questions.json";

/// Only the postbox knows what `content` means. Every text in it is redacted like a note.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QuestionCopy {
    pub id: String,
    pub title: String,
    pub revision: u32,
    pub state: QuestionState,
    pub content: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum QuestionState {
    Waiting,
    /// Answered or cancelled by a person.
    Decided,
    /// Ended by its agent or the clock. It is sent only to a remote where it still waits.
    Withdrawn,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SentQuestion {
    pub question_id: String,
    pub title: String,
    pub state: QuestionState,
}

#[derive(Default, Serialize, Deserialize)]
struct Questions {
    questions: Vec<QuestionCopy>,
}

impl Record for Questions {
    const SCHEMA: &'static str = "pappra/task-questions/1";
}

/// Empty if the remote has none.
pub fn receive(remote: &Remote, task: &Id) -> Result<Vec<QuestionCopy>> {
    let Some(contents) = remote.receive_questions(task)? else { return Ok(Vec::new()) };
    let bytes = contents.0.get(FILE).ok_or_else(|| malformed("the ref holds no questions"))?;
    let Questions { questions } = Questions::from_bytes(bytes, FILE)?;
    at_most("the task", questions.len(), limits::PULLED_QUESTIONS, "questions")?;
    Ok(questions)
}

/// The ref's new contents, and what they add. `None` if the remote lacks nothing.
pub fn pack(
    remote: &Remote,
    task: &Id,
    ours: Vec<QuestionCopy>,
    redactions: &Redactions,
) -> Result<Option<(RefContents, Vec<SentQuestion>)>> {
    if ours.is_empty() {
        return Ok(None);
    }
    let mut questions = receive(remote, task)?;
    let mut sent = Vec::new();
    for mut copy in ours {
        let at = questions.iter().position(|there| there.id == copy.id);
        if !copy.is_news_to(at.map(|at| &questions[at])) {
            continue;
        }
        copy.title = redactions.text(&copy.title);
        redact(&mut copy.content, redactions);
        let question_id = copy.id.clone();
        sent.push(SentQuestion { question_id, title: copy.title.clone(), state: copy.state });
        match at {
            Some(at) => questions[at] = copy,
            None => questions.push(copy),
        }
    }
    at_most("the task", questions.len(), limits::PULLED_QUESTIONS, "questions")?;
    let contents = RefContents([(FILE.into(), Questions { questions }.to_bytes())].into());
    ref_contents::check_sizes(&contents.sizes())?;
    Ok((!sent.is_empty()).then_some((contents, sent)))
}

impl QuestionCopy {
    /// The first decision to reach the remote stays, unless a later revision has overtaken it.
    fn is_news_to(&self, there: Option<&Self>) -> bool {
        let progress = |it: &Self| (it.revision, it.state != QuestionState::Waiting);
        match there {
            Some(there) => progress(self) > progress(there),
            None => self.state != QuestionState::Withdrawn,
        }
    }
}

fn redact(value: &mut Value, redactions: &Redactions) {
    match value {
        Value::String(text) => *text = redactions.text(text),
        Value::Array(items) => items.iter_mut().for_each(|it| redact(it, redactions)),
        Value::Object(fields) => fields.values_mut().for_each(|it| redact(it, redactions)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use super::QuestionState::{Decided, Waiting, Withdrawn};
    use super::*;

    #[test]
    fn only_what_is_further_on_replaces_the_remotes_copy() {
        let copy = |(revision, state)| QuestionCopy {
            id: "q".into(),
            title: String::new(),
            revision,
            state,
            content: Value::Null,
        };
        for (ours, theirs, expected) in [
            ((1, Waiting), None, true),
            ((2, Withdrawn), None, false),
            ((2, Withdrawn), Some((1, Waiting)), true),
            ((1, Decided), Some((1, Waiting)), true),
            ((1, Decided), Some((2, Waiting)), false),
            ((1, Decided), Some((1, Decided)), false),
            ((1, Waiting), Some((1, Decided)), false),
            ((2, Waiting), Some((1, Waiting)), true),
        ] {
            let is_news = copy(ours).is_news_to(theirs.map(copy).as_ref());
            assert_eq!(is_news, expected, "{ours:?} over {theirs:?}");
        }
    }
}
