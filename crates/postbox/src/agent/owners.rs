//! Who else asks here, and whether they are present.

use pappra_base::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::filter::{Filter, UNREAD};
use super::{AgentTransaction, Call, Scope};
use crate::cursor::page_size;
use crate::transaction::TxResult;
use crate::{AgentState, Owner, Presence, limits};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ListOwners {
    scope: Option<OwnerScope>,
    include_inactive: Option<bool>,
    cursor: Option<String>,
    page_size: Option<usize>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum OwnerScope {
    Feature,
    Worktree,
    Repository,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OwnerList {
    owners: Vec<ListedOwner>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListedOwner {
    owner: Owner,
    presence: Presence,
    active_question_count: u32,
    unread_answer_count: u32,
}

impl Call for ListOwners {
    const NAME: &'static str = "list_postbox_owners";
    type Reply = OwnerList;

    fn run(self, caller: &AgentTransaction) -> TxResult<OwnerList> {
        let scope = match self.scope.unwrap_or(OwnerScope::Feature) {
            OwnerScope::Feature => Scope::Feature,
            OwnerScope::Worktree => Scope::Worktree,
            OwnerScope::Repository => Scope::Repository,
        };
        let count = |which: &str| {
            format!("(SELECT count(*) FROM questions WHERE session_id = sessions.id AND {which})")
        };
        let active = count("status = 'pending'");
        let unread = count(UNREAD);
        let mut filter = Filter::new(caller, scope, None);
        if self.include_inactive != Some(true) {
            let heard = format!(
                "unixepoch('subsec') * 1000 - last_seen_at < {}",
                limits::OFFLINE_AFTER.as_millis()
            );
            filter.and(&format!("(NOT has_ended AND {heard}) OR {active} + {unread} > 0"), &[]);
        }
        let page = (self.cursor.as_deref(), page_size(self.page_size, 50, 100)?);
        let (owners, next_cursor) =
            filter.page(caller, ("sessions", &format!("id, {active}, {unread}")), page, |row| {
                let session = caller
                    .tx
                    .session(&row.get::<_, String>(0)?)?
                    .ok_or(rusqlite::Error::QueryReturnedNoRows)?;
                Ok(ListedOwner {
                    owner: session.owner,
                    presence: session.presence,
                    active_question_count: row.get(1)?,
                    unread_answer_count: row.get(2)?,
                })
            })?;
        Ok(OwnerList { owners, next_cursor })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "GetOwnerStatus")]
pub struct OwnerStatus {
    owners: Vec<Owner>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct OwnerStatuses {
    owners: Vec<OwnerPresence>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OwnerPresence {
    owner: Owner,
    presence: Presence,
    state: AgentState,
    /// Null for an owner that was never heard from.
    last_seen_at: Option<Timestamp>,
}

impl Call for OwnerStatus {
    const NAME: &'static str = "get_postbox_owner_status";
    type Reply = OwnerStatuses;

    fn run(self, caller: &AgentTransaction) -> TxResult<OwnerStatuses> {
        limits::count("/owners", self.owners.len(), 1, limits::LOOKUPS)?;
        let status = |owner: Owner| {
            let session = caller.sessions_of(&owner)?.into_iter().max_by_key(|it| it.last_seen_at);
            let present = session.as_ref().filter(|it| it.presence != Presence::Offline);
            Ok(OwnerPresence {
                owner,
                presence: present.map_or(Presence::Offline, |it| it.presence),
                state: present.map_or(AgentState::Unknown, |it| it.state),
                last_seen_at: session.map(|it| it.last_seen_at),
            })
        };
        Ok(OwnerStatuses { owners: self.owners.into_iter().map(status).collect::<TxResult<_>>()? })
    }
}
