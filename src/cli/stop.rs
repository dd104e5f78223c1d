//! Ends `run` and `serve` in good order on SIGTERM or Ctrl-C.

use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use store::Store;
use tokio::sync::watch;

/// Beyond the time-out of the request in hand: for storing what came of it.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Stop(watch::Receiver<bool>);

impl Stop {
    /// A second signal ends the process at once.
    pub fn on_signal() -> Result<Self> {
        let (mut signals, (sender, receiver)) = (Signals::new()?, watch::channel(false));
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

    /// What `work` comes to, or `None` once the process is to stop.
    pub async fn unless_requested<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.clone().requested() => None,
            outcome = work => Some(outcome),
        }
    }

    /// A tick can be dropped anywhere and the next goes on from there. But one that is writing to
    /// GitHub first finishes and records the write in hand, which takes at most `timeout`.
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
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! { _ = terminate.recv() => (), _ = interrupt.recv() => () }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> Result<Self> {
        Ok(Self(tokio::signal::windows::ctrl_c()?))
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
