//! The web inbox and the postbox's HTTP routes.
//!
//! Invariant: the server holds nothing of its own. The store is the truth, and other processes
//! write to it too, so a server can be killed or absent at any time.

mod address;
mod agent;
mod app;
mod assets;
mod chat;
mod devices;
mod feed;
mod guard;
mod http;
mod inbox;
mod notify;
mod routes;
mod schemas;
mod tailscale;
mod tasks;
#[cfg(test)]
mod tests;

use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use axum::serve::ListenerExt;
use pappra_base::{Code, Context, Diagnostic, Error, Result, Uuid, VERSION};
use pappra_postbox::access::random_token;
use pappra_postbox::server::{ServerInfo, ServerLock};
use pappra_postbox::{PROTOCOL_VERSION, Postbox, Retention};

pub use schemas::schemas;

use crate::address::Address;
use crate::app::App;
use crate::feed::StoreWatcher;

/// How long requests under way may take once the server is told to stop.
const GRACE: Duration = Duration::from_secs(2);
/// Calls queue for the store's lock anyway, and each thread costs memory.
const BLOCKING_THREADS: usize = 16;

/// A server that has its port. Connections wait until it [runs](Self::run).
pub struct Server {
    pub running: ServerInfo,
    /// A person's token that holds until this server ends. It is stored nowhere.
    pub token: String,
    pub diagnostics: Vec<Diagnostic>,
    app: App,
    listener: TcpListener,
    reader: StoreWatcher,
    // Dropped in this order: a new server that gets the lock may map the port again.
    _mapping: Option<tailscale::TailscaleMapping>,
    _claim: ServerLock,
}

impl Server {
    /// Listens where the postbox's profile says.
    pub fn bind(context: &Context, postbox: Postbox, retention: Retention) -> Result<Self> {
        let postbox = postbox.kept_open();
        let profile = postbox.profile();
        let claim = ServerLock::take(profile)?;
        let (listener, mut address) = Address::bind(profile)?;
        let reader = StoreWatcher::new(&postbox, retention)?;

        let mut mapping = None;
        let mut diagnostics = Vec::new();
        if profile.config.tailscale {
            match tailscale::serve(context, &address) {
                Ok(served) => {
                    address.publish(&served.url)?;
                    mapping = Some(served);
                }
                Err(problem) => diagnostics.push(problem.into_warning("tailscale")),
            }
        }
        diagnostics.extend(address.exposure());

        let running = ServerInfo {
            url: address.url(),
            public_url: address.public_url(),
            version: VERSION.into(),
            protocol_version: PROTOCOL_VERSION.to_string(),
            profile: profile.name.to_string(),
            build_id: assets::build_id().into(),
            instance_id: Uuid::random().to_string(),
            pid: std::process::id(),
            database: profile.database.clone(),
        };
        claim.publish(&running)?;
        let token = random_token();
        let app = App::new(context, postbox, address, running.clone(), &token);
        Ok(Self {
            running,
            token,
            diagnostics,
            app,
            listener,
            reader,
            _mapping: mapping,
            _claim: claim,
        })
    }

    /// Serves until it is told to stop, or the context is cancelled.
    pub fn run(self) -> Result<()> {
        let Self { app, listener, reader, .. } = self;
        let failed = |cause| Error::failed(Code::ServerFailed, format!("cannot serve: {cause}"));
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(BLOCKING_THREADS)
            .build()
            .map_err(failed)?;
        let outcome = std::thread::scope(|threads| {
            threads.spawn(|| reader.run(&app));
            let outcome = runtime.block_on(serve(&app, listener));
            app.stop();
            outcome
        });
        app.chat.stop();
        runtime.shutdown_timeout(GRACE);
        outcome.map_err(failed)
    }
}

async fn serve(app: &App, listener: TcpListener) -> std::io::Result<()> {
    listener.set_nonblocking(true)?;
    // An event is small, and must not wait for more.
    let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|s| _ = s.set_nodelay(true));
    tokio::spawn(notify::run(app.clone()));
    let service = routes::router(app).into_make_service_with_connect_info::<SocketAddr>();
    let overdue = async {
        app.stopped().await;
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        outcome = axum::serve(listener, service).with_graceful_shutdown(app.stopped()) => outcome,
        () = overdue => Ok(()),
    }
}
