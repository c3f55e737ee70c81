//! A database transaction, with the agent on whose behalf it runs.

use std::time::Duration;

use pappra_base::json::variant_name;
use pappra_base::{Code, Digest, Error, Timestamp};
use rusqlite::params;

use super::Agent;
use super::identity::SCRIPT_HARNESS;
use crate::chat::ChatDirectories;
use crate::transaction::{Tx, TxResult};
use crate::{Actor, AgentState, Event, Owner, OwnerChangeReason, Question, Session, limits, rows};

/// A session heard from more recently than this is not written again.
const FRESH_FOR: Duration = Duration::from_secs(10);

/// An SQL condition on a row's `realm`, with the caller's as the first parameter.
pub(crate) const IN_REALM: &str = "?1 IN ('', realm)";

/// An SQL condition on a project: an agent token may rename it only if no other token uses it.
pub(super) const MAY_RELABEL: &str = "(?1 = '' OR NOT EXISTS (SELECT 1 FROM sessions WHERE project_id = projects.id AND realm != ?1))";

pub struct AgentTransaction<'a> {
    pub tx: &'a Tx<'a>,
    /// The id of the agent token that the call came with; empty on this machine.
    pub realm: &'a str,
    pub agent: &'a Agent,
    /// It includes the realm, so no token can pass for another's owner.
    pub session_id: String,
    /// By the caller's clock.
    sent_at: Timestamp,
}

impl<'a> AgentTransaction<'a> {
    pub fn new(tx: &'a Tx, realm: &'a str, agent: &'a Agent, sent_at: Timestamp) -> Self {
        let Owner { harness, owner_id } = &agent.owner;
        let session_id =
            format!("s-{:.24}", Digest::of(format!("{realm:?} {harness:?} {owner_id:?}")).hex());
        Self { tx, realm, agent, session_id, sent_at }
    }

    pub fn actor(&self) -> Actor {
        Actor::Agent { owner: self.agent.owner.clone() }
    }

    /// Whether the session reported its end after it sent this call, which arrived late.
    pub fn has_since_ended(&self) -> TxResult<bool> {
        // Bounded, so that a clock that was set back cannot keep a session ended for long.
        let sql = "SELECT 1 FROM sessions WHERE id = ? AND left_at - ? BETWEEN 0 AND ?";
        let bound = limits::OFFLINE_AFTER.as_millis() as i64;
        Ok(self.tx.value::<i64>(sql, (&self.session_id, self.sent_at.millis(), bound))?.is_some())
    }

    /// Stores the caller's machine, project and session, and gives it the open questions of its task's offline sessions.
    pub fn register(&self) -> TxResult<()> {
        if self.has_since_ended()? {
            return Ok(());
        }
        self.register_absent()?;
        self.record_heartbeat(None)?;
        self.inherit(false)
    }

