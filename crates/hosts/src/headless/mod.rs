//! Runs a host without its interface, for one request.
//!
//! Invariant: the user's model, settings and trust are left as they are, read or write access
//! being the only override, and no approval is ever answered. What a host acknowledges proves
//! nothing: a worker has stopped when its processes are gone.

mod claude;
mod codex;
mod opencode;
mod pi;
mod process;
mod worker;

use std::path::PathBuf;

use pappra_base::{Context, Host, Result};
use serde_json::Value;

pub use process::RUN_VARIABLE;
pub use worker::{Ended, Worker, probe};

pub struct Launch {
    pub cwd: PathBuf,
    pub may_write: bool,
    /// Marks every process of the run.
    pub run_id: String,
    /// The id that the session should have, and where it is kept, for a host that can be told.
    pub session: Option<(String, PathBuf)>,
    /// Without one, the host is only greeted.
    pub prompt: Option<String>,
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
    fn invocation(&self, context: &Context, launch: &Launch) -> Result<Invocation>;
    /// A message that costs no model call, and whose reply shows that the host is ready.
    fn greeting(&self) -> Value;
    fn hear(&mut self, line: &Value, run: &mut Run);
    fn steer(&mut self, text: &str, run: &mut Run);
    fn cancel(&mut self, run: &mut Run);
}

type Invocation = (Vec<String>, Option<(&'static str, String)>);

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
    /// The tools that the worker has begun to use since progress was last shown.
    activity: Vec<String>,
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
