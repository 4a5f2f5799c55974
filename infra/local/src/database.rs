//! The one SQLite file, which holds dynoxide's tables, their stream, and our queues.
//!
//! They share one write-ahead log, so whatever survives a power cut is a prefix of what was written:
//! a stream record is never gone while the messages made from it are missing. Commits do not sync.
//! [`Database::sync`] does, once for all who wait, before anything is acknowledged.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Context;
use dynoxide::actions;
use dynoxide::errors::DynoxideError;
use dynoxide::storage::Storage;
use futures_util::FutureExt;
use hookloft_backend::{Error, Result};
use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::Notify;

use crate::tables;

const SETUP: &str = "
    PRAGMA synchronous = NORMAL;
    -- The folder has one owner, so each transaction need not take file locks.
    PRAGMA locking_mode = EXCLUSIVE;
    -- What is erased or expires must not linger in free pages.
    PRAGMA secure_delete = ON;
    PRAGMA cache_size = -4000;
    -- A checkpoint holds up every request, so they are rare: one for 32 MB of log.
    PRAGMA wal_autocheckpoint = 8000;
    -- Without this, each write scans the stream for its highest number.
    CREATE INDEX IF NOT EXISTS stream_numbers
        ON _stream_records (table_name, CAST(sequence_number AS INTEGER));
";

pub struct Database {
    storage: Mutex<Storage>,
    /// `None` in memory.
    log: Option<Arc<File>>,
    /// The connection's count of changed rows.
    changes: AtomicU64,
    /// The count that is on disk. `None` after a failed sync, when the kernel may have dropped
    /// pages that a second sync would not mention.
    synced: tokio::sync::Mutex<Option<u64>>,
    /// Told of each write that may have added to the stream.
    pub(crate) written: Notify,
}

impl Database {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let name = path.to_str().context("the data folder's path is not UTF-8")?;
        let mut database = Self::prepare(Storage::new(name)?)?;
        database.log = Some(Arc::new(File::options().write(true).open(format!("{name}-wal"))?));
        Ok(database)
    }

    pub fn in_memory() -> anyhow::Result<Self> {
        Self::prepare(Storage::memory()?)
    }

    fn prepare(storage: Storage) -> anyhow::Result<Self> {
        storage.conn().execute_batch(SETUP)?;
        storage.conn().set_prepared_statement_cache_capacity(64);
        for table in tables::definitions() {
            if !storage.table_exists(table["TableName"].as_str().unwrap_or_default())? {
                ready(actions::create_table::execute(&storage, serde_json::from_value(table)?))?;
            }
        }
        Ok(Self {
            storage: Mutex::new(storage),
            log: None,
            changes: AtomicU64::new(1),
            synced: Some(0).into(),
            written: Notify::new(),
        })
    }

    /// Answers one request of DynamoDB's JSON protocol.
    pub fn call(&self, operation: &str, request: &[u8]) -> Result<Vec<u8>, DynoxideError> {
        let invalid =
            |error: serde_json::Error| DynoxideError::ValidationException(error.to_string());
        macro_rules! run {
            ($action:ident) => {{
                let request = serde_json::from_slice(request).map_err(invalid)?;
                let answer =
                    self.with(|storage| ready(actions::$action::execute(storage, request)));
                serde_json::to_vec(&answer?).map_err(invalid)?
            }};
        }
        let answer = match operation {
            "GetItem" => return Ok(run!(get_item)),
            "BatchGetItem" => return Ok(run!(batch_get_item)),
            "Query" => return Ok(run!(query)),
            "PutItem" => run!(put_item),
            "UpdateItem" => run!(update_item),
            "DeleteItem" => run!(delete_item),
            "BatchWriteItem" => run!(batch_write_item),
            "TransactWriteItems" => run!(transact_write_items),
            other => {
                return Err(DynoxideError::ValidationException(format!("{other} is not served")));
            }
        };
        self.written.notify_one();
        Ok(answer)
    }

    pub fn sql<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.with(|storage| work(storage.conn())).map_err(Error::unavailable)
    }

    fn with<T>(&self, work: impl FnOnce(&Storage) -> T) -> T {
        let storage = self.storage.lock();
        let result = work(&storage);
        self.changes.fetch_max(storage.conn().total_changes(), Ordering::Release);
        result
    }

    /// Returns once all that was written before the call is on disk.
    pub async fn sync(&self) -> Result<()> {
        let Some(log) = self.log.clone() else { return Ok(()) };
        let needed = self.changes.load(Ordering::Acquire);
        let mut synced = self.synced.lock().await;
        let failed = || Error::Unavailable("the disk failed a sync; mend it, and restart".into());
        if synced.ok_or_else(failed)? < needed {
            let covered = self.changes.load(Ordering::Acquire);
            let result = tokio::task::spawn_blocking(move || log.sync_data())
                .await
                .map_err(io::Error::from)?;
            *synced = result.is_ok().then_some(covered);
            result?;
        }
        Ok(())
    }

    /// Empties the log into the main file, and so drops the old copies of what has been erased.
    pub fn compact_log(&self) -> Result<()> {
        self.sql(|connection| connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)"))
    }
}

/// Dynoxide's actions are async for the sake of other backends. On SQLite they never wait.
fn ready<T>(action: impl Future<Output = T>) -> T {
    action.now_or_never().expect("SQLite answers at once")
}
