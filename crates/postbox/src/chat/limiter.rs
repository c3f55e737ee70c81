//! Drops repeated chat commands, and limits their rate.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use pappra_base::{Code, Error, Result};

use super::limits::{COMMAND_ID_CHARS, COMMANDS_A_MINUTE, REPEAT_WINDOW};

const MINUTE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct CommandLimiter(VecDeque<(Instant, String)>);

impl CommandLimiter {
    /// Runs `command` unless one with this id has succeeded before.
    pub fn once(&mut self, id: &str, command: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        crate::limits::filled("/clientCommandId", id, COMMAND_ID_CHARS)?;
        self.0.retain(|(at, _)| at.elapsed() < REPEAT_WINDOW);
        if self.0.iter().all(|(_, seen)| seen != id) {
            command(self)?;
            self.0.push_back((Instant::now(), id.into()));
        }
        Ok(())
    }

    /// For a message. Stopping is never refused.
    pub fn check_rate(&self) -> Result<()> {
        let oldest_counted = self.0.iter().rev().nth(COMMANDS_A_MINUTE - 1);
        match oldest_counted.and_then(|(at, _)| MINUTE.checked_sub(at.elapsed())) {
            Some(left) => Err(Error::unavailable(
                Code::RateLimited,
                format!("a chat takes {COMMANDS_A_MINUTE} commands a minute"),
            )
            .hint(format!("try again in {} seconds", left.as_secs() + 1))),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeat_is_skipped_and_the_thirty_first_is_refused() {
        let mut limiter = CommandLimiter::default();
        let mut runs = 0;
        for id in (0..COMMANDS_A_MINUTE).chain([0]) {
            let count = |limiter: &CommandLimiter| {
                runs += 1;
                limiter.check_rate()
            };
            limiter.once(&id.to_string(), count).unwrap();
        }
        assert_eq!(runs, COMMANDS_A_MINUTE);
        assert_eq!(
            limiter.once("new", CommandLimiter::check_rate).unwrap_err().code,
            Code::RateLimited
        );
    }
}
