//! Serves a remote inbox's chat commands for a session, for as long as it has questions pending.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use pappra_base::{Cancellation, Result};

use super::engine::lock;
use super::{Action, ChatDirectories, ChatHosts, Chats, Relayed};
use crate::Client;
use crate::agent::SessionQuestions;

const RECONNECT: Duration = Duration::from_secs(1);

struct Relay {
    chats: Arc<Chats>,
    cancellation: Cancellation,
}

/// By profile and owner. A relay outlives the call that starts it, and a reload.
static RELAYS: Mutex<BTreeMap<String, Relay>> = Mutex::new(BTreeMap::new());

fn key(client: &Client) -> String {
    format!("{:?} {:?}", client.profile().dir, client.agent.owner)
}

/// Deletes the chats that are over, and starts or ends the session's relay.
pub fn follow(
    hosts: &'static dyn ChatHosts,
    client: &Client,
    session_questions: &SessionQuestions,
) -> Result<()> {
    if session_questions.pending_count == 0 {
        end(client);
        return Ok(());
    }
    let directories = ChatDirectories::of(client.profile(), &client.agent.owner);
    for id in directories.question_ids() {
        if !is_open(client, &session_questions.session_id, id.as_str())? {
            directories.forget(id.as_str());
        }
    }
    let mut relays = lock(&RELAYS);
    match relays.get(&key(client)) {
        Some(relay) => relay.chats.tidy(),
        None => {
            _ = relays
                .insert(key(client), start(hosts, client, session_questions.session_id.clone())?)
        }
    }
    Ok(())
}

fn is_open(client: &Client, session_id: &str, question_id: &str) -> Result<bool> {
    Ok(client
        .find(question_id)?
        .is_some_and(|it| it.resolution.is_none() && it.session_id == session_id))
}

/// Uses no network, so a hook may call it.
pub fn end(client: &Client) {
    ChatDirectories::of(client.profile(), &client.agent.owner).forget_all();
    if let Some(relay) = lock(&RELAYS).remove(&key(client)) {
        relay.chats.tidy();
        relay.cancellation.cancel();
    }
}

fn start(hosts: &'static dyn ChatHosts, client: &Client, session_id: String) -> Result<Relay> {
    let lasting = client.context.detached();
    let client = Arc::new(Client::new(&lasting, client.agent.clone())?);
    let (events, unsent) = mpsc::channel();
    let chats = Chats::new(&lasting, hosts, client.profile(), true, move |id, event| {
        _ = events.send((id.to_owned(), event))
    });
    let relay = Relay { chats: Arc::new(chats), cancellation: Cancellation::default() };

    let reporter = client.clone();
    let session = session_id.clone();
    thread::spawn(move || {
        for first in &unsent {
            reporter.report_chat(
                &session,
                [first].into_iter().chain(unsent.try_iter()).collect(),
                None,
            );
        }
    });
    let chats = relay.chats.clone();
    let polling = lasting.with_cancellation(relay.cancellation.clone());
    thread::spawn(move || {
        while polling.check().is_ok() {
            match client.poll_chat(&polling, &session_id) {
                Ok(Some(Relayed { id, command })) => {
                    let chats = chats.clone();
                    let client = client.clone();
                    let session_id = session_id.clone();
                    thread::spawn(move || {
                        let question_id = command.question.question_id.clone();
                        let is_new = matches!(command.action, Action::Activate);
                        // The inbox is not trusted with which directory may be read.
                        let outcome = chats.run(command, Path::new(&client.agent.worktree));
                        client.report_chat(&session_id, Vec::new(), Some((id, outcome)));
                        // Starting a host takes a while, in which the question may have gone.
                        if is_new && !is_open(&client, &session_id, &question_id).unwrap_or(true) {
                            chats.forget(&client.agent.owner, &question_id);
                        }
                    });
                }
                Ok(None) => {}
                Err(_) => thread::sleep(RECONNECT),
            }
        }
    });
    Ok(relay)
}
