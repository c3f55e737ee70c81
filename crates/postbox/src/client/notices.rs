//! What an agent is told of its questions: at a host's event, in a task's brief, and while it is watched.
//!
//! Invariant: a hook never calls a remote inbox. It reads what the watcher last cached, and caches what it told.

use std::path::PathBuf;

use pappra_base::{Code, Diagnostic, Digest, Result, files};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Client;
use crate::agent::{Heartbeat, SessionQuestions, TaskQuestion, TaskQuestions};
use crate::chat::{ChatHosts, relay_client};
use crate::{AgentState, limits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SessionEvent {
    Started,
    Compacted,
    Prompted,
    TurnEnded,
    Ended,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Network {
    Allowed,
    Forbidden,
}

impl Client {
    /// Records a host's event, and gives the resolved questions to tell the agent of now.
    pub fn on_session_event(&self, event: SessionEvent) -> Result<Vec<TaskQuestion>> {
        let has_ended = event == SessionEvent::Ended;
        if has_ended {
            self.end_chats();
            self.prune_caches();
        }
        let state = match event {
            SessionEvent::Prompted => Some(AgentState::Working),
            SessionEvent::Started | SessionEvent::TurnEnded => Some(AgentState::Idle),
            _ => None,
        };
        let own: SessionQuestions = if self.is_remote() {
            self.cached(&self.session_key()).unwrap_or_default()
        } else {
            self.call(Heartbeat { state, has_ended, ..Heartbeat::default() })?
        };
        let told_before = self.told_by_hooks();
        let (old, new): (Vec<_>, Vec<_>) =
            own.notices.into_iter().partition(|notice| told_before.contains(&notice.question_id));
        match event {
            SessionEvent::Prompted if !new.is_empty() => {
                let told =
                    old.iter().chain(&new).map(|notice| notice.question_id.clone()).collect();
                if self.is_remote() {
                    self.cache(&self.told_key(), &told);
                } else {
                    self.call(Heartbeat { told, ..Heartbeat::default() })?;
                }
                Ok(new)
            }
            // A task's brief has its decisions already. These do not count as told, because a
            // host may hold the brief back until the next prompt, and the agent must still be woken.
            SessionEvent::Started | SessionEvent::Compacted if self.agent.task.is_none() => Ok(new),
            _ => Ok(Vec::new()),
        }
    }

    /// The questions of the agent's task, with a warning if they come from the cache or are not all listed.
    pub fn task_questions(
        &self,
        network: Network,
        all: bool,
    ) -> Result<(Vec<TaskQuestion>, Option<Diagnostic>)> {
        let warning = if self.is_remote() && network == Network::Forbidden {
            Diagnostic::warning(
                Code::PostboxNotAsked,
                "postbox",
                "Questions are as last heard from the remote inbox; a resume asks it again",
            )
        } else {
            match self.fetch_task_questions(all) {
                Ok(questions) => {
                    let cut = if all { None } else { TaskQuestions::cut_in(&questions) };
                    return Ok((questions, cut));
                }
                Err(problem) if self.is_remote() => problem.into_warning("postbox"),
                Err(problem) => return Err(problem),
            }
        };
        Ok((self.cached(&self.task_key()).unwrap_or_default(), Some(warning)))
    }

    /// The watcher's heartbeat. It also passes on to a remote inbox what hooks have told the agent.
    pub fn send_heartbeat(&self, mut heartbeat: Heartbeat) -> Result<SessionQuestions> {
        heartbeat.told.extend(self.told_by_hooks());
        self.call(heartbeat)
    }

    /// After a remote inbox reported a change: caches it for hooks, and starts or ends the session's chats.
    pub fn mirror_remote(
        &self,
        own: &SessionQuestions,
        has_ended: bool,
        hosts: &'static dyn ChatHosts,
    ) -> Result<()> {
        self.cache(&self.session_key(), own);
        self.fetch_task_questions(false)?;
        if has_ended {
            self.end_chats();
            return Ok(());
        }
        relay_client::follow(hosts, self, own)
    }

    pub fn end_chats(&self) {
        relay_client::end(self);
    }

    fn fetch_task_questions(&self, all: bool) -> Result<Vec<TaskQuestion>> {
        let Some(task) = &self.agent.task else { return Ok(Vec::new()) };
        let questions = self.call(TaskQuestions { task: task.task_id.clone(), all })?;
        if self.is_remote() {
            self.cache(&self.task_key(), &questions);
        }
        Ok(questions)
    }

    fn told_by_hooks(&self) -> Vec<String> {
        if !self.is_remote() {
            return Vec::new();
        }
        self.cached(&self.told_key()).unwrap_or_default()
    }

    fn task_key(&self) -> String {
        format!("task {:?}", self.agent.task.as_ref().map(|task| &task.task_id))
    }

    fn session_key(&self) -> String {
        format!("standing {:?}", self.agent.owner)
    }

    fn told_key(&self) -> String {
        format!("told {:?}", self.agent.owner)
    }

    fn cache(&self, key: &str, value: &impl Serialize) {
        if let Ok(bytes) = serde_json::to_vec(value) {
            _ = files::write_disposable(&self.cache_path(key), &bytes);
        }
    }

    fn cached<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let bytes = files::read(&self.cache_path(key), pappra_base::limits::JSON_BYTES).ok()??;
        serde_json::from_slice(&bytes).ok()
    }

    fn cache_path(&self, key: &str) -> PathBuf {
        let url = &self.profile().config.server_url;
        let name = Digest::of(format!("{url:?} {} {key}", self.agent.project_id));
        self.profile().dir.join("heard").join(format!("{:.32}.json", name.hex()))
    }

    /// Removes the files of sessions that ended long ago.
    fn prune_caches(&self) {
        for dir in ["heard", "waits"] {
            _ = files::remove_older_than(&self.profile().dir.join(dir), limits::REMEMBERED_FOR);
        }
    }
}
