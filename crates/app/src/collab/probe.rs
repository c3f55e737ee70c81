//! `collab probe`: a capability card from a handshake with the real host.

use std::time::Duration;

use pappra_base::files::{self, Access};
use pappra_base::json::Record;
use pappra_base::{Context, Digest, Result, Timestamp, Uuid, real_path};
use pappra_collab::{Card, CardEntry, EntryState, EvidenceLevel};
use pappra_hosts::{Host, headless};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Longer than admission accepts a card.
const KEEP_EVIDENCE_FOR: Duration = Duration::from_secs(2 * 3600);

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
struct Handshake {
    at: Timestamp,
    reply: Value,
}

impl Record for Handshake {
    const SCHEMA: &'static str = "pappra/host-probe/1";
}

/// A handshake shows only that the host takes prompts, so `prompt` is the card's one tool.
pub fn probe(context: &Context, ProbeRequest { to: host }: ProbeRequest) -> Result<ProbedCard> {
    let cwd = real_path(&context.cwd)?;
    let program = real_path(&headless::program(context, host)?)?;
    let changed = program.metadata().and_then(|it| it.modified()).ok();
    let configuration_id =
        format!("{:.16}", Digest::of(format!("{program:?} {changed:?} {cwd:?}")).hex());

    context.progress(&format!("probing {}", host.title()));
    let handshake = Handshake { reply: headless::probe(context, host)?, at: context.now() };
    let dir = context.data_dir()?.join("hosts/probes");
    let evidence = dir.join(format!("{host}-{configuration_id}.json"));
    files::remove_older_than(&dir, KEEP_EVIDENCE_FOR)?;
    handshake.write(&evidence, Access::Private)?;

    let card = Card {
        agent_id: format!("{host}-worker"),
        session_id: Uuid::random().to_string(),
        harness: host.name().into(),
        surface: "headless".into(),
        configuration_id,
        cwd,
        observed_at: handshake.at,
        evidence_level: EvidenceLevel::Runtime,
        skills: Vec::new(),
        tools: vec![CardEntry {
            id: "prompt".into(),
            state: EntryState::Callable,
            evidence_ref: Some(evidence.to_string_lossy().into_owned()),
            ..CardEntry::default()
        }],
        evidence_records: Vec::new(),
    };
    Ok(ProbedCard { schema: Card::SCHEMA, card })
}
