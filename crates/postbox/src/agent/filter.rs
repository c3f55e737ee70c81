//! Which rows a scope covers, and pages of them.

use rusqlite::types::Value as Sql;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::AgentTransaction;
use super::transaction::IN_REALM;
use crate::Owner;
use crate::cursor::Cursors;
use crate::transaction::TxResult;

pub(super) const UNREAD: &str = "(status = 'answered' AND first_read IS NULL)";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "QuestionScope")]
pub enum Scope {
    Owner,
    Feature,
    Worktree,
    Repository,
    Global,
}

/// An SQL condition with its parameters. The realm is the first.
#[derive(Serialize)]
pub(super) struct Filter {
    pub condition: String,
    pub values: Vec<String>,
}

impl Filter {
    /// For rows of questions or of sessions; only the former have an owner.
    pub fn new(caller: &AgentTransaction, scope: Scope, owner: Option<&Owner>) -> Self {
        let mut filter = Self { condition: IN_REALM.into(), values: vec![caller.realm.into()] };
        let agent = caller.agent;
        let place = [
            ("project_id = ?", &*agent.project_id),
            ("machine_id = ?", &agent.machine_id),
            ("worktree = ?", &agent.worktree),
            ("feature = ?", agent.feature()),
        ];
        let shared = match scope {
            Scope::Feature => 4,
            Scope::Worktree => 3,
            Scope::Repository => 1,
            Scope::Owner | Scope::Global => 0,
        };
        place[..shared].iter().for_each(|(condition, value)| filter.and(condition, &[value]));
        match owner {
            Some(owner) => filter.and(
                "session_id IN (SELECT id FROM sessions WHERE owner_id = ? AND harness = ?)",
                &[&owner.owner_id, &owner.harness],
            ),
            None if scope == Scope::Owner => filter.and("session_id = ?", &[&caller.session_id]),
            None => {}
        }
        filter
    }

    pub fn and(&mut self, condition: &str, values: &[&str]) {
        self.condition += &format!(" AND ({condition})");
        self.values.extend(values.iter().map(|value| (*value).into()));
    }

    /// A page of `table`, oldest first.
    pub fn page<T>(
        &self,
        caller: &AgentTransaction,
        (table, columns): (&str, &str),
        (cursor, size): (Option<&str>, usize),
        read: impl Fn(&rusqlite::Row) -> TxResult<T>,
    ) -> TxResult<(Vec<T>, Option<String>)> {
        let cursors = Cursors::of((table, columns, self));
        let after = cursors.read(cursor)?.map_or(0, |place| place.after);
        let sql = format!(
            "SELECT {columns}, n FROM {table} WHERE {} AND n > ? ORDER BY n LIMIT {}",
            self.condition,
            size + 1
        );
        let values = self.values.iter().cloned().map(Sql::from).chain([after.into()]);
        let mut statement = caller.tx.prepare(&sql)?;
        let rows = statement
            .query_and_then(rusqlite::params_from_iter(values), |row| -> TxResult<_> {
                Ok((row.get("n")?, read(row)?))
            })?;
        Ok(cursors.page(rows.collect::<TxResult<_>>()?, size))
    }
}
