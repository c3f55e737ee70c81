//! Question Chat: a person talks one pending question over before deciding.
//!
//! Invariant: a transcript lies only in its own private directory on the asker's machine, never in
//! the store. A chat can add an option, and can resolve nothing.

mod engine;
pub mod evidence;
mod hosts;
mod limiter;
pub mod limits;
mod model_error;
pub mod prompt;
mod proposal;
mod relay;
pub(crate) mod relay_client;
mod settings;
mod storage;
mod transcript;
mod turn;

use serde::{Deserialize, Serialize};

pub use self::engine::Chats;
pub use self::hosts::{ChatHosts, HostModels, RunningTurn, TurnEvent, TurnOutcome};
use self::limiter::CommandLimiter;
pub use self::prompt::Message;
pub use self::proposal::{Proposal, Proposed};
pub use self::relay::{Poll, RelayReport, Relayed};
pub use self::settings::{ChatSettings, Effort, Settings};
pub use self::storage::{ChatDirectories, StoredChat};
pub use self::transcript::{ChatEvent, ChatState, Item, Role, ToolStatus, Transcript};
use crate::Question;

/// Names the chat's directory to the processes of its turn.
pub const CHAT_DIR_VARIABLE: &str = "PAPPRA_CHAT";

/// What the person asks of a chat, with all that its machine needs to do it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Command {
    pub question: Question,
    pub settings: ChatSettings,
    pub action: Action,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Activate,
    Read,
    /// Deletes the conversation, and chooses the host and the model anew.
    Restart,
    Message(Message),
    Stop(Stop),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Stop {
    pub client_command_id: String,
}
