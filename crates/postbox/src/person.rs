//! What only a person may do: answer, or cancel someone else's question.

use std::collections::BTreeSet;

use pappra_base::text::{clip, one_line};
use pappra_base::{Code, Diagnostic, Error, Result, Uuid, secrets};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::{self, refuse};
use crate::transaction::{Tx, TxResult};
use crate::{Actor, Entry, Mode, OTHER, Postbox, Question, Resolution, Status, rows};

/// Fewer characters of an id are too likely to be a mistake.
const SHORTEST_PREFIX: usize = 5;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "QuestionReply")]
pub struct Reply {
    /// None for a question of mode `text`, whose answer is the note.
    #[serde(default)]
    pub selected_values: Vec<String>,
    pub note: Option<String>,
    /// The revision that the person saw. Without it, any is answered.
    pub expected_revision: Option<u32>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Cancellation {
    pub note: Option<String>,
    /// The revision that the person saw. Without it, any is cancelled.
    pub expected_revision: Option<u32>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "ResolvedQuestion")]
pub struct Resolved {
    pub request: Question,
    /// Open questions below it, for their owner to reconsider.
    pub affected_descendant_ids: Vec<String>,
    /// The same had been sent before.
    pub duplicate: bool,
    pub diagnostics: Vec<Diagnostic>,
}

impl Postbox {
    /// By its id, a unique start of it, or its asker's own id if only one pending question, or only one at all, has that.
    pub fn question(&self, id: &str) -> Result<Question> {
        self.read(|tx| named(tx, id))
    }

    /// Oldest first.
    pub fn revisions(&self, id: &str) -> Result<Vec<Entry>> {
        self.read(|tx| tx.history_of(&named(tx, id)?.question_id))
    }

    pub fn answer(&self, id: &str, reply: Reply, by: Actor) -> Result<Resolved> {
        let (note, diagnostics) = masked_note(reply.note.as_deref())?;
        self.write(|tx| {
            let question = named(tx, id)?;
            let mut selected_values = reply.selected_values;
            // `other` is always accepted, and says nothing where there are no options.
            if question.mode == Mode::Text && selected_values == [OTHER] {
                selected_values.clear();
            }
            let resolution = Resolution {
                answer_id: Some(Uuid::random().to_string()),
                selected_values,
                ..Resolution::new(&question, by, note)
            };
            if question.status == Status::Pending {
                check_revision(&question, reply.expected_revision)?;
                check_answer(&question, &resolution)?;
            }
            settle(tx, question, Status::Answered, resolution, diagnostics)
        })
    }

    pub fn cancel(&self, id: &str, cancellation: Cancellation, by: Actor) -> Result<Resolved> {
        let (note, diagnostics) = masked_note(cancellation.note.as_deref())?;
        self.write(|tx| {
            let question = named(tx, id)?;
            if question.status == Status::Pending {
                check_revision(&question, cancellation.expected_revision)?;
            }
            let resolution = Resolution::new(&question, by, note);
            settle(tx, question, Status::Cancelled, resolution, diagnostics)
        })
    }
}

fn named(tx: &Tx, name: &str) -> TxResult<Question> {
    if let Some(question) = tx.question(name)? {
        return Ok(question);
    }
    let mut found: Vec<Question> = tx.records(
        "SELECT body FROM questions WHERE request_id = ?1 OR (length(?1) >= ?2 AND substr(id, 1, length(?1)) = ?1)
         ORDER BY status != 'pending' LIMIT 10",
        (name, SHORTEST_PREFIX as u32),
    )?;
    if found.iter().any(|it| it.resolution.is_none()) {
        found.retain(|it| it.resolution.is_none());
    }
    if found.len() > 1 {
        let ids: Vec<_> = found.iter().map(|it| it.question_id.as_str()).collect();
        let message = format!("`{}` could be {}", clip(name, 80), ids.join(" or "));
        return Err(Error::invalid(Code::QuestionAmbiguous, message)
            .hint("give the whole id")
            .into());
    }
    Ok(found.pop().ok_or_else(|| rows::unknown(name))?)
}

