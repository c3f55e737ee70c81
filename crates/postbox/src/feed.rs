//! What a viewer reads: the queue, its changes, and what was resolved.

use std::time::Duration;

use pappra_base::json::variant_name;
use pappra_base::{Code, Error, Result, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use crate::cursor::Cursors;
use crate::search::Search;
use crate::transaction::{Tx, TxResult};
use crate::{Postbox, Project, Question, Session, Status, Summary, limits};

const HISTORY_PAGE: usize = 50;
const HAS_PENDING: &str =
    "EXISTS (SELECT 1 FROM questions WHERE session_id = sessions.id AND status = 'pending')";
const AMONG: &str = "id IN (SELECT value FROM json_each(?))";

/// Every pending question, whole.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "PostboxState")]
pub struct State {
    pub sessions: Vec<Session>,
    pub projects: Vec<Project>,
    pub requests: Vec<Question>,
    pub timestamp: Timestamp,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "PostboxChanges")]
pub struct Changes {
    pub cursor: i64,
    pub requests: Vec<Summary>,
    pub sessions: Vec<Session>,
    pub projects: Vec<Project>,
    /// Sessions that have been offline for too long to show.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hidden_sessions: Vec<String>,
    /// With any change to a project, the ids of all, since one may have been merged into another.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub project_ids: Vec<String>,
}

/// Resolved questions, latest first, with their sessions and projects.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "PostboxHistory")]
pub struct HistoryPage {
    pub requests: Vec<Question>,
    pub sessions: Vec<Session>,
    pub projects: Vec<Project>,
    pub next_cursor: Option<String>,
}

/// For offline sessions. Questions, answers and their images are kept for good.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// Unless it has a pending question.
    pub hide_after: Duration,
    /// Unless a question refers to it.
    pub delete_after: Duration,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            hide_after: Duration::from_secs(86_400),
            delete_after: Duration::from_secs(30 * 86_400),
        }
    }
}

impl Postbox {
    pub fn state(&self) -> Result<State> {
        self.read(|tx| {
            Ok(State {
                sessions: shown_sessions(tx, 0)?,
                projects: tx.projects("true", [])?,
                requests: tx.records(
                    "SELECT body FROM questions WHERE status = 'pending' ORDER BY n",
                    [],
                )?,
                timestamp: tx.now,
            })
        })
    }

    /// Without a cursor, everything that is pending.
    pub fn changes_since(&self, cursor: Option<i64>) -> Result<Changes> {
        self.read(|tx| {
            let since = cursor.unwrap_or(0);
            let (requests, hidden_sessions) = match cursor {
                None => {
                    let sql = "SELECT summary FROM questions WHERE status = 'pending' ORDER BY n";
                    (tx.records(sql, [])?, Vec::new())
                }
                Some(_) => (
                    tx.records(
                        "SELECT summary FROM questions WHERE seq > ? ORDER BY seq",
                        [since],
                    )?,
                    tx.column(
                        "SELECT id FROM sessions WHERE seq > ? AND presence = 'hidden'",
                        [since],
                    )?,
                ),
            };
            let sessions = shown_sessions(tx, since)?;
            let projects = tx.projects("seq > ?", [since])?;
            let project_ids = match cursor.is_some() && !projects.is_empty() {
                true => tx.column("SELECT id FROM projects", [])?,
                false => Vec::new(),
            };
            let cursor = tx.seq()?;
            Ok(Changes { cursor, requests, sessions, projects, hidden_sessions, project_ids })
        })
    }

    /// Whether a session or one of its questions has changed since the cursor.
    pub fn has_changed(&self, realm: &str, session_id: &str, cursor: i64) -> Result<bool> {
        let sql = "SELECT seq > ?3 OR EXISTS (SELECT 1 FROM questions WHERE seq > ?3 AND +session_id = ?2)
                   FROM sessions WHERE id = ?2 AND ?1 IN ('', realm)";
        let unknown =
            || Error::not_found(Code::OwnerNotFound, "the postbox does not know that session");
        self.read(|tx| tx.value(sql, (realm, session_id, cursor)))?.ok_or_else(unknown)
    }