    /// Stores the caller's machine, project and session, which is offline until its first heartbeat.
    pub fn register_absent(&self) -> TxResult<()> {
        let Self { tx, agent, .. } = *self;
        tx.execute(
            "INSERT INTO machines (id, hostname) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET hostname = ?2 WHERE hostname != ?2",
            (&agent.machine_id, &agent.hostname),
        )?;
        // Only this machine may point at a directory here.
        let root = (self.realm.is_empty() && agent.is_workspace).then_some(&agent.worktree);
        let changed = tx.execute(
            &format!(
                "INSERT INTO projects (id, name, description, root, seq) VALUES (?2, ?3, ?4, ?5, 0)
             ON CONFLICT DO UPDATE SET name = ?3, description = ?4, root = ?5
             WHERE (name, description, root) IS NOT (?3, ?4, ?5) AND {MAY_RELABEL}"
            ),
            (self.realm, &agent.project_id, &agent.project_name, &agent.project_description, root),
        )?;
        if changed > 0 {
            tx.execute(
                "UPDATE projects SET seq = ? WHERE id = ?",
                (tx.next_seq()?, &agent.project_id),
            )?;
        }
        let changed = tx.execute(
            "INSERT INTO sessions (id, realm, harness, owner_id, machine_id, project_id, worktree, feature, branch, title,
                state, has_ended, last_seen_at, presence, seq)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, 'unknown', 0, 0, 'offline', 0)
             ON CONFLICT (id) DO UPDATE SET (project_id, worktree, feature, branch, title, has_ended, presence) = (?6, ?7, ?8, ?9, ?10, 0, 'offline')
             WHERE (project_id, worktree, feature, branch, title, has_ended) IS NOT (?6, ?7, ?8, ?9, ?10, 0)",
            params![
                self.session_id,
                self.realm,
                agent.owner.harness,
                agent.owner.owner_id,
                agent.machine_id,
                agent.project_id,
                agent.worktree,
                agent.feature(),
                agent.branch,
                agent.title,
            ],
        )?;
        if changed > 0 {
            self.publish_session()?;
        }
        Ok(())
    }

    /// A heartbeat. It does nothing for a session that is unknown or has ended.
    pub fn record_heartbeat(&self, state: Option<AgentState>) -> TxResult<()> {
        let tx = self.tx;
        let id = &self.session_id;
        let changed = tx.execute(
            "UPDATE sessions SET presence = 'live', state = coalesce(?2, state)
             WHERE id = ?1 AND NOT has_ended AND (presence != 'live' OR state != coalesce(?2, state))",
            (id, state.map(variant_name)),
        )?;
        if changed > 0 {
            self.publish_session()?;
        }
        let sql = "UPDATE sessions SET last_seen_at = ? WHERE id = ? AND NOT has_ended AND last_seen_at < ?";
        tx.execute(sql, (tx.now.millis(), id, tx.ago(FRESH_FOR)))?;
        Ok(())
    }

    pub fn end_session(&self) -> TxResult<()> {
        if self.realm.is_empty() {
            ChatDirectories::of(self.tx.profile, &self.agent.owner).forget_all();
        }
        let sql = "UPDATE sessions SET left_at = ? WHERE id = ?";
        self.tx.execute(sql, (self.sent_at.millis(), &self.session_id))?;
        let sql = "UPDATE sessions SET has_ended = 1, presence = 'offline', state = 'unknown' WHERE id = ? AND NOT has_ended";
        match self.tx.execute(sql, [&self.session_id])? {
            0 => Ok(()),
            _ => self.publish_session(),
        }
    }

    fn publish_session(&self) -> TxResult<()> {
        self.tx.execute(
            "UPDATE sessions SET seq = ? WHERE id = ?",
            (self.tx.next_seq()?, &self.session_id),
        )?;
        Ok(())
    }

    /// The pending and unread questions of the caller's task that other sessions own. Unless `from_anyone`, only offline ones.
    pub fn inheritable_questions(&self, from_anyone: bool) -> TxResult<Vec<Question>> {
        let Some(task) = &self.agent.task else { return Ok(Vec::new()) };
        if !self.agent.is_session {
            return Ok(Vec::new());
        }
        let held: Vec<Question> = self.tx.records(
            "SELECT body FROM questions WHERE realm = ? AND project_id = ? AND task_id = ? AND session_id != ?
                AND (status = 'pending' OR (status = 'answered' AND first_read IS NULL))",
            (self.realm, &self.agent.project_id, task.task_id.as_str(), &self.session_id),
        )?;
        let mut left = Vec::new();
        for question in held {
            if from_anyone || self.is_abandoned(&question)? {
                left.push(question);
            }
        }
        Ok(left)
    }

    fn is_abandoned(&self, question: &Question) -> TxResult<bool> {
        // A script sends no heartbeat, and may come back for its answer at any time.
        if question.owner.harness == SCRIPT_HARNESS || !self.tx.is_offline(&question.session_id)? {
            return Ok(false);
        }
        let last_change =
            self.tx.history_of(&question.question_id)?.into_iter().rev().find_map(|entry| {
                match entry.event {
                    Event::OwnerChanged { previous_owner, reason, .. } => {
                        Some((previous_owner, reason))
                    }
                    _ => None,
                }
            });
        Ok(last_change != Some((self.agent.owner.clone(), OwnerChangeReason::Transfer)))
    }

    pub fn inherit(&self, from_anyone: bool) -> TxResult<()> {
        for mut question in self.inheritable_questions(from_anyone)? {
            self.change_owner(
                &mut question,
                &self.agent.owner,
                &self.session_id,
                OwnerChangeReason::Task,
            )?;
        }
        Ok(())
    }

    pub fn change_owner(
        &self,
        question: &mut Question,
        to: &Owner,
        session_id: &str,
        reason: OwnerChangeReason,
    ) -> TxResult<()> {
        let previous_owner = std::mem::replace(&mut question.owner, to.clone());
        let previous_session = std::mem::replace(&mut question.session_id, session_id.into());
        question.owner_revision += 1;
        ChatDirectories::of(self.tx.profile, &previous_owner).forget(&question.question_id);
        // Wakes both sessions if they are waiting.
        let sql = "UPDATE sessions SET seq = ? WHERE id IN (?, ?)";
        self.tx.execute(sql, (self.tx.next_seq()?, previous_session, session_id))?;
        let event = Event::OwnerChanged { previous_owner, owner: to.clone(), reason };
        self.tx.change(question, self.actor(), event)
    }

    /// By its id, or by the `requestId` that the caller gave it.
    pub fn find(&self, id: &str) -> TxResult<Option<Question>> {
        let sql = format!(
            "SELECT body FROM questions WHERE (id = ?2 OR (creator_session = ?3 AND request_id = ?2)) AND {IN_REALM} ORDER BY id != ?2"
        );
        self.tx.record(&sql, (self.realm, id, &self.session_id))
    }

    pub fn question(&self, id: &str) -> TxResult<Question> {
        Ok(self.find(id)?.ok_or_else(|| rows::unknown(id))?)
    }

    pub fn require_owner(&self, question: &Question) -> TxResult<()> {
        if question.session_id != self.session_id {
            let message = format!("{} belongs to {}", question.question_id, question.owner);
            return Err(Error::conflict(Code::WrongOwner, message)
                .hint("if that owner is offline, take the question over or recover its answer")
                .into());
        }
        Ok(())
    }

    /// Several, if agents with different tokens give the same name.
    pub fn sessions_of(&self, owner: &Owner) -> TxResult<Vec<Session>> {
        let condition = format!("{IN_REALM} AND owner_id = ?2 AND harness = ?3");
        self.tx.sessions(&condition, (self.realm, &owner.owner_id, &owner.harness))
    }
}
