//! A task's questions as they go to another machine, and as they come from one.
//!
//! Invariant: what comes is untrusted. It meets the limits of a question asked here, is marked with
//! its remote, and answers a question only in the revision that was answered.

use pappra_base::{Code, Diagnostic, Digest, Id, Result, Timestamp, Uuid, json};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::agent::{Agent, AgentTransaction, Call, CallEffect, Draft, FirstRead, IN_REALM};
use crate::limits::{self, refuse};
use crate::transaction::{Tx, TxResult, to_json};
use crate::{
    Actor, Choice, Content, Event, Mode, Owner, Postbox, Prompt, Provenance, Pulled, Question,
    Resolution, Status, person,
};

/// Owns pulled questions until a session of their task inherits them.
const HARNESS: &str = "git";
const MOST_REVISIONS: u32 = 1_000_000;

/// It holds no path, session, device or image.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PortableQuestion {
    pub question_id: Id,
    pub status: Status,
    pub revision: u32,
    /// Tells apart two machines' revisions of the same number.
    revised_at: Timestamp,
    created_at: Timestamp,
    expires_at: Option<Timestamp>,
    mode: Mode,
    question: String,
    ambiguity: String,
    options: Vec<Choice>,
    image_count: usize,
    resolved_at: Option<Timestamp>,
    /// Whether a person resolved it, rather than its agent or the clock.
    pub is_by_person: bool,
    selected_values: Vec<String>,
    note: Option<String>,
}

/// The questions of one task of the caller's project, oldest first, each after its title.
#[derive(Serialize, Deserialize)]
pub struct Export {
    pub task: Id,
}

impl Call for Export {
    const NAME: &'static str = "export";
    type Reply = Vec<(String, PortableQuestion)>;

    fn effect(&self) -> CallEffect {
        CallEffect::ReadOnly
    }

    fn run(self, caller: &AgentTransaction) -> TxResult<Self::Reply> {
        let sql = format!(
            "SELECT body FROM questions WHERE {IN_REALM} AND project_id = ? AND task_id = ? ORDER BY n"
        );
        let key = (caller.realm, &caller.agent.project_id, self.task.as_str());
        let questions: Vec<Question> = caller.tx.records(&sql, key)?;
        questions
            .into_iter()
            .map(|it| Ok((it.title(), PortableQuestion::of(caller.tx, it)?)))
            .collect()
    }
}

#[derive(Debug, Default)]
pub struct Imported {
    pub waiting: usize,
    pub resolved: usize,
    pub diagnostics: Vec<Diagnostic>,
}

impl Postbox {
    /// Stores all or none of them, for the task of `agent`. No [`crate::Client`] can call this, as it can answer.
    pub fn import(
        &self,
        agent: &Agent,
        remote: &str,
        mut questions: Vec<PortableQuestion>,
    ) -> Result<Imported> {
        questions.iter_mut().try_for_each(PortableQuestion::check_and_mask)?;
        let mut agent = agent.clone();
        agent.owner =
            Owner { harness: HARNESS.into(), owner_id: format!("{remote} {}", agent.project_id) };
        agent.is_session = false;
        self.write(|tx| {
            let caller = AgentTransaction::new(tx, "", &agent, tx.now);
            let mut importer = Importer { caller, remote, imported: Imported::default() };
            questions.iter().try_for_each(|theirs| importer.take(theirs))?;
            Ok(importer.imported)
        })
    }
}

struct Importer<'a> {
    caller: AgentTransaction<'a>,
    remote: &'a str,
    imported: Imported,
}

