//! Hands a chat command to a remote agent's open poll, and its outcome back.
//!
//! Invariant: a command exists only while the person's request does. Nothing is queued for an
//! agent that is away.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use pappra_base::{Code, Error, Result};
use pappra_postbox::chat::{Action, Command, Relayed, Transcript, limits};
use tokio::sync::{Notify, oneshot};

/// Between one poll and the next, the agent is still there.
const BETWEEN_POLLS: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Relay {
    /// By session.
    boxes: Mutex<HashMap<String, Mailbox>>,
    has_command: Notify,
    last_id: AtomicU64,
}

#[derive(Default)]
struct Mailbox {
    open_polls: usize,
    polled_at: Option<Instant>,
    uncollected: BTreeMap<u64, Command>,
    awaited: HashMap<u64, oneshot::Sender<Result<Transcript>>>,
}

/// Runs also when a request is dropped midway.
struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl Relay {
    pub async fn send(&self, session: &str, command: Command) -> Result<Transcript> {
        let offline = || {
            Error::unavailable(Code::ExtensionOffline, "the asking agent's machine does not reply")
                .hint("try again when it is back; the question can be answered without it")
        };
        if !self.with(session, |it| it.is_attended()) {
            return Err(offline());
        }
        let time = match command.action {
            Action::Activate | Action::Restart => limits::OPENING_TIME,
            _ => limits::COMMAND_TIME,
        };
        let (id, (settle, outcome)) =
            (self.last_id.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        self.with(session, |mailbox| {
            (mailbox.uncollected.insert(id, command), mailbox.awaited.insert(id, settle))
        });
        let _withdraw = OnDrop(|| {
            _ = self.with(session, |it| (it.uncollected.remove(&id), it.awaited.remove(&id)))
        });
        self.has_command.notify_waiters();
        let outcome = tokio::time::timeout(time, outcome).await;
        outcome.ok().and_then(Result::ok).unwrap_or_else(|| Err(offline()))
    }

    pub async fn collect(&self, session: &str) -> Relayed {
        self.with(session, |it| it.open_polls += 1);
        let _close = OnDrop(|| {
            self.with(session, |mailbox| {
                (mailbox.open_polls, mailbox.polled_at) =
                    (mailbox.open_polls - 1, Some(Instant::now()))
            })
        });
        loop {
            let next = self.has_command.notified();
            if let Some((id, command)) = self.with(session, |it| it.uncollected.pop_first()) {
                return Relayed { id, command };
            }
            next.await;
        }
    }

    pub fn settle(&self, session: &str, id: u64, outcome: Result<Transcript>) {
        if let Some(awaited) = self.with(session, |it| it.awaited.remove(&id)) {
            _ = awaited.send(outcome);
        }
    }

    fn with<T>(&self, session: &str, work: impl FnOnce(&mut Mailbox) -> T) -> T {
        let mut boxes = self.boxes.lock().unwrap_or_else(PoisonError::into_inner);
        let result = work(boxes.entry(session.into()).or_default());
        boxes.retain(|_, it| it.is_attended() || !it.awaited.is_empty());
        result
    }
}

impl Mailbox {
    fn is_attended(&self) -> bool {
        self.open_polls > 0 || self.polled_at.is_some_and(|at| at.elapsed() < BETWEEN_POLLS)
    }
}
