//! The routes of agents on other machines. A token's device is its realm.

use std::time::Duration;

use axum::extract::State;
use axum::http::Method;
use pappra_postbox::agent::{Envelope, Watch};
use pappra_postbox::chat::{Poll, Proposed, RelayReport, Relayed};
use pappra_postbox::{Choice, limits};
use serde::Serialize;
use serde_json::Value;

use crate::app::App;
use crate::guard::Audience::Agent;
use crate::guard::Authenticated;
use crate::http::{Body, Done, Failure, Outcome};
use crate::routes::Route;

pub fn routes() -> Vec<Route> {
    let post = &Method::POST;
    vec![
        Route::new(post, "/api/agent/call", Agent, call).body_limit(limits::CALL_BYTES),
        Route::new(post, "/api/agent/changes", Agent, changes),
        Route::new(post, "/api/agent/chat/poll", Agent, poll),
        Route::new(post, "/api/agent/chat/report", Agent, report).body_limit(limits::CALL_BYTES),
        Route::new(post, "/api/agent/chat/propose", Agent, propose),
    ]
}

#[derive(Serialize)]
struct Reply<T> {
    reply: T,
}

fn reply<T>(reply: T) -> Outcome<Reply<T>> {
    Ok(Done(Reply { reply }))
}

fn realm(visitor: Authenticated) -> Result<String, Failure> {
    visitor.device_id.ok_or_else(crate::guard::unknown_token)
}

async fn own_session(app: &App, visitor: Authenticated, session_id: &str) -> Result<(), Failure> {
    let realm = realm(visitor)?;
    let id = session_id.to_owned();
    Ok(app.blocking(move |app| app.postbox.check_session(&realm, &id)).await?)
}

fn held(wait_ms: u64) -> Duration {
    Duration::from_millis(wait_ms).min(limits::HEARTBEAT)
}

async fn call(
    State(app): State<App>,
    visitor: Authenticated,
    Body(envelope): Body<Envelope>,
) -> Outcome<Reply<Value>> {
    let realm = realm(visitor)?;
    reply(app.blocking(move |app| app.postbox.serve_agent(&realm, envelope)).await?)
}

/// Held until the session or one of its questions changes. Waiting costs no thread.
async fn changes(
    State(app): State<App>,
    visitor: Authenticated,
    Body(watch): Body<Watch>,
) -> Outcome<Reply<bool>> {
    let Watch { session_id, cursor, wait_ms } = watch;
    let mut feed = app.changes.subscribe();
    let realm = realm(visitor)?;
    let id = session_id.clone();
    if app.blocking(move |app| app.postbox.has_changed(&realm, &id, cursor)).await? {
        return reply(true);
    }
    let touched = async {
        while let Ok(changes) = feed.recv().await {
            let of_questions = changes.requests.iter().map(|it| &it.session_id);
            let mut ids = of_questions.chain(changes.sessions.iter().map(|it| &it.session_id));
            if changes.cursor > cursor && ids.any(|id| *id == session_id) {
                break;
            }
        }
    };
    reply(tokio::time::timeout(held(wait_ms), touched).await.is_ok())
}

async fn poll(
    State(app): State<App>,
    visitor: Authenticated,
    Body(poll): Body<Poll>,
) -> Outcome<Reply<Option<Relayed>>> {
    own_session(&app, visitor, &poll.session_id).await?;
    reply(
        tokio::time::timeout(held(poll.wait_ms), app.chat.relay.collect(&poll.session_id))
            .await
            .ok(),
    )
}

async fn report(
    State(app): State<App>,
    visitor: Authenticated,
    Body(mut report): Body<RelayReport>,
) -> Outcome<Reply<()>> {
    own_session(&app, visitor, &report.session_id).await?;
    if let Some((id, outcome)) = report.take_outcome() {
        app.chat.relay.settle(&report.session_id, id, outcome);
    }
    for (question_id, event) in report.events {
        app.chat.announce(Some(&report.session_id), &question_id, event);
    }
    reply(())
}

async fn propose(
    State(app): State<App>,
    visitor: Authenticated,
    Body(proposed): Body<Proposed>,
) -> Outcome<Reply<Choice>> {
    let realm = realm(visitor)?;
    reply(app.blocking(move |app| app.postbox.propose(&realm, proposed)).await?)
}
