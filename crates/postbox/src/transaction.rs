//! An open transaction: its queries, and the migrations that come before them.

use std::cell::Cell;
use std::ops::Deref;

use pappra_base::{Code, Error, Result, Status, Timestamp};
use rusqlite::{Connection, OptionalExtension, Params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Profile;

/// Rises only with a change that an older version must not write to.
const FORMAT: u32 = 1;
/// Each only adds, so a version that knows fewer of them keeps working.
const MIGRATIONS: [&str; 2] = [
    concat!(include_str!("schema.sql"), include_str!("access/schema.sql")),
    include_str!("access/notified.sql"),
];

pub struct Tx<'a> {
    connection: &'a Connection,
    pub profile: &'a Profile,
    pub now: Timestamp,
    has_visible_change: Cell<bool>,
}

pub type TxResult<T> = Result<T, TxError>;

pub enum TxError {
    Sql(rusqlite::Error),
    Json(serde_json::Error),
    Refused(Error),
}

impl<'a> Tx<'a> {
    /// Brings the store up to date first: its tables, and what has expired.
    pub(crate) fn begin(connection: &'a Connection, profile: &'a Profile) -> TxResult<Self> {
        let tx = Self {
            connection,
            profile,
            now: Timestamp::now(),
            has_visible_change: Cell::new(false),
        };
        tx.migrate()?;
        if tx.is_writable()? {
            tx.expire_due()?;
        }
        Ok(tx)
    }

    pub(crate) fn has_visible_change(&self) -> bool {
        self.has_visible_change.get()
    }

    /// As the connection's own, but the statement is kept for next time.
    pub fn execute(&self, sql: &str, params: impl Params) -> rusqlite::Result<usize> {
        self.prepare_cached(sql)?.execute(params)
    }

    /// Marks a change that viewers should see, and gives its place among all changes.
    pub fn next_seq(&self) -> TxResult<i64> {
        self.has_visible_change.set(true);
        self.execute("UPDATE meta SET seq = seq + 1", [])?;
        self.seq()
    }

    /// False in a sandbox that may only read.
    pub fn is_writable(&self) -> TxResult<bool> {
        Ok(!self.is_readonly(rusqlite::MAIN_DB)?)
    }

    pub fn seq(&self) -> TxResult<i64> {
        Ok(self.value("SELECT seq FROM meta", [])?.unwrap_or(0))
    }

    /// The first column of every row.
    pub fn column<T: rusqlite::types::FromSql>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> TxResult<Vec<T>> {
        Ok(self
            .prepare_cached(sql)?
            .query_map(params, |row| row.get(0))?
            .collect::<Result<_, _>>()?)
    }

    /// The first column of the first row.
    pub fn value<T: rusqlite::types::FromSql>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> TxResult<Option<T>> {
        Ok(self
            .prepare_cached(sql)?
            .query_row(params, |row| row.get::<_, Option<T>>(0))
            .optional()?
            .flatten())
    }

    /// The JSON in the first column of every row.
    pub fn records<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> TxResult<Vec<T>> {
        let texts = self.column::<String>(sql, params)?;
        Ok(texts.iter().map(|text| serde_json::from_str(text)).collect::<Result<_, _>>()?)
    }

    pub fn record<T: DeserializeOwned>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> TxResult<Option<T>> {
        let text = self.value::<String>(sql, params)?;
        Ok(text.map(|text| serde_json::from_str(&text)).transpose()?)
    }

    fn migrate(&self) -> TxResult<()> {
        let format: u32 = self.pragma_query_value(None, "user_version", |row| row.get(0))?;
        let path = self.profile.database.display();
        let applied = match format {
            0 if self.value::<String>("SELECT name FROM sqlite_schema", [])?.is_some() => {
                return Err(Error::invalid(
                    Code::PostboxForeign,
                    format!("{path} is another program's database"),
                )
                .hint("choose another file with `--database`")
                .into());
            }
            0 => 0,
            FORMAT => self.value::<u32>("SELECT migrations FROM meta", [])?.unwrap_or(0) as usize,
            _ => {
                let message = format!("{path} has format {format}, and this Pappra knows {FORMAT}");
                return Err(Error::new(Status::Unsupported, Code::SchemaTooNew, message)
                    .hint("upgrade Pappra; the file is left as it is")
                    .into());
            }
        };
        // What a sandbox may read needs only the first.
        if applied < MIGRATIONS.len() && (applied == 0 || self.is_writable()?) {
            MIGRATIONS[applied..].iter().try_for_each(|sql| self.execute_batch(sql))?;
            self.execute("UPDATE meta SET migrations = ?", [MIGRATIONS.len() as u32])?;
            self.pragma_update(None, "user_version", FORMAT)?;
        }
        Ok(())
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> TxResult<String> {
    Ok(serde_json::to_string(value)?)
}

impl Deref for Tx<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection
    }
}

impl From<rusqlite::Error> for TxError {
    fn from(cause: rusqlite::Error) -> Self {
        Self::Sql(cause)
    }
}

impl From<serde_json::Error> for TxError {
    fn from(cause: serde_json::Error) -> Self {
        Self::Json(cause)
    }
}

impl From<Error> for TxError {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}
