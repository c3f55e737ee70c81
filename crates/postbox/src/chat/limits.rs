//! Question Chat's limits.

use std::time::Duration;

pub const MESSAGE_CHARS: usize = 8000;
pub const REPLY_CHARS: usize = 32_000;
/// The latest of each that a transcript keeps.
pub const MESSAGES: usize = 100;
pub const TOOL_ROWS: usize = 50;
/// Of the earlier conversation that a turn is given.
pub const RECALLED_CHARS: usize = 120_000;
pub const COMMANDS_A_MINUTE: usize = 30;
pub const COMMAND_ID_CHARS: usize = 128;
/// How long a repeated command is recognised.
pub const REPEAT_WINDOW: Duration = Duration::from_secs(300);
/// For a remote agent to reply to a command.
pub const COMMAND_TIME: Duration = Duration::from_secs(10);
/// For a host to start, and so for a chat to open.
pub const OPENING_TIME: Duration = Duration::from_secs(30);
pub const TURN_TIME: Duration = Duration::from_secs(900);

pub const FILE_BYTES: u64 = 64 * 1024;
pub const OUTPUT_BYTES: usize = 16 * 1024;
pub const MATCHES: usize = 100;
pub const ENTRIES: usize = 200;
pub const VISITED: usize = 1000;
pub const DEPTH: usize = 12;
pub const SEARCH_TIME: Duration = Duration::from_secs(5);
pub const QUERY_CHARS: usize = 200;
