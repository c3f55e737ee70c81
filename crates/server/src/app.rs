//! What every route shares.

use std::collections::HashSet;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pappra_app::board::Board;
use pappra_base::{Code, Context, Digest, Error, Result, text};
use pappra_postbox::server::ServerInfo;
use pappra_postbox::{Changes, Postbox};
use tokio::sync::{broadcast, watch};

use crate::address::Address;
use crate::chat::ChatHub;

/// A listener that falls further behind than this must read the state afresh.
const CHANGES_KEPT: usize = 256;

#[derive(Clone)]
pub struct App(Arc<AppState>);

pub struct AppState {
    pub context: Context,
    pub postbox: Postbox,
    pub address: Address,
    pub running: ServerInfo,
    /// Of the token in the link that `serve` printed.
    pub token_digest: Digest,
    /// Each change to the store, by whichever process.
    pub changes: broadcast::Sender<Arc<Changes>>,
    /// The ids of revoked devices.
    pub revoked: watch::Sender<HashSet<String>>,
    pub chat: ChatHub,
    /// Fires when the store's file is replaced by an older or empty one.
    pub store_replaced: watch::Sender<()>,
    board: Mutex<Board>,
    stopping: watch::Sender<bool>,
}

impl App {
    pub fn new(
        context: &Context,
        postbox: Postbox,
        address: Address,
        running: ServerInfo,
        token: &str,
    ) -> Self {
        Self(Arc::new(AppState {
            context: context.clone(),
            chat: ChatHub::new(context, postbox.profile()),
            postbox,
            address,
            running,
            token_digest: Digest::of(token),
            changes: broadcast::Sender::new(CHANGES_KEPT),
            revoked: watch::Sender::default(),
            store_replaced: watch::Sender::default(),
            board: Mutex::new(Board::new(context)),
            stopping: watch::Sender::new(false),
        }))
    }

    /// Runs a call that may wait, as any call of the store may, off the thread that serves.
    pub async fn blocking<T: Send + 'static>(
        &self,
        call: impl FnOnce(&App) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = self.clone();
        let done = tokio::task::spawn_blocking(move || pappra_app::guarded(|| call(&app))).await;
        done.unwrap_or_else(|_| Err(stopping()))
    }

    /// It may wait, so use it inside [`Self::blocking`].
    pub fn board(&self) -> MutexGuard<'_, Board> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reports a problem of background work.
    pub fn warn(&self, problem: &str) {
        self.context.progress(&format!("warning: {}", text::one_line(problem)));
    }

    pub fn stop(&self) {
        self.stopping.send_replace(true);
    }

    pub fn is_stopping(&self) -> bool {
        *self.stopping.borrow()
    }

    pub fn stopped(&self) -> impl Future<Output = ()> + use<> {
        let mut stopping = self.stopping.subscribe();
        async move { _ = stopping.wait_for(|stopping| *stopping).await }
    }
}

impl Deref for App {
    type Target = AppState;

    fn deref(&self) -> &AppState {
        &self.0
    }
}

pub fn stopping() -> Error {
    Error::unavailable(Code::ServerStopping, "the inbox is stopping")
        .hint("start it again with `pappra postbox open`")
}
