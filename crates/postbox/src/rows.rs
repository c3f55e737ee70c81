//! Reads and changes stored questions.
//!
//! Invariant: every change goes through [`Tx::change`], which adds it to the history, and a
//! question leaves `pending` once.

use pappra_base::{Code, Error, Timestamp, text};
use rusqlite::params;

use crate::chat::ChatDirectories;
use crate::transaction::{Tx, TxResult, to_json};
use crate::{Actor, Event, Question, Resolution, Status};

impl Tx<'_> {
    pub fn question(&self, id: &str) -> TxResult<Option<Question>> {
        self.record("SELECT body FROM questions WHERE id = ?", [id])
    }

    /// `fingerprint` tells a repeated request from another with the same id.
    pub fn insert(&self, question: &Question, machine_id: &str, fingerprint: &str) -> TxResult<()> {
        self.execute(
            "INSERT INTO questions (id, creator_session, request_id, fingerprint, machine_id, project_id, worktree, feature,
                task_id, expires_at, realm, session_id, status, seq, summary, body)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, '', '', '', 0, '', '')",
            params![
                question.question_id,
                question.session_id,
                question.request_id,
                fingerprint,
                machine_id,
                question.project_id,
                question.worktree,
                question.feature,
                question.task.as_ref().map(|task| task.task_id.as_str()),
                question.expires_at.map(|at| at.millis()),
            ],
        )?;
        Ok(())
    }

    pub fn change(&self, question: &mut Question, actor: Actor, event: Event) -> TxResult<()> {
        question.updated_at = self.now;
        self.execute(
            "UPDATE questions SET realm = (SELECT realm FROM sessions WHERE id = ?2), session_id = ?2, parent_id = ?3,
                status = ?4, seq = ?5, summary = ?6, body = ?7,
                resolved_seq = coalesce(resolved_seq, iif(?4 = 'pending', NULL, ?5))
             WHERE id = ?1",
            params![
                question.question_id,
                question.session_id,
                question.parent_question_id,
                question.status.as_str(),
                self.next_seq()?,
                to_json(&question.summary())?,
                question.to_stored()?,
            ],
        )?;
        self.add_history(question, actor, event)
    }

    pub fn resolve(
        &self,
        question: &mut Question,
        status: Status,
        resolution: Resolution,
    ) -> TxResult<()> {
        self.resolve_at(question, status, resolution, self.now)
    }

    pub fn resolve_at(
        &self,
        question: &mut Question,
        status: Status,
        resolution: Resolution,
        at: Timestamp,
    ) -> TxResult<()> {
        let actor = resolution.by.clone();
        let is_news = !matches!(actor, Actor::Agent { .. }) || resolution.pulled_from.is_some();
        question.status = status;
        question.resolved_at = Some(at);
        question.resolution = Some(resolution.clone());
        let event = match status {
            Status::Answered => Event::Answered { resolution },
            Status::Cancelled => Event::Cancelled { resolution },
            Status::Superseded => Event::Superseded { resolution },
            Status::Expired => Event::Expired,
            Status::Pending => unreachable!("pending resolves nothing"),
        };
        self.change(question, actor, event)?;
        ChatDirectories::of(self.profile, &question.owner).forget(&question.question_id);
        self.execute(
            "UPDATE questions SET is_news = ? WHERE id = ?",
            (is_news, &question.question_id),
        )?;
        Ok(())
    }

    pub fn expire_due(&self) -> TxResult<()> {
        let sql = "SELECT body FROM questions INDEXED BY questions_expiring WHERE status = 'pending' AND expires_at <= ?";
        for mut question in self.records::<Question>(sql, [self.now.millis()])? {
            let resolution = Resolution::new(&question, Actor::Clock, None);
            self.resolve(&mut question, Status::Expired, resolution)?;
        }
        Ok(())
    }

    /// Each with its status and how many levels below it lies.
    pub fn descendants(&self, id: &str) -> TxResult<Vec<Descendant>> {
        let mut statement = self.prepare_cached(
            "WITH RECURSIVE below (id, status, depth) AS (
                SELECT id, status, 1 FROM questions WHERE parent_id = ?
                UNION ALL
                SELECT child.id, child.status, depth + 1 FROM questions child JOIN below ON child.parent_id = below.id
             ) SELECT id, status = 'pending', depth FROM below",
        )?;
        let rows = statement.query_map([id], |row| {
            Ok(Descendant {
                id: row.get(0)?,
                is_pending: row.get(1)?,
                depth: row.get::<_, u32>(2)? as usize,
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn open_descendants(&self, id: &str) -> TxResult<Vec<String>> {
        Ok(self.descendants(id)?.into_iter().filter(|it| it.is_pending).map(|it| it.id).collect())
    }
}

pub struct Descendant {
    pub id: String,
    pub is_pending: bool,
    pub depth: usize,
}

pub(crate) fn unknown(id: &str) -> Error {
    Error::not_found(
        Code::QuestionNotFound,
        format!("there is no question `{}`", text::clip(id, 80)),
    )
    .hint("list the questions with `pappra postbox list`")
}
