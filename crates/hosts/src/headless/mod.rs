//! Runs a host without its interface, for one request.
//!
//! Invariant: unless a run is confined, the user's model and settings are left as they are, read or
//! write access being the only override. Trust is never changed, and no approval is ever answered. What a host acknowledges proves
//! nothing: a worker has stopped when its processes are gone.

mod claude;
mod codex;
mod opencode;
mod opencode_config;
mod pi;
mod worker;

use std::path::PathBuf;

use pappra_base::{Context, Host, Result};
use serde_json::Value;

pub use worker::{Ended, Worker, models, probe};

/// Holds the run's id in every process of the run.
pub const RUN_VARIABLE: &str = "PAPPRA_RUN_ID";

/// The hosts that take a list of the only tools to offer, and can run without keeping a session.
/// Codex keeps its script runner and its sub-agents with every feature turned off.
pub const CONFINABLE: [Host; 3] = [Host::Pi, Host::Claude, Host::OpenCode];

pub struct Launch {
    pub cwd: PathBuf,
    pub may_write: bool,
    /// Marks every process of the run.
    pub run_id: String,
    /// The id that the session should have, and where it is kept, for a host that can be told.
    pub session: Option<(String, PathBuf)>,
    /// Without one, the host is only greeted.
    pub prompt: Option<String>,
    /// Only for a host in [`CONFINABLE`].
    pub confinement: Option<Confinement>,
}

/// A run that has our instructions and tools in place of the user's, and of which the host keeps nothing.
pub struct Confinement {
    pub instructions: String,
    pub tools: Vec<&'static str>,
    /// The directory of the modules that give the tools to Pi and OpenCode.
    pub modules: PathBuf,
    /// The command that gives them over MCP.
    pub server: Vec<PathBuf>,
    /// As `provider/model-id`.
    pub model: Option<String>,
    pub effort: Option<String>,
}

/// What a host offers, as `provider/model-id`, and what it would use.
#[derive(Clone, Default)]
pub struct Models {
    pub available: Vec<String>,
    pub chosen: Option<String>,
    pub effort: Option<String>,
}

/// What a worker does, as it does it. Only a confined one is sure to give more than `ToolStarted`.
pub enum Heard {
    Text(String),
    MessageEnded,
    ToolStarted { id: String, name: String, input: Value },
    ToolEnded { id: String, has_failed: bool },
}

impl Heard {
    fn tool(id: &Value, name: &Value, input: &Value) -> Self {
        Self::ToolStarted { id: text(id).into(), name: text(name).into(), input: input.clone() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// A final answer to this prompt, with no tool call pending.
    Answered(String),
    Failed(String),
    Aborted,
    /// The host asked for an approval.
    NeedsInput(String),
    Unknown(String),
}

impl Ending {
    fn answer(text: &str) -> Self {
        match text.trim() {
            "" => Self::Unknown("the host ended without an answer".into()),
            text => Self::Answered(text.into()),
        }
    }
}

/// One host's side of the conversation. It does no I/O.
trait Protocol: Send {
    /// The arguments and the extra environment.
    fn invocation(&mut self, context: &Context, launch: &Launch) -> Result<Invocation>;
    /// A message that costs no model call, and whose reply shows that the host is ready.
    fn greeting(&self) -> Value;
    fn hear(&mut self, line: &Value, run: &mut Run);
    fn steer(&mut self, text: &str, run: &mut Run);
    fn cancel(&mut self, run: &mut Run);
}

type Invocation = (Vec<String>, Vec<(&'static str, String)>);

fn protocol(host: Host) -> Box<dyn Protocol> {
    match host {
        Host::Claude => Box::<claude::Claude>::default(),
        Host::Codex => Box::<codex::Codex>::default(),
        Host::Pi => Box::<pi::Pi>::default(),
        Host::OpenCode => Box::<opencode::OpenCode>::default(),
    }
}

/// What a protocol reads and writes.
#[derive(Default)]
struct Run {
    cwd: PathBuf,
    may_write: bool,
    /// Taken when it is sent.
    prompt: Option<String>,
    /// The host's reply to the greeting.
    greeted: Option<Value>,
    session: Option<String>,
    outbox: Vec<Value>,
    /// Since it was last taken.
    heard: Vec<Heard>,
    models: Models,
    ending: Option<Ending>,
}

impl Run {
    /// The first ending stands.
    fn end(&mut self, ending: Ending) {
        self.ending.get_or_insert(ending);
    }
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
