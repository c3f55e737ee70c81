//! Reads the trails that 0.2.0 kept in place of session records: a few requests and the last reply.

use pappra_base::HostId;
use pappra_base::json::Record;
use pappra_workspace::Workspace;
use serde::{Deserialize, Serialize};

use super::record::{Message, SessionRecord, TurnEnd, kept};

pub const DIR: &str = "trails";

#[derive(Serialize, Deserialize)]
struct Trails {
    sessions: Vec<Trail>,
}

impl Record for Trails {
    const SCHEMA: &'static str = "pappra/trails/1";
}

#[derive(Serialize, Deserialize)]
struct Trail {
    host: HostId,
    session: String,
    requests: Vec<Message>,
    reply: Option<Message>,
}

pub fn read(workspace: &Workspace) -> Vec<SessionRecord> {
    let path = workspace.store().join(DIR).join(format!("{}.json", workspace.machine.checkout_id));
    let trails = Trails::read(&path).ok().flatten().map(|it| it.sessions).unwrap_or_default();
    trails.into_iter().filter_map(into_record).collect()
}

fn into_record(trail: Trail) -> Option<SessionRecord> {
    // 0.2.0 masked less.
    let masked = |message: Message| Message { text: kept(&message.text, usize::MAX), ..message };
    let prompted_at = trail.requests.last()?.at;
    let replied_at = trail.reply.as_ref().map(|reply| reply.at).filter(|at| *at >= prompted_at);
    let empty = SessionRecord::new(trail.host, &trail.session, trail.requests.first()?.at);
    Some(SessionRecord {
        updated_at: replied_at.unwrap_or(prompted_at),
        requests: trail.requests.into_iter().map(masked).collect(),
        prompted_at: Some(prompted_at),
        reply: trail.reply.map(masked),
        turn_end: replied_at.and(Some(TurnEnd::Finished)),
        turn_ended_at: replied_at,
        ..empty
    })
}
