//! A capability card from greeting the real host.

use std::time::Duration;

use pappra_base::files::{self, Access};
use pappra_base::json::Record;
use pappra_base::{Context, Digest, Result, Timestamp, Uuid, real_path};
use pappra_collab::{Card, CardEntry};
use pappra_hosts::Host;
use pappra_hosts::{headless, wiring};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Admission takes a card of up to 30 minutes.
const FRESH_FOR: Duration = Duration::from_secs(25 * 60);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProbeRequest {
    pub to: Host,
}

#[derive(Serialize, JsonSchema)]
pub struct ProbedCard {
    schema: &'static str,
    #[serde(flatten)]
    card: Card,
}

/// What the host said, kept as the card's evidence.
#[derive(Serialize, Deserialize)]
struct Greeting {
    at: Timestamp,
    reply: Value,
}

impl Record for Greeting {
    const SCHEMA: &'static str = "pappra/host-probe/1";
}

pub fn probe(context: &Context, request: ProbeRequest) -> Result<ProbedCard> {
    Ok(ProbedCard { schema: Card::SCHEMA, card: card(context, request.to, Duration::ZERO)? })
}

pub(super) fn recent_card(context: &Context, host: Host) -> Result<Card> {
    card(context, host, FRESH_FOR)
}

/// A greeting shows only that the host takes prompts, so `prompt` is the card's one tool.
fn card(context: &Context, host: Host, fresh_for: Duration) -> Result<Card> {
    let cwd = real_path(&context.cwd)?;
    let program = wiring::find(context, host).and_then(|path| real_path(&path).ok());
    let changed =
        program.as_ref().and_then(|path| path.metadata().and_then(|it| it.modified()).ok());
    let configuration_id =
        format!("{:.16}", Digest::of(format!("{program:?} {changed:?} {cwd:?}")).hex());
    let dir = context.data_dir()?.join("hosts/probes");
    let file = dir.join(format!("{host}-{configuration_id}.json"));
    let observed_at =
        match Greeting::read(&file).ok().flatten().filter(|it| it.at.age() < fresh_for) {
            Some(known) => known.at,
            None => {
                context.progress(&format!("probing {}", host.title()));
                let greeting =
                    Greeting { reply: headless::probe(context, host)?, at: Timestamp::now() };
                files::remove_older_than(&dir, 4 * FRESH_FOR)?;
                greeting.write(&file, Access::Private)?;
                greeting.at
            }
        };
    let evidence_ref = Some(file.to_string_lossy().into_owned());
    Ok(Card {
        agent_id: format!("{host}-worker"),
        session_id: Uuid::random().to_string(),
        harness: host.name().into(),
        surface: "headless".into(),
        configuration_id,
        cwd,
        observed_at,
        evidence_level: "runtime".into(),
        skills: Vec::new(),
        tools: vec![CardEntry {
            id: "prompt".into(),
            state: "callable".into(),
            evidence_ref,
            ..CardEntry::default()
        }],
        evidence_records: Vec::new(),
    })
}
