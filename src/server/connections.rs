//! Accepts connections. `axum::serve` would wait for a request's head for ever.

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::timeout;

const HEAD_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a client that was refused early may go on sending before it reads the reply.
const LINGER: Duration = Duration::from_secs(5);

/// After `stop`, requests in hand get `time_limit` to finish.
pub(super) async fn serve(
    mut listener: TcpListener,
    router: Router,
    time_limit: Duration,
    stop: impl Future<Output = ()>,
) {
    let (stopping, mut stop) = (watch::Sender::new(()), pin!(stop));
    loop {
        tokio::select! {
            (stream, _) = Listener::accept(&mut listener) => {
                tokio::spawn(serve_connection(stream, router.clone(), time_limit, stopping.subscribe()));
            }
            () = &mut stop => break,
        }
    }
    drop(listener);
    stopping.send_replace(());
    if timeout(time_limit, stopping.closed()).await.is_err() {
        tracing::warn!("some requests did not finish in time, and get no reply");
    }
}

async fn serve_connection(
    mut stream: TcpStream,
    router: Router,
    time_limit: Duration,
    mut stopping: watch::Receiver<()>,
) {
    stream.set_nodelay(true).ok();
    {
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT.min(time_limit));
        let mut connection =
            pin!(builder.serve_connection(TokioIo::new(&mut stream), TowerToHyperService::new(router)));
        tokio::select! {
            outcome = &mut connection => if outcome.is_err() { return },
            _ = stopping.changed() => {
                connection.as_mut().graceful_shutdown();
                return drop(connection.await);
            }
        }
    }
    drop(stopping);
    // Closing with bytes unread would reset the connection, and the reply would be lost with it.
    timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await.ok();
}
