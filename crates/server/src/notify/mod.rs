//! Tells people who are away that a question waits.
//!
//! Invariants: a notification names the project and never the question, since others carry it.
//! It counts as sent only once its service has taken or refused it.

mod public;
pub mod push;
mod webhook;

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use pappra_base::{Error, Result, text};
use pappra_postbox::access::{Notice, WEBHOOK};
use serde::Serialize;
use tokio::sync::broadcast::error::RecvError;
use ureq::config::ConfigBuilder;
use ureq::typestate::AgentScope;

use crate::app::App;

/// Questions that come this close together make one notification.
const GATHER: Duration = Duration::from_millis(300);
const SEND_WAIT: Duration = Duration::from_secs(10);
/// After one second, then twice as long each time, for as long as the questions wait.
const RETRIES: ExponentialBuilder =
    ExponentialBuilder::new().with_max_delay(Duration::from_secs(300)).without_max_times();

/// One project's notification. Each replaces the last.
#[derive(Serialize)]
#[serde(tag = "type", rename = "ask.created", rename_all = "camelCase")]
pub struct Message {
    project_id: String,
    project: String,
    /// The first new one.
    question_id: String,
    waiting: usize,
    text: String,
}

pub enum SendFailure {
    /// The same would only be refused again.
    Refused(Error),
    /// It may go through later.
    Outage(Error),
}

/// Notifies once at the start, because the question that started the server was stored before it.
pub async fn run(app: App) {
    let mut changes = app.changes.subscribe();
    let mut retries = RETRIES.build();
    loop {
        let is_done = app.blocking(round).await.unwrap_or_else(|problem| {
            app.warn(&problem.message);
            false
        });
        if is_done {
            retries = RETRIES.build();
        }
        let question_changed = async {
            loop {
                match changes.recv().await {
                    Ok(changed) if changed.requests.is_empty() => {}
                    Ok(_) | Err(RecvError::Lagged(_) | RecvError::Closed) => break,
                }
            }
        };
        let pause = if is_done { None } else { retries.next() };
        match pause {
            Some(pause) => _ = tokio::time::timeout(pause, question_changed).await,
            None => question_changed.await,
        }
        tokio::time::sleep(GATHER).await;
        changes = changes.resubscribe();
    }
}

/// Gives whether nothing is left to send.
fn round(app: &App) -> Result<bool> {
    let subscriptions = app.postbox.subscriptions()?;
    let webhook_url = app.postbox.profile().config.webhook_url.as_deref();
    // Side by side, so that a service that is down delays no other.
    std::thread::scope(|threads| {
        let mut sending = Vec::new();
        for (device_id, subscription) in &subscriptions {
            sending.push(threads.spawn(move || {
                notify(app, device_id, |message| push::send(app, subscription, message))
            }));
        }
        if let Some(url) = webhook_url {
            sending.push(
                threads.spawn(move || {
                    notify(app, WEBHOOK, |message| webhook::send(app, url, message))
                }),
            );
        }
        let mut is_done = true;
        for thread in sending {
            is_done &= thread.join().unwrap_or(Ok(false))?;
        }
        Ok(is_done)
    })
}

/// Gives whether nothing is left to send to this recipient.
fn notify(
    app: &App,
    recipient: &str,
    send: impl Fn(&Message) -> Result<(), SendFailure>,
) -> Result<bool> {
    for notice in app.postbox.notices_for(recipient)? {
        match send(&Message::of(&notice)) {
            Ok(()) => {}
            Err(SendFailure::Refused(problem)) => app.warn(&problem.message),
            Err(SendFailure::Outage(problem)) => {
                app.warn(&problem.message);
                return Ok(false);
            }
        }
        app.postbox.mark_notified(recipient, &notice)?;
    }
    Ok(true)
}

impl Message {
    fn of(notice: &Notice) -> Self {
        let project = text::clip(&text::one_line(&notice.project_name), 120).into_owned();
        Self {
            text: format!("{} waiting in {project}", text::count(notice.waiting, "question")),
            project_id: notice.project_id.clone(),
            project,
            question_id: notice.question_ids[0].clone(),
            waiting: notice.waiting,
        }
    }
}

impl SendFailure {
    fn of(cause: &ureq::Error, problem: Error) -> Self {
        match cause {
            ureq::Error::StatusCode(408 | 429 | 500..) => Self::Outage(problem),
            ureq::Error::StatusCode(_) => Self::Refused(problem),
            _ => Self::Outage(problem),
        }
    }
}

fn client_config() -> ConfigBuilder<AgentScope> {
    ureq::Agent::config_builder()
        .tls_config(pappra_postbox::tls_config())
        .max_redirects(0)
        .timeout_global(Some(SEND_WAIT))
}
