//! What a chat needs of a host, and which host it gets.

use std::sync::Arc;

use pappra_base::{Code, Context, Error, HostId, Result};
use serde_json::Value;

use super::{CHAT_DIR_VARIABLE, ChatSettings, Transcript, limits};
use crate::Owner;

/// Runs hosts with no tools but the chat's.
pub trait ChatHosts: Send + Sync {
    /// The hosts that can be run that way, installed or not.
    fn supported(&self) -> Vec<HostId>;

    /// Starts the host only to ask for its models. No model is called.
    fn models(
        &self,
        context: &Context,
        host: HostId,
        settings: &ChatSettings,
    ) -> Result<HostModels>;

    fn start_turn(
        &self,
        context: &Context,
        host: HostId,
        settings: &ChatSettings,
        prompt: String,
    ) -> Result<Arc<dyn RunningTurn>>;
}

pub struct HostModels {
    pub available: Vec<String>,
    pub chosen: Option<String>,
    pub effort: Option<String>,
}

/// A host that is writing one reply.
pub trait RunningTurn: Send + Sync {
    /// Adds a message to the turn. False if it is too late for that.
    fn steer(&self, text: &str) -> bool;

    fn cancel(&self);

    /// Blocks until the turn ends. `on_events` is also called, with none, while nothing happens.
    fn follow(&self, context: &Context, on_events: &mut dyn FnMut(Vec<TurnEvent>)) -> Result<()>;

    /// Ends the host's process.
    fn stop(&self) -> TurnOutcome;
}

pub enum TurnEvent {
    Text(String),
    MessageEnded,
    ToolStarted { id: String, name: String, input: Value },
    ToolEnded { id: String, has_failed: bool },
}

pub enum TurnOutcome {
    Answered(String),
    Failed(String),
    Aborted,
}

/// Starts a transcript on the asker's own host if that has a model, else on another that is installed.
/// Also gives the settings for its turns.
pub(super) fn choose(
    hosts: &dyn ChatHosts,
    context: &Context,
    asker: &Owner,
    settings: &ChatSettings,
) -> Result<(Transcript, ChatSettings)> {
    settings.check()?;
    let mut candidates = installed(hosts, context);
    candidates.sort_by_key(|host| !asker.harness.starts_with(host.as_str()));
    let mut first_problem = None;
    for host in candidates {
        match usable_models(hosts, context, host, settings) {
            Ok(models) => {
                let pinned = pinned(settings, &models);
                return Ok((Transcript::new(host, models.chosen, models.effort), pinned));
            }
            Err(problem) => _ = first_problem.get_or_insert(problem),
        }
    }
    Err(first_problem.unwrap_or_else(|| {
        let titles: Vec<_> =
            hosts.supported().into_iter().map(|host| title(context, host)).collect();
        let message =
            format!("chat needs one of {} on the asking machine's PATH", titles.join(", "));
        Error::unavailable(Code::ChatHostMissing, message)
            .hint("install one; the question can be answered without chat")
    }))
}

/// The host's defaults may change between turns, so each turn names what the transcript shows.
fn pinned(settings: &ChatSettings, models: &HostModels) -> ChatSettings {
    let model = models.chosen.clone().filter(|it| models.available.contains(it));
    let effort = models.effort.as_deref().and_then(|it| serde_json::from_value(it.into()).ok());
    ChatSettings { model: model.or(settings.model.clone()), effort: effort.or(settings.effort) }
}

pub(super) fn available_models(hosts: &dyn ChatHosts, context: &Context) -> Vec<String> {
    let mut all = Vec::new();
    for host in installed(hosts, context) {
        if let Ok(models) = usable_models(hosts, context, host, &ChatSettings::default()) {
            all.extend(models.available);
        }
    }
    all.sort();
    all.dedup();
    all
}

fn installed(hosts: &dyn ChatHosts, context: &Context) -> Vec<HostId> {
    let mut supported = hosts.supported();
    supported.retain(|host| context.find_program(host.as_str()).is_some());
    supported
}

/// Fails unless the host has the model that the settings name, or any if they name none.
fn usable_models(
    hosts: &dyn ChatHosts,
    context: &Context,
    host: HostId,
    settings: &ChatSettings,
) -> Result<HostModels> {
    // With this set, Pappra inside the host offers only the chat's tools.
    let env = context.env.with(CHAT_DIR_VARIABLE, &context.cwd.to_string_lossy());
    let models =
        hosts.models(&context.with_env(env).within(limits::OPENING_TIME), host, settings)?;
    let title = title(context, host);
    match &settings.model {
        Some(wanted) if !models.available.contains(wanted) => Err(Error::unavailable(
            Code::ChatModelUnavailable,
            format!("{title} has no model {wanted}"),
        )
        .hint("choose another in the inbox's settings")),
        None if models.available.is_empty() => {
            Err(Error::unavailable(Code::ChatModelUnavailable, format!("{title} has no model"))
                .hint(format!("sign in with `{host}`")))
        }
        _ => Ok(models),
    }
}

fn title(context: &Context, host: HostId) -> String {
    context.hosts.find(host.as_str()).map_or_else(|_| host.to_string(), |known| known.title.into())
}