fn settle(
    tx: &Tx,
    mut question: Question,
    status: Status,
    resolution: Resolution,
    diagnostics: Vec<Diagnostic>,
) -> TxResult<Resolved> {
    let values = |it: &Resolution| it.selected_values.iter().cloned().collect::<BTreeSet<_>>();
    let duplicate = question.status == status
        && question.resolution.as_ref().is_some_and(|stored| {
            (&stored.by, &stored.note, values(stored))
                == (&resolution.by, &resolution.note, values(&resolution))
        });
    match question.status {
        Status::Pending => tx.resolve(&mut question, status, resolution)?,
        _ if duplicate => {}
        _ => return Err(already_resolved(&question).into()),
    }
    let affected_descendant_ids = tx.open_descendants(&question.question_id)?;
    Ok(Resolved { request: question, affected_descendant_ids, duplicate, diagnostics })
}

fn check_revision(question: &Question, seen: Option<u32>) -> Result<()> {
    let Some(seen) = seen.filter(|seen| *seen != question.revision) else { return Ok(()) };
    let message = format!("the question is now at revision {}, not {seen}", question.revision);
    Err(Error::conflict(Code::StaleRevision, message).hint("read it again, then answer"))
}

pub(crate) fn check_answer(question: &Question, resolution: &Resolution) -> Result<()> {
    let values = &resolution.selected_values;
    if question.mode == Mode::Text {
        if !values.is_empty() {
            return Err(refuse("/selectedValues", "this question has no options; give a note"));
        }
        if resolution.note.is_none() {
            return Err(refuse("/note", "this question is answered in words, so it needs one"));
        }
        return Ok(());
    }
    limits::count("/selectedValues", values.len(), 1, limits::OPTIONS)?;
    if question.mode == Mode::Single && values.len() > 1 {
        return Err(refuse("/selectedValues", "this question takes exactly one value"));
    }
    let offered: Vec<_> =
        question.options.iter().map(|it| it.value.as_str()).chain([OTHER]).collect();
    for (at, value) in values.iter().enumerate() {
        let pointer = format!("/selectedValues/{at}");
        if !offered.contains(&value.as_str()) {
            let problem = format!("`{}` is not one of {}", clip(value, 80), offered.join(", "));
            return Err(refuse(&pointer, &problem));
        }
        if values[..at].contains(value) {
            return Err(refuse(&pointer, "it is given twice"));
        }
    }
    if values.iter().any(|value| value == OTHER) && resolution.note.is_none() {
        return Err(refuse("/note", "`other` needs a note that says what you want"));
    }
    Ok(())
}

fn already_resolved(question: &Question) -> Error {
    let mut message = format!("{} was already {}", question.question_id, question.status.as_str());
    if let Some(Resolution { by, selected_values, note, .. }) = &question.resolution {
        if let Actor::Person { device, .. } = by {
            message += &format!(" from {device}");
        }
        if !selected_values.is_empty() {
            message += &format!(": {}", selected_values.join(", "));
        }
        message.extend(note.iter().map(|note| format!(" ({})", clip(&one_line(note), 200))));
    }
    Error::conflict(Code::RequestAlreadyResolved, message)
        .hint(format!("see it with `pappra postbox show {}`", question.question_id))
}

/// A blank note is none.
pub(crate) fn masked_note(note: Option<&str>) -> Result<(Option<String>, Vec<Diagnostic>)> {
    let Some(note) = note.filter(|note| !note.trim().is_empty()) else {
        return Ok((None, Vec::new()));
    };
    limits::at_most("/note", note, limits::LONG_CHARS)?;
    let masked = secrets::mask(note);
    let warnings = (masked != note).then(secret_masked).into_iter().collect();
    Ok((Some(masked.into()), warnings))
}

pub(crate) fn secret_masked() -> Diagnostic {
    Diagnostic::warning(
        Code::SecretMasked,
        "postbox",
        "something that looks like a secret was masked",
    )
    .hint("say where the secret is kept instead")
}
