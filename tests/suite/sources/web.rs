//! A web server on loopback that serves what the test puts there.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::response::{IntoResponse, Redirect, Response};
use http::StatusCode;
use sha2::{Digest, Sha256};
use tokio::sync::oneshot;

/// Azure's and Google's clients need a date.
const MODIFIED: &str = "Sat, 01 Mar 2025 00:00:00 GMT";

#[derive(Clone)]
pub enum Page {
    Bytes(Vec<u8>),
    Redirect(String),
    Status(u16),
    Hang,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Visit {
    pub path: String,
    pub authorization: Option<String>,
    pub status: u16,
}

#[derive(Default)]
struct State {
    pages: HashMap<String, Page>,
    visits: Vec<Visit>,
}

pub struct Web {
    pub url: String,
    state: Arc<Mutex<State>>,
    _stop: oneshot::Sender<()>,
}

impl Web {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let app = axum::Router::new().fallback(move |request| serve(shared.clone(), request));
        let ((tell, told), (stop, stopped)) = (std::sync::mpsc::channel(), oneshot::channel());
        std::thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
                tell.send(listener.local_addr().unwrap()).unwrap();
                tokio::spawn(axum::serve(listener, app).into_future());
                stopped.await.ok();
            });
        });
        Self { url: format!("http://{}", told.recv().unwrap()), state, _stop: stop }
    }

    pub fn set(&self, path: &str, page: Page) {
        self.state.lock().unwrap().pages.insert(path.to_owned(), page);
    }

    pub fn put(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.set(path, Page::Bytes(content.into()));
    }

    /// Those since it was last asked.
    pub fn visits(&self) -> Vec<Visit> {
        std::mem::take(&mut self.state.lock().unwrap().visits)
    }
}

async fn serve(state: Arc<Mutex<State>>, request: Request) -> Response {
    let (head, _) = request.into_parts();
    let header = |name: &str| head.headers.get(name).map(|value| value.to_str().unwrap().to_owned());
    let path = head.uri.path().to_owned();
    let page = state.lock().unwrap().pages.get(&path).cloned();
    let response = match page.unwrap_or(Page::Status(404)) {
        Page::Bytes(bytes) => match format!("\"{}\"", hex::encode(Sha256::digest(&bytes))) {
            etag if header("if-none-match").as_ref() == Some(&etag) => {
                StatusCode::NOT_MODIFIED.into_response()
            }
            etag => ([("etag", etag), ("last-modified", MODIFIED.to_owned())], bytes).into_response(),
        },
        Page::Redirect(location) => Redirect::temporary(&location).into_response(),
        Page::Status(status) => StatusCode::from_u16(status).unwrap().into_response(),
        Page::Hang => std::future::pending().await,
    };
    let visit = Visit { path, authorization: header("authorization"), status: response.status().as_u16() };
    state.lock().unwrap().visits.push(visit);
    response
}
