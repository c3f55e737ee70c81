//! When to remind an agent to save a checkpoint.

use std::time::Duration;

use pappra_base::{Context, Digest, Id, Timestamp, text};
use serde::{Deserialize, Serialize};

const MINUTE: Duration = Duration::from_secs(60);
/// Finding the changed files scans the tree, so it is repeated only after one of these two.
const SCAN_AFTER_PROMPTS: u32 = 3;
const SCAN_AFTER: Duration = MINUTE.saturating_mul(2);
/// Remind once this many files have changed since the last checkpoint.
const MANY_FILES: usize = 5;
/// Remind of any changed file once the last checkpoint is this old.
const OLD_CHECKPOINT: Duration = MINUTE.saturating_mul(15);
/// A reminder that was ignored is repeated only after both of these.
const REPEAT_AFTER_PROMPTS: u32 = 10;
const REPEAT_AFTER: Duration = MINUTE.saturating_mul(30);

/// What has changed since the active task's last checkpoint.
pub struct UnsavedWork {
    pub task: Id,
    pub checkpoint_at: Timestamp,
    pub changed_files: usize,
    /// Equal for equal states of the code.
    pub code_state: Digest,
}

/// What one session remembers between prompts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReminderState {
    #[serde(rename = "looked")]
    last_scan: Option<PromptTime>,
    #[serde(rename = "reminded")]
    last_reminder: Option<PromptTime>,
    /// The state of the code that the session's last brief described.
    #[serde(rename = "toldOf")]
    pub briefed_code_state: Option<Digest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct PromptTime {
    at: Timestamp,
    /// Counts the session's prompts.
    prompt: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub enum NoReminder {
    ScannedRecently,
    NoActiveTask,
    TooFewChanges,
    RemindedRecently,
    /// The changes were there when the session began, so they are not its work.
    ChangesWereInTheBrief,
}

impl ReminderState {
    /// The line to give the agent with its `prompt`th prompt. `scan` gives `None` without an active task.
    pub fn on_prompt(
        &mut self,
        context: &Context,
        prompt: u32,
        scan: impl FnOnce() -> Option<UnsavedWork>,
    ) -> Result<String, NoReminder> {
        let now = PromptTime { at: context.now(), prompt };
        let prompts_since = |then: PromptTime| prompt.saturating_sub(then.prompt);
        if let Some(last) = self.last_scan
            && prompts_since(last) < SCAN_AFTER_PROMPTS
            && now.at.since(last.at) < SCAN_AFTER
        {
            return Err(NoReminder::ScannedRecently);
        }
        self.last_scan = Some(now);

        let work = scan().ok_or(NoReminder::NoActiveTask)?;
        let is_old = now.at.since(work.checkpoint_at) >= OLD_CHECKPOINT;
        if work.changed_files < if is_old { 1 } else { MANY_FILES } {
            return Err(NoReminder::TooFewChanges);
        }
        if let Some(last) = self.last_reminder
            && last.at > work.checkpoint_at
            && (prompts_since(last) < REPEAT_AFTER_PROMPTS || now.at.since(last.at) < REPEAT_AFTER)
        {
            return Err(NoReminder::RemindedRecently);
        }
        if self.briefed_code_state == Some(work.code_state) {
            return Err(NoReminder::ChangesWereInTheBrief);
        }
        self.last_reminder = Some(now);
        Ok(format!(
            "Pappra: {} changed since the last checkpoint of {} ({}); save one when you reach a good point.",
            text::count(work.changed_files, "file"),
            work.task,
            work.checkpoint_at.ago_at(now.at)
        ))
    }
}

#[cfg(test)]
mod tests {
    use pappra_base::Env;

    use super::NoReminder::*;
    use super::*;

    #[derive(Default)]
    struct Session {
        state: ReminderState,
        checkpoint_minute: u32,
    }

    impl Session {
        fn prompt(
            &mut self,
            number: u32,
            minute: u32,
            changed_files: usize,
        ) -> Result<String, NoReminder> {
            let time = |minute| Timestamp::from_millis(0) + MINUTE * minute;
            let work = UnsavedWork {
                task: "fix-login".parse().unwrap(),
                checkpoint_at: time(self.checkpoint_minute),
                changed_files,
                code_state: Digest::of(changed_files.to_string()),
            };
            let context = Context::new("/", Env::default()).at(time(minute));
            self.state.on_prompt(&context, number, || Some(work))
        }
    }

    #[test]
    fn five_changed_files_earn_a_reminder_and_so_does_one_after_fifteen_minutes() {
        let first_prompt = |minute, files| Session::default().prompt(1, minute, files);
        assert_eq!(
            first_prompt(3, 5).unwrap(),
            "Pappra: 5 files changed since the last checkpoint of fix-login (3 minutes ago); save one when you reach a good point."
        );
        assert_eq!(first_prompt(14, 4), Err(TooFewChanges));
        assert!(first_prompt(15, 1).is_ok());
        assert_eq!(first_prompt(600, 0), Err(TooFewChanges));
    }

    #[test]
    fn the_tree_is_scanned_every_third_prompt_or_every_two_minutes() {
        let mut session = Session::default();
        assert_eq!(session.prompt(1, 0, 0), Err(TooFewChanges));
        assert_eq!(session.prompt(3, 1, 9), Err(ScannedRecently));
        assert_eq!(session.prompt(4, 1, 0), Err(TooFewChanges));
        assert!(session.prompt(5, 3, 9).is_ok());
    }

    #[test]
    fn an_ignored_reminder_is_repeated_only_after_ten_prompts_and_thirty_minutes() {
        let again = |number, minute| {
            let mut session = Session::default();
            session.prompt(1, 1, 5).unwrap();
            session.prompt(number, minute, 6)
        };
        assert_eq!(again(10, 90), Err(RemindedRecently));
        assert_eq!(again(50, 30), Err(RemindedRecently));
        assert!(again(11, 31).is_ok());
    }

    #[test]
    fn a_new_checkpoint_allows_the_next_reminder_at_once() {
        let mut session = Session::default();
        session.prompt(1, 1, 5).unwrap();
        session.checkpoint_minute = 2;
        assert!(session.prompt(2, 3, 5).is_ok());
    }

    #[test]
    fn changes_that_the_brief_listed_earn_none() {
        let mut session = Session::default();
        session.state.briefed_code_state = Some(Digest::of("7"));
        assert_eq!(session.prompt(1, 1, 7), Err(ChangesWereInTheBrief));
        assert!(session.prompt(4, 1, 8).is_ok());
    }
}
