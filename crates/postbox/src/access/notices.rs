//! Where notifications go, and which questions people have been told of.

use std::collections::BTreeMap;

use pappra_base::Result;
use rusqlite::{Connection, OptionalExtension, params};

use crate::Postbox;
use crate::transaction::{Tx, TxResult};

/// The recipient that is no device.
pub const WEBHOOK: &str = "webhook";

/// A browser's Web Push address and keys, in base64url as it gave them.
#[derive(Clone, Debug)]
pub struct Subscription {
    pub endpoint: String,
    pub p256dh: String,
    pub auth: String,
}

/// One project's questions that a recipient has yet to be told of.
#[derive(Debug)]
pub struct Notice {
    pub project_id: String,
    pub project_name: String,
    /// Oldest first, and never empty.
    pub question_ids: Vec<String>,
    /// With those that it was told of before.
    pub waiting: usize,
}

impl Postbox {
    /// A device has one subscription, and an endpoint one device.
    pub fn subscribe(&self, device_id: &str, subscription: &Subscription) -> Result<()> {
        let Subscription { endpoint, p256dh, auth } = subscription;
        self.write(|db| {
            db.execute(
                "INSERT OR REPLACE INTO push_subscriptions (device_id, endpoint, p256dh, auth)
                 SELECT id, ?2, ?3, ?4 FROM devices WHERE id = ?1 AND revoked_at IS NULL",
                params![device_id, endpoint, p256dh, auth],
            )?;
            db.next_seq()?;
            Ok(())
        })
    }

    pub fn unsubscribe(&self, device_id_or_endpoint: &str) -> Result<()> {
        self.write(|db| {
            let delete = "DELETE FROM push_subscriptions WHERE ?1 IN (device_id, endpoint)";
            db.execute(delete, [device_id_or_endpoint])?;
            db.next_seq()?;
            Ok(())
        })
    }

    /// Each after its device's id.
    pub fn subscriptions(&self) -> Result<Vec<(String, Subscription)>> {
        self.read(|db| {
            let mut all =
                db.prepare("SELECT endpoint, p256dh, auth, device_id FROM push_subscriptions")?;
            let rows = all.query_map([], |row| {
                let subscription =
                    Subscription { endpoint: row.get(0)?, p256dh: row.get(1)?, auth: row.get(2)? };
                Ok((row.get(3)?, subscription))
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })
    }

    /// The secret that signs pushes. Subscriptions are tied to it, so the first one made stays.
    pub fn push_key(&self, generate: impl FnOnce() -> Vec<u8>) -> Result<Vec<u8>> {
        let stored =
            |db: &Connection| db.query_row("SELECT secret FROM push_key", [], |row| row.get(0));
        if let Some(secret) = self.read(|db| Ok(stored(db).optional()?))? {
            return Ok(secret);
        }
        let secret = generate();
        self.write(|db| {
            db.execute("INSERT OR IGNORE INTO push_key (id, secret) VALUES (1, ?)", [&secret])?;
            Ok(stored(db)?)
        })
    }

    /// `recipient` is a device's id, or [`WEBHOOK`]. The same comes again until [`Self::mark_notified`].
    pub fn notices_for(&self, recipient: &str) -> Result<Vec<Notice>> {
        self.read(|db| {
            let mut untold = db.prepare_cached(
                "SELECT project_id, id FROM questions WHERE status = 'pending' AND NOT EXISTS
                    (SELECT 1 FROM notified WHERE recipient = ? AND question_id = id) ORDER BY n",
            )?;
            let mut by_project = BTreeMap::<String, Vec<String>>::new();
            for row in untold.query_map([recipient], |row| Ok((row.get(0)?, row.get(1)?)))? {
                let (project_id, question_id) = row?;
                by_project.entry(project_id).or_default().push(question_id);
            }
            by_project.into_iter().map(|(project_id, ids)| notice(db, project_id, ids)).collect()
        })
    }

    /// Call it after sending, so that a crash or an outage can repeat a notification but never lose one.
    pub fn mark_notified(&self, recipient: &str, notice: &Notice) -> Result<()> {
        self.write(|db| {
            db.execute(
                "DELETE FROM notified WHERE NOT EXISTS
                    (SELECT 1 FROM questions WHERE id = question_id AND status = 'pending')",
                [],
            )?;
            for id in &notice.question_ids {
                db.execute("INSERT OR IGNORE INTO notified VALUES (?, ?)", (recipient, id))?;
            }
            Ok(())
        })
    }
}

fn notice(db: &Tx, project_id: String, question_ids: Vec<String>) -> TxResult<Notice> {
    let name = "SELECT coalesce(display_name, name) FROM projects WHERE id = ?";
    let count = "SELECT count(*) FROM questions WHERE status = 'pending' AND project_id = ?";
    Ok(Notice {
        project_name: db.value(name, [&project_id])?.unwrap_or_default(),
        waiting: db.value::<u32>(count, [&project_id])?.unwrap_or(0) as usize,
        project_id,
        question_ids,
    })
}
