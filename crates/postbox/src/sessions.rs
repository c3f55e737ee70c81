//! Owners' sessions, with their machines and projects.
//!
//! Invariant: presence follows from when a session was last heard from, and nothing else.

use std::path::PathBuf;

use pappra_base::{Code, Error, Result, Timestamp, text};
use rusqlite::{Params, Row};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::transaction::{Tx, TxResult};
use crate::{Owner, Postbox, limits};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "PostboxSession")]
pub struct Session {
    pub session_id: String,
    pub owner: Owner,
    pub machine_id: String,
    pub machine_name: String,
    pub project_id: String,
    pub branch: Option<String>,
    pub worktree: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub state: AgentState,
    pub presence: Presence,
    pub last_seen_at: Timestamp,
    /// The host reported its end.
    pub has_ended: bool,
    /// It comes through an agent token.
    pub is_remote: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "PostboxProject")]
pub struct Project {
    pub project_id: String,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub icon_id: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentState {
    Working,
    Blocked,
    WaitingForPostbox,
    Idle,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    Live,
    Stale,
    Offline,
}

impl Session {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let last_seen_at = Timestamp::from_millis(row.get("last_seen_at")?);
        let has_ended = row.get("has_ended")?;
        let presence = match last_seen_at.age() {
            silence if has_ended || silence >= limits::OFFLINE_AFTER => Presence::Offline,
            silence if silence >= limits::STALE_AFTER => Presence::Stale,
            _ => Presence::Live,
        };
        Ok(Self {
            session_id: row.get("id")?,
            owner: Owner { harness: row.get("harness")?, owner_id: row.get("owner_id")? },
            machine_id: row.get("machine_id")?,
            machine_name: row.get("machine_name")?,
            project_id: row.get("project_id")?,
            branch: row.get("branch")?,
            worktree: row.get("worktree")?,
            title: row.get("title")?,
            state: serde_json::from_value(row.get::<_, String>("state")?.into())
                .unwrap_or(AgentState::Unknown),
            presence,
            last_seen_at,
            has_ended,
            is_remote: !row.get::<_, String>("realm")?.is_empty(),
        })
    }
}

impl Tx<'_> {
    /// Those that meet an SQL condition, oldest first.
    pub fn sessions(&self, condition: &str, params: impl Params) -> TxResult<Vec<Session>> {
        let mut statement = self.prepare_cached(&format!(
            "SELECT *, (SELECT coalesce(display_name, hostname) FROM machines WHERE id = machine_id) AS machine_name
             FROM sessions WHERE {condition} ORDER BY +n"
        ))?;
        Ok(statement.query_map(params, Session::from_row)?.collect::<Result<_, _>>()?)
    }

    pub fn session(&self, id: &str) -> TxResult<Option<Session>> {
        Ok(self.sessions("id = ?", [id])?.pop())
    }

    pub fn is_offline(&self, session_id: &str) -> TxResult<bool> {
        Ok(self.session(session_id)?.is_none_or(|it| it.presence == Presence::Offline))
    }

    pub fn projects(&self, condition: &str, params: impl Params) -> TxResult<Vec<Project>> {
        let mut statement = self.prepare_cached(&format!(
            "SELECT id, coalesce(display_name, name), description, icon_id FROM projects WHERE {condition}"
        ))?;
        let rows = statement.query_map(params, |row| {
            Ok(Project {
                project_id: row.get(0)?,
                name: row.get(1)?,
                description: row.get(2)?,
                icon_id: row.get(3)?,
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}

impl Postbox {
    pub fn session(&self, id: &str) -> Result<Option<Session>> {
        self.read(|tx| tx.session(id))
    }

    pub fn rename_machine(&self, id: &str, display_name: &str) -> Result<()> {
        let name = checked(display_name)?;
        self.write(|tx| {
            let found =
                tx.execute("UPDATE machines SET display_name = ? WHERE id = ?", (name, id))?;
            tx.execute("UPDATE sessions SET seq = ? WHERE machine_id = ?", (tx.next_seq()?, id))?;
            let missing = || Error::not_found(Code::MachineNotFound, "there is no such machine");
            Ok((found > 0).then_some(()).ok_or_else(missing)?)
        })
    }

    pub fn rename_project(&self, id: &str, display_name: &str) -> Result<()> {
        let name = checked(display_name)?;
        self.write(|tx| {
            let sql = "UPDATE projects SET display_name = ?, seq = ? WHERE id = ?";
            let found = tx.execute(sql, (name, tx.next_seq()?, id))?;
            let missing = || Error::not_found(Code::ProjectNotFound, "there is no such project");
            Ok((found > 0).then_some(()).ok_or_else(missing)?)
        })
    }

    pub fn projects(&self) -> Result<Vec<Project>> {
        self.read(|tx| tx.projects("true", []))
    }

    /// The directories on this machine from which agents have asked, each after its project's id.
    pub fn checkouts(&self) -> Result<Vec<(String, PathBuf)>> {
        self.read(|tx| {
            let mut statement = tx.prepare_cached(
                "SELECT id, root FROM projects WHERE root IS NOT NULL
                 UNION SELECT project_id, worktree FROM sessions WHERE realm = ''",
            )?;
            let rows = statement
                .query_map([], |row| Ok((row.get(0)?, row.get::<_, String>(1)?.into())))?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }
}

fn checked(display_name: &str) -> Result<String> {
    limits::filled("/displayName", display_name, limits::NAME_CHARS)?;
    Ok(text::one_line(display_name))
}
