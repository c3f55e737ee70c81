//! Keeps the sessions behind one MCP connection present, since their hosts load no code of ours.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use pappra_base::{Cancellation, Context, Status, Uuid};
use pappra_postbox::agent::{CONNECTION_VARIABLE, Heartbeat};
use pappra_postbox::limits;
use pappra_workspace::{SessionState, Workspace};

use super::watch::{WatchRequest, WatchResult, watch};

const RETRY_AFTER: Duration = Duration::from_secs(2);
/// How long to wait for the start hook. Until it has run, a resumed session is recorded as ended.
const START_HOOK: Duration = Duration::from_secs(2);
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Clone, Default)]
pub struct Connection {
    by_caller: Arc<Mutex<BTreeMap<String, Context>>>,
    closing: Cancellation,
}

impl Connection {
    /// The returned context has a connection id, which stands for the session of a client that names none.
    pub fn open(context: &Context) -> (Self, Context) {
        let env = context.env.with(CONNECTION_VARIABLE, &Uuid::random().to_string());
        let connection = Self::default();
        let context = context.with_env(env);
        // A session that is taken up again may have questions from before.
        if pappra_workspace::caller(&context, |_| None).is_ok_and(|it| it.session.is_some()) {
            let connection = connection.clone();
            let context = context.clone();
            std::thread::spawn(move || {
                std::thread::sleep(START_HOOK);
                connection.keep_present(context);
            });
        }
        (connection, context)
    }

    /// Where the postbox is on, watches for the caller until its session ends or the connection closes.
    pub fn keep_present(&self, context: Context) {
        let context = context.with_cancellation(self.closing.clone());
        let caller = Workspace::open(&context).and_then(|it| it.caller(&context));
        let (Ok(caller), true) = (caller, crate::tools::has_postbox(&context)) else { return };
        let key = format!("{caller:?}");
        if self.watched().insert(key.clone(), context.clone()).is_some() {
            return;
        }
        let connection = self.clone();
        std::thread::spawn(move || {
            let mut seen = None;
            loop {
                // The session may have moved to another checkout since.
                let Some(context) = connection.watched().get(&key).cloned() else { return };
                match crate::guarded(|| watch(&context, WatchRequest { seen, told: Vec::new() })) {
                    Ok(WatchResult { has_ended: true, .. }) => break,
                    Ok(now) if now.pending_count > 0 => seen = now.seen,
                    Ok(now) => {
                        seen = now.seen;
                        std::thread::sleep(limits::HEARTBEAT / 3);
                    }
                    Err(problem) if problem.status == Status::Cancelled => return,
                    Err(_) => std::thread::sleep(RETRY_AFTER),
                }
            }
            connection.watched().remove(&key);
        });
    }

    /// A host's session may outlive its connection, and has ended only if a hook said so.
    pub fn close(&self) {
        self.closing.cancel();
        let started = Instant::now();
        for context in std::mem::take(&mut *self.watched()).into_values() {
            let context =
                context.detached().within(CLOSE_TIMEOUT.saturating_sub(started.elapsed()));
            let (Ok(workspace), Ok(client)) = (Workspace::open(&context), super::client(&context))
            else {
                continue;
            };
            let id = client.agent.owner.owner_id.as_str();
            let is_nameless = context.env.get(CONNECTION_VARIABLE) == Some(id);
            if is_nameless
                || workspace.session(id).is_some_and(|it| it.state == SessionState::Ended)
            {
                client.end_chats();
                _ = client.call(Heartbeat { has_ended: true, ..Heartbeat::default() });
            }
        }
    }

    fn watched(&self) -> MutexGuard<'_, BTreeMap<String, Context>> {
        self.by_caller.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
