//! Where notifications go, and which questions people have been told of.

use std::collections::BTreeMap;

use pappra_base::Result;
use rusqlite::{Connection, OptionalExtension, params};

use crate::Postbox;

/// A browser's Web Push address and keys, in base64url as it gave them.
#[derive(Clone, Debug)]
pub struct Subscription {
    pub endpoint: String,
    pub p256dh: String,
    pub auth: String,
}

/// What has become of one project's announced questions.
#[derive(Debug, PartialEq, Eq)]
pub struct Notice {
    pub project_id: String,
    pub project_name: String,
    pub created: usize,
    pub waiting: usize,
    /// The first new one; else the latest that still waits.
    pub question_id: Option<String>,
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
            Ok(())
        })
    }

    pub fn unsubscribe(&self, device_id_or_endpoint: &str) -> Result<()> {
        self.write(|db| {
            let delete = "DELETE FROM push_subscriptions WHERE ?1 IN (device_id, endpoint)";
            db.execute(delete, [device_id_or_endpoint])?;
            Ok(())
        })
    }

    pub fn subscriptions(&self) -> Result<Vec<Subscription>> {
        self.read(|db| {
            let mut all = db.prepare("SELECT endpoint, p256dh, auth FROM push_subscriptions")?;
            let rows = all.query_map([], |row| {
                Ok(Subscription { endpoint: row.get(0)?, p256dh: row.get(1)?, auth: row.get(2)? })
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

    /// Compares the pending questions with those announced, and records the difference as told.
    /// It gives each change once, whenever it is called and however often the server restarts.
    pub fn announce(&self) -> Result<Vec<Notice>> {
        const NEW: &str = "SELECT id, project_id FROM questions WHERE status = 'pending'
            AND id NOT IN (SELECT question_id FROM announcements) ORDER BY rowid";
        const GONE: &str = "SELECT question_id, project_id FROM announcements WHERE NOT EXISTS
            (SELECT 1 FROM questions WHERE id = question_id AND status = 'pending')";
        let pairs = |db: &Connection, query| -> rusqlite::Result<Vec<(String, String)>> {
            db.prepare(query)?.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
        };
        if self.read(|db| Ok(pairs(db, NEW)?.is_empty() && pairs(db, GONE)?.is_empty()))? {
            return Ok(Vec::new());
        }
        self.write(|db| {
            let mut new_by_project = BTreeMap::<String, Vec<String>>::new();
            for (question, project) in pairs(db, GONE)? {
                db.execute("DELETE FROM announcements WHERE question_id = ?", [question])?;
                new_by_project.entry(project).or_default();
            }
            for (question, project) in pairs(db, NEW)? {
                let insert = "INSERT INTO announcements (question_id, project_id) VALUES (?, ?)";
                db.execute(insert, [&question, &project])?;
                new_by_project.entry(project).or_default().push(question);
            }
            let notices = new_by_project.into_iter().map(|(project, new)| notice(db, project, new));
            Ok(notices.collect::<rusqlite::Result<_>>()?)
        })
    }
}

fn notice(db: &Connection, project_id: String, new: Vec<String>) -> rusqlite::Result<Notice> {
    // SQLite takes a bare column from the row that has the maximum.
    let (waiting, latest): (u32, Option<String>) = db.query_row(
        "SELECT count(*), question_id, max(rowid) FROM announcements WHERE project_id = ?",
        [&project_id],
        |row| Ok((row.get(0)?, row.get(1)?)),
    )?;
    let named = "SELECT coalesce(display_name, name) FROM projects WHERE id = ?";
    let project_name = db.query_row(named, [&project_id], |row| row.get(0))?;
    let created = new.len();
    let question_id = new.into_iter().next().or(latest);
    Ok(Notice { project_id, project_name, created, waiting: waiting as usize, question_id })
}
