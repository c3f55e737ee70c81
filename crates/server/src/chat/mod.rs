//! Question Chat's routes. A chat runs here if its question's owner does, and is relayed otherwise.

mod relay;

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::Method;
use axum::response::Response;
use futures_util::{Stream, StreamExt, future, stream};
use pappra_app::postbox::chat::ConfinedHosts;
use pappra_base::{Code, Context, Error, Result};
use pappra_postbox::chat::{
    Action, ChatEvent, Chats, Command, Message, Settings, Stop, Transcript,
};
use pappra_postbox::{Profile, Question, Session};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::broadcast;
use tokio::sync::broadcast::error::RecvError;

use self::relay::Relay;
use crate::app::App;
use crate::guard::Audience::Person;
use crate::http::{self, Body, Done, Failure, Outcome};
use crate::routes::Route;

/// A page that falls further behind sees a gap, and reads the chat afresh.
const EVENTS_KEPT: usize = 1024;

pub fn routes() -> Vec<Route> {
    let get = &Method::GET;
    let post = &Method::POST;
    vec![
        Route::new(post, "/api/requests/{id}/chat", Person, |app, id| {
            run(app, id, Action::Activate)
        }),
        Route::new(get, "/api/requests/{id}/chat", Person, |app, id| run(app, id, Action::Read)),
        Route::new(
            post,
            "/api/requests/{id}/chat/messages",
            Person,
            |app, id, Body(it): Body<Message>| run(app, id, Action::Message(it)),
        ),
        Route::new(
            post,
            "/api/requests/{id}/chat/stop",
            Person,
            |app, id, Body(it): Body<Stop>| run(app, id, Action::Stop(it)),
        ),
        Route::new(post, "/api/requests/{id}/chat/restart", Person, |app, id| {
            run(app, id, Action::Restart)
        }),
        Route::new(get, "/api/requests/{id}/chat/events", Person, events),
        Route::new(get, "/api/settings", Person, settings),
        Route::new(&Method::PUT, "/api/settings", Person, save_settings),
        Route::new(get, "/api/settings/models", Person, models),
    ]
}

pub struct ChatHub {
    pub relay: Relay,
    local: Chats,
    events: broadcast::Sender<Arc<ChatAnnouncement>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatAnnouncement {
    /// The remote session that sent it. It counts only if that is the question's owner.
    session_id: Option<String>,
    question_id: String,
    event: ChatEvent,
}

impl ChatAnnouncement {
    fn is_about(&self, question: &Question) -> bool {
        self.question_id == question.question_id
            && self.session_id.as_ref().is_none_or(|from| *from == question.session_id)
    }
}

impl ChatHub {
    pub fn new(context: &Context, profile: &Profile) -> Self {
        let events = broadcast::Sender::new(EVENTS_KEPT);
        let sink = events.clone();
        let announce = move |id: &str, event| {
            _ = sink.send(Arc::new(ChatAnnouncement {
                session_id: None,
                question_id: id.into(),
                event,
            }))
        };
        Self {
            relay: Relay::default(),
            local: Chats::new(context, &ConfinedHosts, profile, false, announce),
            events,
        }
    }

    pub fn announce(&self, from: Option<&str>, question_id: &str, event: ChatEvent) {
        _ = self.events.send(Arc::new(ChatAnnouncement {
            session_id: from.map(Into::into),
            question_id: question_id.into(),
            event,
        }));
    }

    /// The events of every chat, from now on.
    pub fn announcements(&self) -> impl Stream<Item = Arc<ChatAnnouncement>> + use<> {
        stream::unfold(self.events.subscribe(), |mut events| async move {
            loop {
                match events.recv().await {
                    Ok(announced) => return Some((announced, events)),
                    Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => return None,
                }
            }
        })
    }

    /// A change to the store may have ended a chat.
    pub fn tidy(&self) {
        self.local.tidy();
    }

    pub fn stop(&self) {
        self.local.stop();
    }
}

#[derive(Serialize)]
struct Snapshot {
    chat: Transcript,
}

fn asked(app: &App, id: &str) -> Result<(Question, Session)> {
    let question = app.postbox.question(id)?;
    if question.resolution.is_some() {
        return Err(Error::conflict(
            Code::RequestAlreadyResolved,
            "the question is no longer pending",
        ));
    }
    let session = app.postbox.session(&question.session_id)?;
    Ok((
        question,
        session.ok_or_else(|| {
            Error::not_found(Code::OwnerNotFound, "the question's owner is not known")
        })?,
    ))
}

async fn run(State(app): State<App>, Path(id): Path<String>, action: Action) -> Outcome<Snapshot> {
    let ((question, session), settings) =
        app.blocking(move |app| Ok((asked(app, &id)?, app.postbox.settings()?.chat))).await?;
    let command = Command { question, settings, action };
    let chat = match session.is_remote {
        true => app.chat.relay.send(&session.session_id, command).await?,
        false => {
            app.blocking(move |app| {
                let question_id = command.question.question_id.clone();
                let owner = command.question.owner.clone();
                let revision = command.question.owner_revision;
                let chat = app.chat.local.run(command, session.worktree.as_ref());
                // Starting a host takes a while, in which the question may have gone.
                if !asked(app, &question_id).is_ok_and(|(now, _)| now.owner_revision == revision) {
                    app.chat.local.forget(&owner, &question_id);
                }
                chat
            })
            .await?
        }
    };
    Ok(Done(Snapshot { chat }))
}

/// Nothing is replayed.
async fn events(State(app): State<App>, Path(id): Path<String>) -> Result<Response, Failure> {
    let all = app.chat.announcements();
    let (question, _) = app.blocking(move |app| asked(app, &id)).await?;
    let own = all.filter(move |announced| future::ready(announced.is_about(&question)));
    Ok(http::events(own.map(|announced| http::event(&announced.event))))
}

async fn settings(State(app): State<App>) -> Outcome<Settings> {
    Ok(Done(app.blocking(|app| app.postbox.settings()).await?))
}

async fn save_settings(
    State(app): State<App>,
    Body(settings): Body<Settings>,
) -> Outcome<Settings> {
    Ok(Done(app.blocking(|app| app.postbox.save_settings(settings)).await?))
}

async fn models(State(app): State<App>) -> Outcome<Value> {
    let ids = app.blocking(|app| Ok(app.chat.local.models())).await?;
    Ok(Done(json!({ "models": ids.iter().map(|id| json!({ "id": id })).collect::<Vec<_>>() })))
}
