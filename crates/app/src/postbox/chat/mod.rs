//! Runs Question Chats on this machine's hosts.
//!
//! Invariant: only a person's message launches a turn, and a host is given no tool but the chat's.

mod host;
pub(crate) mod relay;
pub(crate) mod tools;
mod turn;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pappra_base::{Context, Error, Id, Result};
use pappra_hosts::headless::Worker;
use pappra_postbox::chat::{
    Action, ChatEvent, ChatState, Command, Gate, Role, Seat, Seats, Transcript,
};
use pappra_postbox::{Owner, Profile, Question};

pub use self::host::models;

type Sink = dyn Fn(&str, ChatEvent) + Send + Sync;

/// The chats that one process runs.
pub struct Chats {
    context: Context,
    profile: Profile,
    is_relayed: bool,
    sink: Arc<Sink>,
    open: Mutex<HashMap<PathBuf, Arc<Chat>>>,
}

struct Chat {
    context: Context,
    dir: PathBuf,
    sink: Arc<Sink>,
    gate: Mutex<Gate>,
    live: Mutex<Live>,
}

struct Live {
    seat: Seat,
    worker: Option<Arc<Worker>>,
    /// For a message that came too late to steer the turn.
    next_turn: Option<Question>,
}

impl Chats {
    /// `sink` gets each event with its question's id.
    pub fn new(
        context: &Context,
        profile: &Profile,
        is_relayed: bool,
        sink: impl Fn(&str, ChatEvent) + Send + Sync + 'static,
    ) -> Self {
        let context = context.in_dir(Seats::root(profile)).detached();
        Self {
            context,
            profile: profile.clone(),
            is_relayed,
            sink: Arc::new(sink),
            open: Mutex::default(),
        }
    }

    /// `root` is the tree that a new chat may read.
    pub fn run(&self, command: Command, root: &Path) -> Result<Transcript> {
        let chat = self.find(&command, root)?;
        match &command.action {
            Action::Activate | Action::Read => {}
            Action::Message(message) => {
                let text = message.text()?;
                lock(&chat.gate).once(&message.client_command_id, |gate| {
                    gate.check_rate()?;
                    chat.say(&command.question, text)
                })?;
            }
            Action::Stop(stop) => lock(&chat.gate).once(&stop.client_command_id, |_| {
                chat.stop();
                Ok(())
            })?,
        }
        Ok(lock(&chat.live).seat.transcript.clone())
    }

    pub fn forget(&self, owner: &Owner, question_id: &str) {
        Seats::of(&self.profile, owner).forget(question_id);
        self.tidy();
    }

    /// Ends every turn for good, and keeps the transcripts.
    pub fn stop(&self) {
        self.context.cancellation.cancel();
        let workers: Vec<_> =
            lock(&self.open).values().filter_map(|chat| lock(&chat.live).worker.clone()).collect();
        workers.iter().for_each(|worker| _ = worker.stop());
    }

    /// Ends the chats whose transcripts have been deleted.
    pub fn tidy(&self) {
        lock(&self.open).retain(|dir, chat| {
            let is_kept = dir.is_dir();
            if !is_kept {
                chat.stop();
                chat.update(|live| live.seat.transcript.close());
            }
            is_kept
        });
    }

    fn find(
        &self,
        Command { question, settings, action }: &Command,
        root: &Path,
    ) -> Result<Arc<Chat>> {
        self.tidy();
        let question_id: Id = question.question_id.parse()?;
        let dir = Seats::of(&self.profile, &question.owner).dir(&question_id);
        if let Some(chat) = lock(&self.open).get(&dir) {
            return Ok(chat.clone());
        }
        let stored = Seat::load(&dir)
            .ok()
            .flatten()
            .filter(|seat| seat.owner_revision == question.owner_revision);
        let mut seat = match (stored, action) {
            (Some(seat), _) => seat,
            (None, Action::Activate) => {
                let transcript = host::begin(&self.context, &question.owner, settings)?;
                let (owner_revision, is_relayed) = (question.owner_revision, self.is_relayed);
                let seat = Seat {
                    question_id,
                    owner_revision,
                    root: root.into(),
                    is_relayed,
                    settings: settings.clone(),
                    transcript,
                };
                seat.create(&dir).map(|()| seat)?
            }
            (None, _) => {
                return Err(Error::not_found("chat_not_active", "this question has no chat")
                    .hint("open one"));
            }
        };
        if seat.transcript.is_busy() {
            seat.transcript
                .set_state(ChatState::Interrupted, Some("a restart cut the reply short"));
        }
        let env = self.context.env.with(tools::SEAT_VARIABLE, &dir.to_string_lossy());
        let chat = Chat {
            context: self.context.with_env(env),
            dir: dir.clone(),
            sink: self.sink.clone(),
            gate: Mutex::default(),
            live: Mutex::new(Live { seat, worker: None, next_turn: None }),
        };
        let chat = lock(&self.open).entry(dir).or_insert(Arc::new(chat)).clone();
        chat.update(|_| {});
        Ok(chat)
    }
}

impl Drop for Chats {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Chat {
    fn say(self: &Arc<Self>, question: &Question, text: &str) -> Result<()> {
        self.update(|live| {
            if live.seat.transcript.state == ChatState::Stopping {
                return Err(Error::conflict("chat_busy", "the last reply is still stopping")
                    .hint("try again in a moment"));
            }
            live.seat.transcript.add_message(Role::User, text);
            match &live.worker {
                // A host would take text that starts with a slash for one of its commands.
                Some(worker) if worker.steer(&format!("The person adds: {text}")) => {}
                Some(_) => live.next_turn = Some(question.clone()),
                None => turn::start(self, live, question),
            }
            Ok(())
        })
    }

    fn stop(&self) {
        self.update(|live| {
            if let Some(worker) = &live.worker {
                worker.cancel();
                live.next_turn = None;
                live.seat.transcript.set_state(ChatState::Stopping, None);
            }
        });
    }

    /// Saves the change before the page hears of it.
    fn update<T>(&self, change: impl FnOnce(&mut Live) -> T) -> T {
        let live = &mut *lock(&self.live);
        let result = change(live);
        live.seat.save(&self.dir);
        self.announce(live);
        result
    }

    fn announce(&self, live: &mut Live) {
        for event in live.seat.transcript.take_events() {
            (self.sink)(live.seat.question_id.as_str(), event);
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
