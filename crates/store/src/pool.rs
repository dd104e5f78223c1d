//! The connections to a database.
//!
//! sqlx pings a connection when it comes back and when it goes out, and until then the next query
//! must open another. A tick asks many small questions in a row, so the connection that answered the
//! last one is kept at hand for a moment.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyPool};

/// For this long after an answer, a connection is taken to be sound.
const TRUSTED_FOR: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(super) struct Pool {
    /// For transactions, which hand their connection back by themselves.
    pub shared: AnyPool,
    at_hand: Arc<AtHand>,
}

/// A connection, and when it last answered.
#[derive(Default)]
struct AtHand(Mutex<Option<(PoolConnection<Any>, Instant)>>);

impl Pool {
    pub fn new(shared: AnyPool) -> Self {
        Self { shared, at_hand: Arc::default() }
    }

    pub async fn close(&self) {
        let closed = self.shared.close();
        drop(self.at_hand.place().take());
        closed.await;
    }

    pub async fn take(&self) -> sqlx::Result<PoolConnection<Any>> {
        let kept = self.at_hand.place().take().filter(|(_, answered)| answered.elapsed() < TRUSTED_FOR);
        match kept {
            Some((connection, _)) => Ok(connection),
            None => self.shared.acquire().await,
        }
    }

    /// Only for a connection that has just answered. One that failed is left to the pool's own test.
    pub fn keep(&self, connection: PoolConnection<Any>) {
        let mut place = self.at_hand.place();
        // To keep a pool's only connection would starve its transactions.
        if self.shared.options().get_max_connections() > 1 && !self.shared.is_closed() {
            *place = Some((connection, Instant::now()));
        }
    }
}

impl AtHand {
    fn place(&self) -> MutexGuard<'_, Option<(PoolConnection<Any>, Instant)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for AtHand {
    fn drop(&mut self) {
        // To hand it back would need a runtime, which may be gone.
        drop(self.place().take().map(|(connection, _)| connection.detach()));
    }
}
