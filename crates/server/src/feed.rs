//! Watches the store, and tells open pages what changed.
//!
//! Agents write to the store without the server, so it polls a value that costs microseconds.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::response::Response;
use futures_util::{StreamExt, future, stream};
use pappra_base::Result;
use pappra_postbox::{Postbox, Retention};

use crate::app::App;
use crate::http::{self, Failure};

const POLL: Duration = Duration::from_millis(20);
const SWEEP: Duration = Duration::from_secs(5);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

pub struct StoreWatcher {
    cursor: i64,
    retention: Retention,
}

impl StoreWatcher {
    /// Fails if the store cannot be used, so that the server does not start on a broken one.
    pub fn new(postbox: &Postbox, retention: Retention) -> Result<Self> {
        postbox.sweep(retention)?;
        Ok(Self { cursor: postbox.changes_since(None)?.cursor, retention })
    }

    pub fn run(mut self, app: &App) {
        let mut seen = None;
        let mut swept = Instant::now();
        let mut reported = None;
        while !app.is_stopping() && !app.context.cancellation.is_cancelled() {
            let step = pappra_app::guarded(|| {
                if swept.elapsed() > SWEEP {
                    swept = Instant::now();
                    app.postbox.sweep(self.retention)?;
                }
                // Taken before reading, so that a change made meanwhile is read next time.
                let pulse = Some(app.postbox.change_marker());
                if pulse != seen {
                    self.read(app)?;
                    seen = pulse;
                }
                Ok(())
            });
            std::thread::sleep(if step.is_ok() { POLL } else { PAUSE_AFTER_FAILURE });
            if let Err(problem) = step
                && reported.replace(problem.code) != Some(problem.code)
            {
                app.warn(&problem.message);
            }
        }
        app.stop();
    }

    fn read(&mut self, app: &App) -> Result<()> {
        let changes = app.postbox.changes_since(Some(self.cursor))?;
        // After the changes and ahead of sending them: a revoked device gets none made since.
        let revoked = app.postbox.revoked_device_ids()?;
        if revoked != *app.revoked.borrow() {
            app.revoked.send_replace(revoked);
        }
        if changes.cursor < self.cursor {
            app.store_replaced.send_replace(());
        }
        if changes.cursor != self.cursor {
            self.cursor = changes.cursor;
            _ = app.changes.send(Arc::new(changes));
            app.chat.tidy();
        }
        Ok(())
    }
}

/// One `snapshot` of all that is pending, then `changes`. A page that falls behind is cut off,
/// and gets a new snapshot when it returns. `chat` events come here too, since a browser has few connections.
pub async fn events(State(app): State<App>) -> Result<Response, Failure> {
    let changes = app.changes.subscribe();
    let chats = app.chat.announcements().map(|it| Some(http::event(&*it).event("chat")));
    let mut store_replaced = app.store_replaced.subscribe();
    let (shown, snapshot) = app
        .blocking(|app| {
            let snapshot = app.postbox.changes_since(None)?;
            Ok((snapshot.cursor, http::event(&snapshot).event("snapshot")))
        })
        .await?;
    let later = stream::unfold(changes, move |mut changes| async move {
        loop {
            let next = changes.recv().await.ok()?;
            if next.cursor > shown {
                return Some((http::event(&*next).event("changes"), changes));
            }
        }
    });
    // The end of the changes ends the whole stream.
    let later = stream::select(later.map(Some).chain(stream::iter([None])), chats)
        .take_while(|event| future::ready(event.is_some()))
        .filter_map(future::ready)
        .take_until(async move { store_replaced.changed().await });
    Ok(http::events(stream::iter([snapshot]).chain(later)))
}
