//! Runs Question Chats on this machine's hosts.
//!
//! Invariant: only a person's message launches a turn, and a host is given no tool but the chat's.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pappra_base::{Code, Context, Error, Id, Result};

use super::hosts::{self, ChatHosts, RunningTurn};
use super::{
    Action, CHAT_DIR_VARIABLE, ChatDirectories, ChatEvent, ChatSettings, ChatState, Command,
    CommandLimiter, Role, StoredChat, Transcript, turn,
};
use crate::{Owner, Profile, Question};

type Sink = dyn Fn(&str, ChatEvent) + Send + Sync;

/// The chats that one process runs.
pub struct Chats {
    context: Context,
    hosts: &'static dyn ChatHosts,
    profile: Profile,
    is_relayed: bool,
    sink: Arc<Sink>,
    open: Mutex<HashMap<PathBuf, Arc<Chat>>>,
}

pub(super) struct Chat {
    pub context: Context,
    pub hosts: &'static dyn ChatHosts,
    pub dir: PathBuf,
    sink: Arc<Sink>,
    limiter: Mutex<CommandLimiter>,
    pub live: Mutex<ChatProgress>,
}

pub(super) struct ChatProgress {
    pub stored: StoredChat,
    pub worker: Option<Arc<dyn RunningTurn>>,
    /// For a message that came too late to steer the turn.
    pub next_turn: Option<Question>,
}

impl Chats {
    /// `sink` gets each event with its question's id.
    pub fn new(
        context: &Context,
        hosts: &'static dyn ChatHosts,
        profile: &Profile,
        is_relayed: bool,
        sink: impl Fn(&str, ChatEvent) + Send + Sync + 'static,
    ) -> Self {
        let context = context.in_dir(ChatDirectories::root(profile)).detached();
        Self {
            context,
            hosts,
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
            Action::Restart => {
                let Command { question, settings, .. } = &command;
                let (transcript, settings) =
                    hosts::choose(self.hosts, &self.context, &question.owner, settings)?;
                chat.restart(transcript, settings)?;
            }
            Action::Message(message) => {
                let text = message.text()?;
                lock(&chat.limiter).once(&message.client_command_id, |limiter| {
                    limiter.check_rate()?;
                    chat.say(&command.question, text)
                })?;
            }
            Action::Stop(stop) => lock(&chat.limiter).once(&stop.client_command_id, |_| {
                chat.stop();
                Ok(())
            })?,
        }
        Ok(lock(&chat.live).stored.transcript.clone())
    }

    /// The models that this machine's hosts offer, as `provider/model-id`.
    pub fn models(&self) -> Vec<String> {
        hosts::available_models(self.hosts, &self.context)
    }

    pub fn forget(&self, owner: &Owner, question_id: &str) {
        ChatDirectories::of(&self.profile, owner).forget(question_id);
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
                chat.update(|live| live.stored.transcript.close());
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
        let dir = ChatDirectories::of(&self.profile, &question.owner).dir(&question_id);
        if let Some(chat) = lock(&self.open).get(&dir) {
            return Ok(chat.clone());
        }
        let stored = StoredChat::load(&dir)
            .ok()
            .flatten()
            .filter(|stored| stored.owner_revision == question.owner_revision);
        let mut stored = match (stored, action) {
            (Some(stored), _) => stored,
            (None, Action::Activate) => {
                let (transcript, settings) =
                    hosts::choose(self.hosts, &self.context, &question.owner, settings)?;
                let stored = StoredChat {
                    question_id,
                    owner_revision: question.owner_revision,
                    root: root.into(),
                    is_relayed: self.is_relayed,
                    settings,
                    transcript,
                };
                stored.create(&dir).map(|()| stored)?
            }
            (None, _) => {
                return Err(Error::not_found(Code::ChatNotActive, "this question has no chat")
                    .hint("open one"));
            }
        };
        if stored.transcript.is_busy() {
            stored
                .transcript
                .set_state(ChatState::Interrupted, Some("a restart cut the reply short"));
        }
        let env = self.context.env.with(CHAT_DIR_VARIABLE, &dir.to_string_lossy());
        let chat = Chat {
            context: self.context.with_env(env),
            hosts: self.hosts,
            dir: dir.clone(),
            sink: self.sink.clone(),
            limiter: Mutex::default(),
            live: Mutex::new(ChatProgress { stored, worker: None, next_turn: None }),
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
            if live.stored.transcript.state == ChatState::Stopping {
                return Err(Error::conflict(Code::ChatBusy, "the last reply is still stopping")
                    .hint("try again in a moment"));
            }
            live.stored.transcript.add_message(Role::User, text);
            match &live.worker {
                // A host would take text that starts with a slash for one of its commands.
                Some(worker) if worker.steer(&format!("The person adds: {text}")) => {}
                Some(_) => live.next_turn = Some(question.clone()),
                None => turn::start(self, live, question),
            }
            Ok(())
        })
    }

    fn restart(&self, transcript: Transcript, settings: ChatSettings) -> Result<()> {
        self.update(|live| {
            if live.worker.is_some() {
                return Err(
                    Error::conflict(Code::ChatBusy, "a reply is under way").hint("stop it first")
                );
            }
            live.stored.transcript.replace_with(transcript);
            live.stored.settings = settings;
            Ok(())
        })
    }

    fn stop(&self) {
        self.update(|live| {
            if let Some(worker) = &live.worker {
                worker.cancel();
                live.next_turn = None;
                live.stored.transcript.set_state(ChatState::Stopping, None);
            }
        });
    }

    /// Saves the change before the page hears of it.
    pub(super) fn update<T>(&self, change: impl FnOnce(&mut ChatProgress) -> T) -> T {
        let live = &mut *lock(&self.live);
        let result = change(live);
        live.stored.save(&self.dir);
        self.announce(live);
        result
    }

    pub(super) fn announce(&self, live: &mut ChatProgress) {
        for event in live.stored.transcript.take_events() {
            (self.sink)(live.stored.question_id.as_str(), event);
        }
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
