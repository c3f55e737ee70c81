//! The SQLite file, and transactions on it.
//!
//! Invariant: it is open only for one transaction, under our own lock. A host may hold a second
//! copy of SQLite, and two copies in one process break each other's locks.

use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use pappra_base::files::{self, Access};
use pappra_base::{Context, Env, Error, IoContext, Lock, Result, Status, Timestamp, Uuid};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Profile;

/// Rises only with a change that an older version must not write to.
const FORMAT: u32 = 1;
/// Each only adds, so a version that knows fewer of them keeps working.
const MIGRATIONS: [&str; 1] =
    [concat!(include_str!("schema.sql"), include_str!("access/schema.sql"))];
/// For a reader that a sandbox keeps from taking our lock, and a writer that meets one.
const BUSY_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Postbox {
    profile: Arc<Profile>,
    /// Bounds the wait for the lock.
    patience: Context,
    /// Threads queue here rather than poll the lock file.
    turn: Arc<Mutex<()>>,
}

/// An open transaction.
pub struct Tx<'a> {
    connection: &'a Connection,
    pub profile: &'a Profile,
    pub now: Timestamp,
    has_news: Cell<bool>,
}

pub type Stored<T> = Result<T, Fault>;

pub enum Fault {
    Sql(rusqlite::Error),
    Json(serde_json::Error),
    Refused(Error),
}

impl Postbox {
    pub fn new(profile: Profile) -> Self {
        let patience = Context::new(&profile.dir, Env::default());
        Self { profile: Arc::new(profile), patience, turn: Arc::default() }
    }

    /// The same store, with calls that give up when the context ends.
    pub fn within(&self, context: &Context) -> Self {
        Self { patience: context.clone(), ..self.clone() }
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// Differs after any process has changed what a viewer sees. Cheap enough to poll.
    pub fn pulse(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        std::fs::read(self.profile.beside_database("pulse")).ok().hash(&mut hasher);
        hasher.finish()
    }

    /// Creates nothing: a missing store reads as an empty one. Works where writing is denied.
    pub(crate) fn read<T>(&self, work: impl FnOnce(&Tx) -> Stored<T>) -> Result<T> {
        if !self.profile.database.exists() {
            return self.transact(Connection::open_in_memory(), work);
        }
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        match self.lock() {
            Ok(_lock) => self.transact(self.open(OpenFlags::SQLITE_OPEN_READ_WRITE), work),
            Err(problem) if problem.is_denied() => {
                self.transact(self.open(OpenFlags::SQLITE_OPEN_READ_ONLY), work)
            }
            Err(problem) => Err(problem),
        }
    }

    /// Checks the file without changing it, and gives how many questions are pending.
    pub fn inspect(&self) -> Result<usize> {
        let lock = self.lock().ok();
        let check =
            |tx: &Tx| match tx.value::<String>("PRAGMA quick_check(1)", [])?.unwrap_or_default() {
                verdict if verdict == "ok" => Ok(
                    tx.value::<u32>("SELECT count(*) FROM questions WHERE status = 'pending'", [])?
                ),
                verdict => Err(self.damaged(verdict).into()),
            };
        match self.transact(self.open(OpenFlags::SQLITE_OPEN_READ_ONLY), check) {
            // A write was cut off, and only a writer can undo it.
            Err(problem) if problem.is_denied() => {
                drop(lock);
                self.read(check)
            }
            checked => checked,
        }
        .map(|count| count.unwrap_or(0) as usize)
    }

    /// What `work` wrote is on disk when this returns.
    pub(crate) fn write<T>(&self, work: impl FnOnce(&Tx) -> Stored<T>) -> Result<T> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let _lock = self.lock().map_err(|problem| match problem.is_denied() {
            true => problem
                .hint("check its permissions; from inside a sandbox, use the postbox's tools"),
            false => problem,
        })?;
        // SQLite would make it readable by all, and gives its journal the same permissions.
        if !self.profile.database.exists() {
            files::write(&self.profile.database, b"", Access::Private)?;
        }
        self.transact(self.open(OpenFlags::SQLITE_OPEN_READ_WRITE), work)
    }

    fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.patience, &self.profile.beside_database("lock"))
    }

    fn open(&self, access: OpenFlags) -> rusqlite::Result<Connection> {
        let flags = access | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.profile.database, flags)?;
        let left = self.patience.deadline.map(|at| at.saturating_duration_since(Instant::now()));
        connection.busy_timeout(left.map_or(BUSY_WAIT, |left| left.min(BUSY_WAIT)))?;
        // A write-ahead log could not be read from a sandbox.
        connection.execute_batch(
            "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON",
        )?;
        Ok(connection)
    }

    fn transact<T>(
        &self,
        connection: rusqlite::Result<Connection>,
        work: impl FnOnce(&Tx) -> Stored<T>,
    ) -> Result<T> {
        let run = || {
            let mut connection = connection?;
            let is_file = connection.path().is_some_and(|path| !path.is_empty());
            let transaction = connection.transaction()?;
            let (profile, now) = (&*self.profile, Timestamp::now());
            let tx = Tx { connection: &transaction, profile, now, has_news: Cell::new(false) };
            tx.migrate()?;
            if tx.is_writable()? {
                tx.expire_due()?;
            }
            let result = work(&tx)?;
            // Before the commit, so that no kill can leave a change unannounced. Whoever sees
            // the pulse early waits for our lock.
            if tx.has_news.get() && is_file {
                let pulse = profile.beside_database("pulse");
                files::write_disposable(&pulse, Uuid::random().to_string().as_bytes())?;
            }
            transaction.commit()?;
            Ok(result)
        };
        run().map_err(|fault| self.explain(fault))
    }

    fn damaged(&self, cause: String) -> Error {
        Error::failed(
            "postbox_damaged",
            format!("{} is damaged: {cause}", self.profile.database.display()),
        )
        .hint("restore it from a backup, or move it aside to start an empty postbox")
    }

    fn explain(&self, fault: Fault) -> Error {
        let path = &self.profile.database;
        let cause = match fault {
            Fault::Refused(error) => return error,
            Fault::Json(cause) => return self.damaged(cause.to_string()),
            Fault::Sql(cause) => cause,
        };
        let kind = match cause.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                return self.damaged(cause.to_string());
            }
            Some(ErrorCode::DiskFull) => std::io::ErrorKind::StorageFull,
            Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied | ErrorCode::CannotOpen) => {
                std::io::ErrorKind::PermissionDenied
            }
            _ => std::io::ErrorKind::Other,
        };
        Err::<(), _>(std::io::Error::new(kind, cause)).at("use", path).unwrap_err()
    }
}

impl Tx<'_> {
    /// Marks a change that viewers should see, and gives its place among all changes.
    pub fn next_seq(&self) -> Stored<i64> {
        self.has_news.set(true);
        Ok(self.query_row("UPDATE meta SET seq = seq + 1 RETURNING seq", [], |row| row.get(0))?)
    }

    /// False in a sandbox that may only read.
    pub fn is_writable(&self) -> Stored<bool> {
        Ok(!self.is_readonly(rusqlite::MAIN_DB)?)
    }

    pub fn seq(&self) -> Stored<i64> {
        Ok(self.query_row("SELECT seq FROM meta", [], |row| row.get(0))?)
    }

    /// The first column of every row.
    pub fn column<T: rusqlite::types::FromSql>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Stored<Vec<T>> {
        Ok(self.prepare(sql)?.query_map(params, |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The first column of the first row.
    pub fn value<T: rusqlite::types::FromSql>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Stored<Option<T>> {
        Ok(self.query_row(sql, params, |row| row.get::<_, Option<T>>(0)).optional()?.flatten())
    }

    /// The JSON in the first column of every row.
    pub fn records<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Stored<Vec<T>> {
        let texts = self.column::<String>(sql, params)?;
        Ok(texts.iter().map(|text| serde_json::from_str(text)).collect::<Result<_, _>>()?)
    }

    pub fn record<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Stored<Option<T>> {
        let text = self.value::<String>(sql, params)?;
        Ok(text.map(|text| serde_json::from_str(&text)).transpose()?)
    }

    fn migrate(&self) -> Stored<()> {
        let format: u32 = self.pragma_query_value(None, "user_version", |row| row.get(0))?;
        let path = self.profile.database.display();
        let applied = match format {
            0 if self.value::<String>("SELECT name FROM sqlite_schema", [])?.is_some() => {
                return Err(Error::invalid(
                    "postbox_foreign",
                    format!("{path} is another program's database"),
                )
                .hint("choose another file with `--database`")
                .into());
            }
            0 => 0,
            FORMAT => self.value::<u32>("SELECT migrations FROM meta", [])?.unwrap_or(0) as usize,
            _ => {
                let message = format!("{path} has format {format}, and this Pappra knows {FORMAT}");
                return Err(Error::new(Status::Unsupported, "schema_too_new", message)
                    .hint("upgrade Pappra; the file is left as it is")
                    .into());
            }
        };
        if applied < MIGRATIONS.len() {
            MIGRATIONS[applied..].iter().try_for_each(|sql| self.execute_batch(sql))?;
            self.execute("UPDATE meta SET migrations = ?", [MIGRATIONS.len() as u32])?;
            self.pragma_update(None, "user_version", FORMAT)?;
        }
        Ok(())
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> Stored<String> {
    Ok(serde_json::to_string(value)?)
}

impl Deref for Tx<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(cause: rusqlite::Error) -> Self {
        Self::Sql(cause)
    }
}

impl From<serde_json::Error> for Fault {
    fn from(cause: serde_json::Error) -> Self {
        Self::Json(cause)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}
