//! Tells people who are away that a question waits, and that it no longer does.
//!
//! Invariant: a notification names the project and never the question, since others carry it.

mod public;
pub mod push;
mod webhook;

use std::time::Duration;

use backon::{BlockingRetryable, ExponentialBuilder};
use pappra_base::{Result, text};
use pappra_postbox::access::Notice;
use serde::Serialize;
use tokio::sync::broadcast::error::RecvError;
use ureq::config::ConfigBuilder;
use ureq::typestate::AgentScope;

use crate::app::App;

/// Questions that come this close together make one notification.
const GATHER: Duration = Duration::from_millis(300);
const SEND_WAIT: Duration = Duration::from_secs(10);
/// After one second, and again after five.
const RETRIES: ExponentialBuilder = ExponentialBuilder::new().with_factor(5.0).with_max_times(2);

/// The state of one project's notification. Each replaces the last.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    #[serde(rename = "type")]
    kind: Kind,
    project_id: String,
    project: String,
    question_id: Option<String>,
    waiting: usize,
    text: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
enum Kind {
    #[serde(rename = "ask.created")]
    Created,
    #[serde(rename = "ask.resolved")]
    Resolved,
}

/// Notifies once at the start, because the question that started the server was stored before it.
pub async fn run(app: App) {
    let mut changes = app.changes.subscribe();
    loop {
        if let Err(problem) = app.blocking(round).await {
            app.warn(&problem.message);
        }
        loop {
            match changes.recv().await {
                Ok(changed) if changed.requests.is_empty() => {}
                Ok(_) | Err(RecvError::Lagged(_)) => break,
                Err(RecvError::Closed) => return,
            }
        }
        tokio::time::sleep(GATHER).await;
        changes = changes.resubscribe();
    }
}

fn round(app: &App) -> Result<()> {
    let subscriptions = app.postbox.subscriptions()?;
    let webhook_url = app.postbox.profile().config.webhook_url.as_deref();
    if subscriptions.is_empty() && webhook_url.is_none() {
        return Ok(());
    }
    let messages: Vec<_> = app.postbox.announce()?.into_iter().map(Message::from).collect();
    if messages.is_empty() {
        return Ok(());
    }
    let report = |sent: Result<()>| sent.unwrap_or_else(|problem| app.warn(&problem.message));
    // Side by side, so that a service that is down delays no other.
    std::thread::scope(|threads| {
        for subscription in &subscriptions {
            threads.spawn(|| report(push::send(app, subscription, &messages)));
        }
        if let Some(url) = webhook_url {
            report(webhook::send(app, url, &messages));
        }
    });
    Ok(())
}

impl From<Notice> for Message {
    fn from(notice: Notice) -> Self {
        let project = text::clip(&text::one_line(&notice.project_name), 120).into_owned();
        Self {
            kind: if notice.created > 0 { Kind::Created } else { Kind::Resolved },
            text: format!("{} waiting in {project}", text::count(notice.waiting, "question")),
            project_id: notice.project_id,
            project,
            question_id: notice.question_id,
            waiting: notice.waiting,
        }
    }
}

fn client_config() -> ConfigBuilder<AgentScope> {
    ureq::Agent::config_builder()
        .tls_config(pappra_postbox::tls_config())
        .max_redirects(0)
        .timeout_global(Some(SEND_WAIT))
}

/// A client error other than "too many requests" would only come again.
fn send_with_retries<T>(
    app: &App,
    send: impl Fn() -> Result<T, ureq::Error>,
) -> Result<T, ureq::Error> {
    let may_pass = |cause: &ureq::Error| match cause {
        ureq::Error::StatusCode(status) => *status == 429 || *status >= 500,
        _ => true,
    };
    send.retry(RETRIES).when(|cause| may_pass(cause) && !app.is_stopping()).call()
}