    /// Fails unless the realm may see the session.
    pub fn check_session(&self, realm: &str, session_id: &str) -> Result<()> {
        self.has_changed(realm, session_id, i64::MAX).map(drop)
    }

    /// Oldest first.
    pub fn questions(&self, status: Option<Status>) -> Result<Vec<Question>> {
        let sql = "SELECT body FROM questions WHERE status = coalesce(?, status) ORDER BY n";
        self.read(|tx| tx.records(sql, [status.map(Status::as_str)]))
    }

    /// A question is found if each word of `search` is in its text, the answer that was given or its project's name.
    pub fn history(&self, search: &str, cursor: Option<&str>) -> Result<HistoryPage> {
        limits::at_most("/search", search, limits::KEY_CHARS)?;
        let cursors = Cursors::of(("history", search));
        let before = cursors.read(cursor)?.map_or(i64::MAX, |place| place.after);
        let search = Search::new(search);
        self.read(|tx| {
            let mut statement = tx.prepare(
                "SELECT resolved_seq, body, (SELECT coalesce(display_name, name) FROM projects WHERE id = project_id)
                 FROM questions WHERE resolved_seq < ? ORDER BY resolved_seq DESC",
            )?;
            let mut rows = statement.query([before])?;
            let mut found = Vec::new();
            while let (Some(row), true) = (rows.next()?, found.len() <= HISTORY_PAGE) {
                let question: Question = serde_json::from_str(&row.get::<_, String>(1)?)?;
                if search.finds(&question, &row.get::<_, String>(2)?) {
                    found.push((row.get(0)?, question));
                }
            }
            let (requests, next_cursor) = cursors.page(found, HISTORY_PAGE);
            let ids = |id: fn(&Question) -> &String| serde_json::to_string(&requests.iter().map(id).collect::<Vec<_>>());
            let sessions = tx.sessions(AMONG, [ids(|it| &it.session_id)?])?;
            let projects = tx.projects(AMONG, [ids(|it| &it.project_id)?])?;
            Ok(HistoryPage { requests, sessions, projects, next_cursor })
        })
    }

    /// Updates presence, and deletes old sessions, receipts and images. It writes nothing unless something is due.
    pub fn sweep(&self, retention: Retention) -> Result<()> {
        self.read(|tx| {
            let mark = |id: &str, presence: String| -> TxResult<()> {
                let sql = "UPDATE sessions SET presence = ?, seq = ? WHERE id = ?";
                Ok(tx.execute(sql, (presence, tx.next_seq()?, id)).map(drop)?)
            };
            for told in ["live", "stale"] {
                for session in tx.sessions("presence = ?", [told])? {
                    if variant_name(session.presence) != told {
                        mark(&session.session_id, variant_name(session.presence))?;
                    }
                }
            }
            let old = format!("SELECT id FROM sessions WHERE presence = 'offline' AND last_seen_at < ? AND NOT {HAS_PENDING}");
            for id in tx.column::<String>(&old, [tx.ago(retention.hide_after)])? {
                mark(&id, "hidden".into())?;
            }
            tx.execute(
                "DELETE FROM sessions WHERE presence = 'hidden' AND last_seen_at < ?
                    AND NOT EXISTS (SELECT 1 FROM questions WHERE session_id = sessions.id)
                    AND NOT EXISTS (SELECT 1 FROM questions WHERE creator_session = sessions.id)",
                [tx.ago(retention.delete_after)],
            )?;
            tx.execute("DELETE FROM receipts WHERE at < ?", [tx.ago(limits::RECEIPT_FOR)])?;
            tx.drop_lapsed_images()
        })
    }
}

impl Tx<'_> {
    pub fn ago(&self, time: Duration) -> i64 {
        self.now.millis().saturating_sub(time.as_millis().try_into().unwrap_or(i64::MAX))
    }
}

fn shown_sessions(tx: &Tx, since: i64) -> TxResult<Vec<Session>> {
    tx.sessions(&format!("seq > ? AND (presence != 'hidden' OR {HAS_PENDING})"), [since])
}
