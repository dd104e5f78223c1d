//! The writer: the one process at a time that polls, decides and writes to GitHub.
//!
//! A request can still take effect after its sender has lost the lock. So the writer records the time of
//! each write, and removes the record when it ends normally. A writer that finds such a record waits until
//! GitHub has finished with the request.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;

use crate::Store;
use crate::lock::{DETECTION, Lock, Sharing};

/// A connection that is silent for this long is taken to be broken.
const CONFIRM_TIMEOUT: Duration = Duration::from_secs(30);

/// Whether this process is the writer. The clones of one [`Store`] share it.
#[derive(Default)]
pub(super) struct Writer {
    term: Mutex<Weak<Term>>,
    is_stopping: AtomicBool,
}

/// One period of holding the writer's lock.
pub(super) struct Term {
    pub lock: tokio::sync::Mutex<Lock>,
    has_sent: AtomicBool,
}

impl Writer {
    pub fn term(&self) -> Option<Arc<Term>> {
        self.term.lock().upgrade()
    }
}

impl Store {
    /// Waits to become the writer, and does `work`. If the lock is lost meanwhile, no batch of this store
    /// commits and [`Self::permit_write`] fails.
    ///
    /// `settling` is how long a request to GitHub may still take effect after it was sent.
    pub async fn as_writer<T>(&self, settling: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut lock = Lock::empty(&self.state).await?;
        lock.take("writer", Sharing::Exclusive).await?;
        if let Some(age) = age_of_last_write(&mut lock).await? {
            if let Some(wait) = settling.checked_sub(age) {
                tracing::warn!("the last writer was cut short; waiting {wait:.0?} for GitHub to settle");
                tokio::time::sleep(wait).await;
            }
            forget_last_write(&mut lock).await?;
        }
        let term = Arc::new(Term { lock: lock.into(), has_sent: false.into() });
        *self.state.writer.term.lock() = Arc::downgrade(&term);
        let outcome = work.await;

        let mut lock = term.lock.lock().await;
        // If this fails, the next writer waits a little longer than it need have.
        if !term.has_sent.load(Ordering::SeqCst) || forget_last_write(&mut lock).await.is_ok() {
            lock.release().await;
        }
        outcome
    }

    /// Fails if the lock is lost or the process is stopping. Call it right before each write to GitHub.
    pub async fn permit_write(&self) -> Result<()> {
        let term = self.state.writer.term();
        term.iter().for_each(|term| term.has_sent.store(true, Ordering::SeqCst));
        ensure!(!self.state.writer.is_stopping.load(Ordering::SeqCst), "perfsheriff is stopping");
        let Some(term) = term else { return Ok(()) };
        let noted = tokio::time::timeout(CONFIRM_TIMEOUT, note_write(&mut *term.lock.lock().await)).await;
        noted.unwrap_or_else(|elapsed| Err(elapsed.into())).context("the writer's lock cannot be confirmed")
    }

    /// Permits no further write to GitHub. Says whether one may be under way or yet to be recorded.
    pub fn stop_writing(&self) -> bool {
        self.state.writer.is_stopping.store(true, Ordering::SeqCst);
        self.state.writer.term().is_some_and(|term| term.has_sent.load(Ordering::SeqCst))
    }

    /// Waits for all detection under way, and allows none until the writer's work is done.
    pub async fn exclude_detection(&self) -> Result<()> {
        let Some(term) = self.state.writer.term() else { return Ok(()) };
        term.lock.lock().await.take(DETECTION, Sharing::Exclusive).await
    }
}

impl Drop for Term {
    fn drop(&mut self) {
        // Only the death of the process leaves the lock file marked.
        if let Some(file) = self.lock.get_mut().files.first() {
            file.set_len(0).ok();
        }
    }
}

/// Records the time of a write. On PostgreSQL that is a record, in milliseconds of the server's clock.
/// On SQLite it is the modification time of the lock file, which counts only while the file is not empty.
async fn note_write(lock: &mut Lock) -> Result<()> {
    if let Some(session) = &mut lock.session {
        let note = "INSERT INTO records (kind, key, body, ordinal)
             VALUES ('last-write', '', 'null', CAST(1000 * EXTRACT(EPOCH FROM clock_timestamp()) AS BIGINT))
             ON CONFLICT (kind, key) DO UPDATE SET ordinal = excluded.ordinal";
        sqlx::query(note).execute(&mut **session).await?;
    } else if let Some(file) = lock.files.first() {
        // A hole takes no room, so this works on a full disk.
        file.set_len(1)?;
        file.set_modified(SystemTime::now())?;
    }
    Ok(())
}

async fn age_of_last_write(lock: &mut Lock) -> Result<Option<Duration>> {
    if let Some(session) = &mut lock.session {
        let age = "SELECT CAST(1000 * EXTRACT(EPOCH FROM clock_timestamp()) AS BIGINT) - ordinal
             FROM records WHERE kind = 'last-write'";
        let age: Option<i64> = sqlx::query_scalar(age).fetch_optional(&mut **session).await?;
        return Ok(age.map(|age| Duration::from_millis(age.try_into().unwrap_or(0))));
    }
    match lock.files.first().map(std::fs::File::metadata).transpose()? {
        Some(file) if file.len() > 0 => Ok(Some(file.modified()?.elapsed().unwrap_or_default())),
        _ => Ok(None),
    }
}

async fn forget_last_write(lock: &mut Lock) -> Result<()> {
    if let Some(session) = &mut lock.session {
        sqlx::query("DELETE FROM records WHERE kind = 'last-write'").execute(&mut **session).await?;
    } else if let Some(file) = lock.files.first() {
        file.set_len(0)?;
    }
    Ok(())
}