impl Importer<'_> {
    fn take(&mut self, theirs: &PortableQuestion) -> TxResult<()> {
        let tx = self.caller.tx;
        let id = self.id_here(theirs)?;
        let is_pending = theirs.status == Status::Pending;
        let Some(mut ours) = tx.question(&id)? else {
            return if is_pending || theirs.is_by_person {
                self.create(id, theirs)
            } else {
                Ok(())
            };
        };
        if let Some(resolution) = &ours.resolution {
            let is_same = ours.status == theirs.status
                && resolution.selected_values == theirs.selected_values;
            if theirs.is_by_person && !is_same {
                self.warn(&ours, &format!("it was {} here", ours.status.as_str()));
            }
            return Ok(());
        }
        if theirs.revision > ours.revision {
            self.revise(&mut ours, theirs)?;
            self.imported.waiting += usize::from(is_pending);
        }
        if is_pending {
            return Ok(());
        }
        if (theirs.revision, theirs.revised_at) != (ours.revision, revised_at(tx, &ours)?) {
            self.warn(&ours, "it has been revised here");
            return Ok(());
        }
        self.resolve(&mut ours, theirs)
    }

    /// Its own id, unless another project or task on this machine has that.
    fn id_here(&self, theirs: &PortableQuestion) -> TxResult<String> {
        let AgentTransaction { tx, agent, .. } = self.caller;
        let id = theirs.question_id.as_str();
        let task = agent.task.as_ref().map(|task| task.task_id.as_str());
        let sql = "SELECT 1 FROM questions WHERE id = ? AND (project_id, task_id, realm) IS NOT (?, ?, '')";
        if tx.value::<i64>(sql, (id, &agent.project_id, task))?.is_none() {
            return Ok(id.into());
        }
        Ok(format!("q-{:.12}", Digest::of(format!("{} {task:?} {id}", agent.project_id)).hex()))
    }

    fn create(&mut self, question_id: String, theirs: &PortableQuestion) -> TxResult<()> {
        let AgentTransaction { tx, agent, .. } = self.caller;
        self.caller.register_absent()?;
        let mut question = Question {
            request_id: question_id.clone(),
            question_id,
            status: Status::Pending,
            revision: 0,
            owner_revision: 1,
            mode: theirs.mode,
            question: Prompt { prompt: String::new() },
            ambiguity: String::new(),
            options: Vec::new(),
            images: Vec::new(),
            parent_question_id: None,
            creator: agent.owner.clone(),
            owner: agent.owner.clone(),
            session_id: self.caller.session_id.clone(),
            project_id: agent.project_id.clone(),
            repository: agent.project_name.clone(),
            worktree: agent.worktree.clone(),
            feature: agent.feature().into(),
            task: agent.task.clone(),
            created_at: theirs.created_at.min(tx.now),
            updated_at: tx.now,
            expires_at: theirs.expires_at,
            resolved_at: None,
            resolution: None,
            fork_reference: None,
            pulled: None,
        };
        tx.insert(&question, &agent.machine_id, "")?;
        self.revise(&mut question, theirs)?;
        if theirs.status == Status::Pending {
            self.imported.waiting += 1;
            return Ok(());
        }
        self.resolve(&mut question, theirs)?;
        // No agent here waits for it, so none is woken. The task's brief has it.
        let read = FirstRead { reader: agent.owner.clone(), read_at: tx.now };
        let sql = "UPDATE questions SET first_read = ?, is_news = 0 WHERE id = ?";
        tx.execute(sql, (to_json(&read)?, &question.question_id))?;
        Ok(())
    }

    fn revise(&self, ours: &mut Question, theirs: &PortableQuestion) -> TxResult<()> {
        ours.revision = theirs.revision;
        ours.mode = theirs.mode;
        ours.question = Prompt { prompt: theirs.question.clone() };
        ours.ambiguity.clone_from(&theirs.ambiguity);
        ours.options.clone_from(&theirs.options);
        ours.pulled = Some(Pulled {
            remote: self.remote.into(),
            question_id: theirs.question_id.to_string(),
            revision: theirs.revision,
            revised_at: theirs.revised_at,
            images_left: theirs.image_count.saturating_sub(ours.images.len()),
        });
        self.caller.tx.change(ours, self.caller.actor(), Event::Revision(Content::of(ours)))
    }

    fn resolve(&mut self, ours: &mut Question, theirs: &PortableQuestion) -> TxResult<()> {
        let tx = self.caller.tx;
        // A suggestion of Chat does not raise the revision.
        for option in theirs.options.iter().filter(|it| theirs.selected_values.contains(&it.value))
        {
            if ours.options.iter().all(|it| it.value != option.value) {
                ours.options.push(Choice { provenance: Some(Provenance::Chat), ..option.clone() });
            }
        }
        let by = match theirs.is_by_person {
            true => {
                Actor::Person { device: format!("the remote {}", self.remote), device_id: None }
            }
            false => self.caller.actor(),
        };
        let is_answer = theirs.status == Status::Answered;
        let resolution = Resolution {
            answer_id: is_answer.then(|| Uuid::random().to_string()),
            selected_values: theirs.selected_values.clone(),
            pulled_from: Some(self.remote.into()),
            ..Resolution::new(ours, by, theirs.note.clone())
        };
        if is_answer {
            person::check_answer(ours, &resolution)?;
        }
        self.imported.resolved += 1;
        let at = theirs.resolved_at.map_or(tx.now, |at| at.min(tx.now));
        tx.resolve_at(ours, theirs.status, resolution, at)
    }

    fn warn(&mut self, ours: &Question, reason: &str) {
        let id = &ours.question_id;
        let message = format!("how {id} was resolved on {} was not taken: {reason}", self.remote);
        let warning = Diagnostic::warning(Code::PulledAnswerIgnored, id, message)
            .hint(format!("see it with `pappra postbox show {id}`"));
        self.imported.diagnostics.push(warning);
    }
}

