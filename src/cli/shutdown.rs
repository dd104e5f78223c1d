//! Ends `run` and `serve` in good order on SIGTERM or Ctrl-C.

use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use futures_util::{Stream, StreamExt, stream};
use store::Store;
use tokio::sync::watch;

/// The time for storing the outcome of the last request, on top of that request's time-out.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Shutdown(watch::Receiver<bool>);

impl Shutdown {
    /// A second signal ends the process at once.
    pub fn on_signal() -> Result<Self> {
        let (mut signals, (sender, receiver)) = (signals()?, watch::channel(false));
        tokio::spawn(async move {
            signals.next().await;
            tracing::info!("Stopping.");
            sender.send_replace(true);
            signals.next().await;
            std::process::exit(1);
        });
        Ok(Self(receiver))
    }

    pub async fn requested(mut self) {
        self.0.wait_for(|requested| *requested).await.ok();
    }

    /// The outcome of `work`, or `None` once the process is to stop.
    pub async fn unless_requested<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.clone().requested() => None,
            outcome = work => Some(outcome),
        }
    }

    /// Runs a tick until the process is to stop. A tick can be dropped anywhere, and the next goes on from
    /// there. But one that is writing to GitHub first finishes and records that write, which takes at most
    /// `timeout`.
    pub async fn tick<T>(
        &self,
        store: &Store,
        timeout: Duration,
        tick: impl Future<Output = T>,
    ) -> Option<T> {
        let mut tick = pin!(tick);
        let outcome = self.unless_requested(&mut tick).await;
        if outcome.is_none() && store.stop_writing() {
            tokio::time::timeout(timeout.saturating_add(GRACE), tick).await.ok();
        }
        outcome
    }
}

#[cfg(unix)]
fn signals() -> Result<impl Stream<Item = ()> + Send + Unpin> {
    use tokio::signal::unix::{Signal, SignalKind, signal};
    let as_stream = |mut signal: Signal| stream::poll_fn(move |context| signal.poll_recv(context));
    let (terminate, interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(stream::select(as_stream(terminate), as_stream(interrupt)))
}

#[cfg(windows)]
fn signals() -> Result<impl Stream<Item = ()> + Send + Unpin> {
    let mut ctrl_c = tokio::signal::windows::ctrl_c()?;
    Ok(stream::poll_fn(move |context| ctrl_c.poll_recv(context)))
}
