//! The SQLite file, and transactions on it.
//!
//! Invariant: every transaction is under our own lock, and inside a host the file is open for no
//! longer. A host may hold a second copy of SQLite, and two copies in one process break
//! each other's locks.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use pappra_base::files::{self, Access};
use pappra_base::{Code, Context, Env, Error, IoContext, Lock, Result, Uuid};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::Profile;
use crate::transaction::{Tx, TxError, TxResult};

const KEPT_STATEMENTS: usize = 128;
/// For a reader that a sandbox keeps from taking our lock, and a writer that meets one.
const BUSY_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Postbox {
    profile: Arc<Profile>,
    /// Bounds the wait for the lock.
    lock_context: Context,
    /// Threads queue here rather than poll the lock file.
    connection: Arc<Mutex<Option<CachedConnection>>>,
    stays_open: bool,
}

/// A connection that outlasts its transaction, and the file that it is to.
struct CachedConnection {
    connection: Connection,
    file: Option<FileId>,
}

type FileId = (u64, Option<SystemTime>);

impl Postbox {
    pub fn new(profile: Profile) -> Self {
        let lock_context = Context::new(&profile.dir, Env::default());
        Self {
            profile: Arc::new(profile),
            lock_context,
            connection: Arc::default(),
            stays_open: false,
        }
    }

    /// For a process of our own, which has no other SQLite: calls reuse one connection.
    pub fn kept_open(self) -> Self {
        Self { stays_open: true, ..self }
    }

    /// The same store, with calls that give up when the context ends.
    pub fn within(&self, context: &Context) -> Self {
        Self { lock_context: context.clone(), ..self.clone() }
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// Differs after any process has changed what a viewer sees. Cheap enough to poll.
    pub fn change_marker(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        std::fs::read(self.profile.beside_database("pulse")).ok().hash(&mut hasher);
        hasher.finish()
    }

    /// Creates nothing: a missing store reads as an empty one. Works where writing is denied.
    pub(crate) fn read<T>(&self, work: impl FnOnce(&Tx) -> TxResult<T>) -> Result<T> {
        if !self.profile.database.exists() {
            return self.on(Connection::open_in_memory(), work);
        }
        let mut kept = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        match self.lock() {
            Ok(_lock) => self.on_writable(&mut kept, work),
            Err(problem) if problem.is_denied() => {
                self.on(self.open(OpenFlags::SQLITE_OPEN_READ_ONLY), work)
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
        match self.on(self.open(OpenFlags::SQLITE_OPEN_READ_ONLY), check) {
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
    pub(crate) fn write<T>(&self, work: impl FnOnce(&Tx) -> TxResult<T>) -> Result<T> {
        let mut kept = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let _lock = self.lock().map_err(|problem| match problem.is_denied() {
            true => problem
                .hint("check its permissions; from inside a sandbox, use the postbox's tools"),
            false => problem,
        })?;
        // SQLite would make it readable by all, and gives its journal the same permissions.
        if !self.profile.database.exists() {
            files::write(&self.profile.database, b"", Access::Private)?;
        }
        self.on_writable(&mut kept, work)
    }

    fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.lock_context, &self.profile.beside_database("lock"))
    }

    fn open(&self, access: OpenFlags) -> rusqlite::Result<Connection> {
        let flags = access | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.profile.database, flags)?;
        let left = self.lock_context.time_left();
        connection.busy_timeout(left.map_or(BUSY_WAIT, |left| left.min(BUSY_WAIT)))?;
        // A write-ahead log could not be read from a sandbox.
        connection.execute_batch(
            "PRAGMA journal_mode = PERSIST; PRAGMA journal_size_limit = 1048576; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON",
        )?;
        connection.set_prepared_statement_cache_capacity(KEPT_STATEMENTS);
        Ok(connection)
    }

    /// Under our lock.
    fn on_writable<T>(
        &self,
        kept: &mut Option<CachedConnection>,
        work: impl FnOnce(&Tx) -> TxResult<T>,
    ) -> Result<T> {
        let file = self.file_id();
        let connection = match kept.take().filter(|kept| kept.file == file) {
            Some(kept) => kept.connection,
            None => self
                .open(OpenFlags::SQLITE_OPEN_READ_WRITE)
                .map_err(|cause| self.explain(cause.into()))?,
        };
        let outcome = self.transact(&connection, work);
        if self.stays_open && matches!(outcome, Ok(_) | Err(TxError::Refused(_))) {
            *kept = Some(CachedConnection { connection, file });
        }
        outcome.map_err(|fault| self.explain(fault))
    }

    fn on<T>(
        &self,
        connection: rusqlite::Result<Connection>,
        work: impl FnOnce(&Tx) -> TxResult<T>,
    ) -> Result<T> {
        let outcome = connection.map_err(TxError::from).and_then(|it| self.transact(&it, work));
        outcome.map_err(|fault| self.explain(fault))
    }

    /// Tells a file that was moved aside from the one now in its place.
    fn file_id(&self) -> Option<FileId> {
        let metadata = self.profile.database.metadata().ok()?;
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
        #[cfg(not(unix))]
        let inode = 0;
        Some((inode, metadata.created().ok()))
    }

    fn transact<T>(
        &self,
        connection: &Connection,
        work: impl FnOnce(&Tx) -> TxResult<T>,
    ) -> TxResult<T> {
        let transaction = connection.unchecked_transaction()?;
        let tx = Tx::begin(connection, &self.profile)?;
        let result = work(&tx)?;
        // Before the commit, so that a kill cannot hide a change from viewers. A viewer that
        // sees the new marker early waits for our lock.
        if tx.has_visible_change() && connection.path().is_some_and(|path| !path.is_empty()) {
            self.renew_change_marker()?;
        }
        transaction.commit()?;
        Ok(result)
    }

    /// In place, since a new file would make each commit's sync wait for the directory too.
    fn renew_change_marker(&self) -> Result<()> {
        let path = self.profile.beside_database("pulse");
        let pulse = Uuid::random().to_string();
        match std::fs::File::options().write(true).open(&path) {
            Ok(mut file) => file.write_all(pulse.as_bytes()).at("write", &path),
            Err(_) => files::write_disposable(&path, pulse.as_bytes()),
        }
    }

    fn damaged(&self, cause: String) -> Error {
        Error::failed(
            Code::PostboxDamaged,
            format!("{} is damaged: {cause}", self.profile.database.display()),
        )
        .hint("restore it from a backup, or move it aside to start an empty postbox")
    }

    fn explain(&self, fault: TxError) -> Error {
        let path = &self.profile.database;
        let cause = match fault {
            TxError::Refused(error) => return error,
            TxError::Json(cause) => return self.damaged(cause.to_string()),
            TxError::Sql(cause) => cause,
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