impl PortableQuestion {
    fn of(tx: &Tx, it: Question) -> TxResult<Self> {
        let id = it.pulled.as_ref().map_or(&it.question_id, |pulled| &pulled.question_id);
        let resolution = it.resolution.as_ref();
        Ok(Self {
            question_id: id.parse()?,
            status: it.status,
            revision: it.revision,
            revised_at: revised_at(tx, &it)?,
            created_at: it.created_at,
            expires_at: it.expires_at,
            mode: it.mode,
            image_count: it.images.len() + it.pulled.as_ref().map_or(0, |it| it.images_left),
            resolved_at: it.resolved_at,
            is_by_person: resolution.is_some_and(|it| matches!(it.by, Actor::Person { .. })),
            selected_values: resolution.map(|it| it.selected_values.clone()).unwrap_or_default(),
            note: resolution.and_then(|it| it.note.clone()),
            question: it.question.prompt,
            ambiguity: it.ambiguity,
            options: it.options,
        })
    }

    fn check_and_mask(&mut self) -> Result<()> {
        let at = format!("/{}", self.question_id);
        let is_answer = self.status == Status::Answered;
        if !self.question_id.as_str().starts_with("q-")
            || !(1..=MOST_REVISIONS).contains(&self.revision)
            || self.image_count > limits::IMAGES
            || (is_answer && !self.is_by_person)
            || (!is_answer && !self.selected_values.is_empty())
        {
            return Err(refuse(&at, "it is no question that Pappra could have stored"));
        }
        let option = |it: &Choice| {
            json!({
                "value": it.value,
                "label": it.label,
                "description": it.description,
                "impact": it.impact,
                "recommended": it.recommended,
            })
        };
        let options: Vec<_> = self.options.iter().map(option).collect();
        let fields =
            json!({ "question": self.question, "ambiguity": self.ambiguity, "options": options });
        let mut draft: Draft = json::convert(fields, "the question")?;
        draft.check(&at, self.mode)?;
        draft.mask_secrets();
        for (ours, masked) in self.options.iter_mut().zip(draft.choices().unwrap_or_default()) {
            *ours = Choice { provenance: ours.provenance, ..masked };
        }
        self.question = draft.question.unwrap_or_default();
        self.ambiguity = draft.ambiguity.unwrap_or_default();
        self.note = person::masked_note(self.note.as_deref())?.0;
        Ok(())
    }
}

/// When the question got its present revision, on whichever machine.
fn revised_at(tx: &Tx, question: &Question) -> TxResult<Timestamp> {
    if let Some(pulled) = question.pulled.as_ref().filter(|it| it.revision == question.revision) {
        return Ok(pulled.revised_at);
    }
    let history = tx.history_of(&question.question_id)?;
    let first = history.iter().find(|entry| entry.revision == question.revision);
    Ok(first.map_or(question.created_at, |entry| entry.at))
}
