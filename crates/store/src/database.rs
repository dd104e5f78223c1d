//! Connects to either kind of database.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::any::AnyPoolOptions;
use sqlx::{Any, AnyConnection, AnyPool, Connection, Executor, Transaction};
use tokio::time::timeout;

use crate::writer::Writer;
use crate::{RETRY_LOCK_AFTER, Settings, schema};

const MAX_CONNECTIONS: u32 = 10;
const POSTGRES_TIMEOUT: Duration = Duration::from_secs(30);
const POSTGRES_CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
const SQLITE_TIMEOUT: Duration = Duration::from_secs(600);

/// A commit is on the disk before it returns, and the log shrinks again after a large one.
const SQLITE_SETUP: &str =
    "PRAGMA busy_timeout = 120000; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864";
/// The server gives up on a replica whose machine has vanished, and frees its locks, within a minute.
const POSTGRES_SETUP: &str = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10;
    SET tcp_keepalives_count = 3; SET tcp_user_timeout = 60000";
/// Many times faster on large records than the default. A server built without it refuses this.
const POSTGRES_LZ4: &str = "SET default_toast_compression = lz4";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Backend {
    SqliteFile(PathBuf),
    Memory,
    Postgres,
}

impl Backend {
    pub fn of(settings: &Settings, folder: &Path) -> Self {
        match settings.sqlite_file() {
            Some(path) if path == Path::new(":memory:") => Self::Memory,
            Some(path) => Self::SqliteFile(folder.join(path)),
            None => Self::Postgres,
        }
    }

    pub fn cannot_open(&self) -> String {
        match self {
            Self::SqliteFile(path) => format!("cannot open the database {}", path.display()),
            // The URL may hold a password.
            _ => "cannot open the database of `store.url`".to_owned(),
        }
    }
}

#[derive(Clone)]
pub(super) struct Database {
    pub pool: AnyPool,
    pub backend: Backend,
    pub writer: Arc<Writer>,
}

impl Database {
    /// Connects, and creates or migrates the tables.
    pub async fn open(settings: &Settings, folder: &Path) -> Result<Self> {
        let database = Self::connect(settings, folder).await?;
        if let Err(error) = database.migrate().await {
            database.close().await;
            return Err(error.context(database.backend.cannot_open()));
        }
        Ok(database)
    }

    pub async fn in_memory() -> Result<Self> {
        Self::open(&Settings::at("sqlite::memory:"), Path::new("")).await
    }

    /// A database without tables, in a file that SQLite deletes when it is closed.
    pub async fn temporary() -> Result<Self> {
        let pool = private_pool("sqlite:").await?;
        Ok(Self { pool, backend: Backend::Memory, writer: Arc::default() })
    }

    /// Connects, and leaves the tables as they are.
    pub async fn connect(settings: &Settings, folder: &Path) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let backend = Backend::of(settings, folder);
        let pool = match &backend {
            Backend::SqliteFile(path) => sqlite_pool(path).await,
            Backend::Memory => private_pool("sqlite::memory:").await,
            Backend::Postgres => shared_pool(settings.url.reveal(), POSTGRES_TIMEOUT).await,
        };
        let pool = pool.with_context(|| backend.cannot_open())?;
        Ok(Self { pool, backend, writer: Arc::default() })
    }

    async fn migrate(&self) -> Result<()> {
        schema::migrate(self).await?;
        if !matches!(self.backend, Backend::SqliteFile(_)) {
            return Ok(());
        }
        // WAL mode changes the file, so it is set only once the version has been checked.
        let start = Instant::now();
        loop {
            match sqlx::raw_sql("PRAGMA journal_mode = WAL").execute(&self.pool).await {
                // This statement does not wait for another process by itself.
                Err(error) if is_busy(&error) && start.elapsed() < SQLITE_TIMEOUT => {
                    tokio::time::sleep(RETRY_LOCK_AFTER).await;
                }
                outcome => return Ok(outcome.map(drop)?),
            }
        }
    }

    /// Waits for the connections to close, but not for long on a server, which may have gone silent.
    pub async fn close(&self) {
        let limit = if self.backend == Backend::Postgres { POSTGRES_CLOSE_TIMEOUT } else { SQLITE_TIMEOUT };
        timeout(limit, self.pool.close()).await.ok();
    }

    /// Starts a transaction that will write.
    pub async fn begin(&self) -> sqlx::Result<Transaction<'static, Any>> {
        match self.backend {
            Backend::Postgres => self.pool.begin().await,
            // SQLite does not wait for the write lock once a transaction has read.
            _ => self.pool.begin_with("BEGIN IMMEDIATE").await,
        }
    }

    /// Starts a transaction that sees the database as it is now, whatever others write.
    pub async fn snapshot(&self) -> sqlx::Result<Transaction<'static, Any>> {
        match self.backend {
            Backend::Postgres => {
                self.pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await
            }
            _ => self.pool.begin().await,
        }
    }
}

fn is_busy(error: &sqlx::Error) -> bool {
    error.as_database_error().and_then(|error| error.code()).is_some_and(|code| code == "5")
}

pub(super) fn is_sqlite(connection: &AnyConnection) -> bool {
    connection.backend_name() == "SQLite"
}

async fn set_up(connection: &mut AnyConnection) -> sqlx::Result<()> {
    if is_sqlite(connection) {
        return connection.execute(SQLITE_SETUP).await.map(drop);
    }
    connection.execute(POSTGRES_SETUP).await?;
    match connection.execute(POSTGRES_LZ4).await {
        Ok(_) | Err(sqlx::Error::Database(_)) => Ok(()),
        Err(error) => Err(error),
    }
}

async fn sqlite_pool(path: &Path) -> Result<AnyPool> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    let url = format!("sqlite:{}?mode=rwc", utf8_percent_encode(&path.to_string_lossy(), NON_ALPHANUMERIC));
    shared_pool(&url, SQLITE_TIMEOUT).await
}

async fn shared_pool(url: &str, acquire_timeout: Duration) -> Result<AnyPool> {
    // A pool that cannot connect keeps trying, and then says only that it timed out. A plain
    // connection reports the cause.
    let attempt = timeout(acquire_timeout, AnyConnection::connect(url)).await;
    let mut connection = attempt.ok().context("it does not answer")??;
    set_up(&mut connection).await?;
    connection.close().await?;

    // The pool tests each connection as it comes back. Only a server's can break while it lies idle.
    let options = AnyPoolOptions::new()
        .max_connections(MAX_CONNECTIONS)
        .acquire_timeout(acquire_timeout)
        .test_before_acquire(url.starts_with("postgres"))
        .after_connect(|connection, _| Box::pin(set_up(connection)));
    Ok(options.connect_lazy(url)?)
}

/// A pool of one connection that is never closed, for a database that lives only as long as that connection.
async fn private_pool(url: &str) -> Result<AnyPool> {
    let options = AnyPoolOptions::new().max_connections(1).idle_timeout(None).max_lifetime(None);
    Ok(options.test_before_acquire(false).acquire_timeout(SQLITE_TIMEOUT).connect(url).await?)
}
