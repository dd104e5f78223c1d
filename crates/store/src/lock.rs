//! Locks between processes: advisory locks on PostgreSQL, and file locks beside an SQLite database.
//!
//! On PostgreSQL a lock lives as long as its connection. What it protects is committed through that
//! same connection, so a process that has lost a lock cannot commit, whether or not it has noticed.

use std::fs::{File, TryLockError};
use std::time::Duration;

use anyhow::{Context, Result};
use perfsheriff_core::model::PlatformId;
use sha2::{Digest, Sha256};
use sqlx::pool::PoolConnection;
use sqlx::{Any, Connection, Transaction};

use crate::{Backend, Database, Store};

/// How often a process that waits for another asks again.
pub const RETRY_LOCK_AFTER: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sharing {
    Exclusive,
    /// On SQLite this is exclusive too, so processes take turns.
    Shared,
}

pub(super) const DETECTION: &str = "detection";

/// One or more named locks, held until released or dropped, or until the process dies.
pub struct Lock {
    database: Database,
    pub(super) files: Vec<File>,
    pub(super) session: Option<PoolConnection<Any>>,
    names: Vec<String>,
}

impl Store {
    /// Lets this process claim platforms for detection. It waits while commits are being reordered.
    pub async fn join_detection(&self) -> Result<Lock> {
        let mut lock = Lock::empty(&self.state).await?;
        lock.take(DETECTION, Sharing::Shared).await?;
        Ok(lock)
    }
}

impl Lock {
    pub(super) async fn empty(database: &Database) -> Result<Self> {
        let session = match database.backend {
            Backend::Postgres => Some(database.pool.acquire().await?),
            _ => None,
        };
        Ok(Self { database: database.clone(), files: Vec::new(), session, names: Vec::new() })
    }

    /// Takes a platform's detection, unless another replica has it.
    pub async fn claim(&mut self, platform: &PlatformId) -> Result<bool> {
        Ok(self.session.is_none() || self.try_take(&platform.0, Sharing::Exclusive).await?)
    }

    pub(super) async fn take(&mut self, name: &str, sharing: Sharing) -> Result<()> {
        while !self.names.iter().any(|held| held == name) {
            if self.try_take(name, sharing).await? {
                self.names.push(name.to_owned());
            } else {
                tokio::time::sleep(RETRY_LOCK_AFTER).await;
            }
        }
        Ok(())
    }

    async fn try_take(&mut self, name: &str, sharing: Sharing) -> Result<bool> {
        if let Some(session) = &mut self.session {
            let attempt = sqlx::query_scalar(match sharing {
                Sharing::Exclusive => "SELECT pg_try_advisory_lock($1)",
                Sharing::Shared => "SELECT pg_try_advisory_lock_shared($1)",
            });
            return Ok(attempt.bind(key_of(name)).fetch_one(&mut **session).await?);
        }
        let Backend::SqliteFile(database) = &self.database.backend else { return Ok(true) };
        // A link to the database leads to the same lock.
        let database = database.canonicalize().unwrap_or_else(|_| database.clone());
        let path = database.with_added_extension(format!("{name}.lock"));
        let failed = || format!("cannot lock {}", path.display());
        let file =
            File::options().write(true).create(true).truncate(false).open(&path).with_context(failed)?;
        match file.try_lock() {
            Ok(()) => self.files.push(file),
            Err(TryLockError::WouldBlock) => return Ok(false),
            Err(TryLockError::Error(error)) => return Err(error).with_context(failed),
        }
        Ok(true)
    }

    /// Starts a transaction that can commit only while the locks are held.
    pub(super) async fn begin(&mut self) -> Result<Transaction<'_, Any>> {
        match &mut self.session {
            Some(session) => session.begin().await.context("the lock on the database is lost"),
            None => Ok(self.database.begin().await?),
        }
    }

    /// Frees the locks. Unlike dropping, it hands the connection back to the pool.
    pub async fn release(&mut self) {
        if let Some(session) = &mut self.session
            && sqlx::raw_sql("SELECT pg_advisory_unlock_all()").execute(&mut **session).await.is_ok()
        {
            self.session = None;
        }
        self.files.clear();
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A connection that still holds locks must close, and not go back to the pool.
        drop(self.session.take().map(PoolConnection::detach));
    }
}

pub(super) fn key_of(name: &str) -> i64 {
    let digest = Sha256::digest(format!("perfsheriff {name}"));
    digest[..8].iter().fold(0, |key, byte| key << 8 | i64::from(*byte))
}
