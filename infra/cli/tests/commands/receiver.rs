//! Servers on loopback for the binary to talk to.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, StatusCode};
use hookloft_domain::time::{Clock, SystemClock};
use hookloft_signing::Headers;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::rig::PATIENCE;

/// A port that refuses connections until it is listened on, and that no other test can take.
pub fn closed_port() -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    socket
}

/// Serves `routes`, and gives their URL.
pub fn mock(routes: Router) -> String {
    serve(closed_port().listen(128).unwrap(), routes)
}

fn serve(listener: TcpListener, routes: Router) -> String {
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes.layer(DefaultBodyLimit::disable())).into_future());
    url
}

#[derive(Clone, Debug)]
pub struct Request {
    pub headers: Headers,
    pub body: String,
}

impl Request {
    pub fn is_signed_with(&self, secret: &str) -> bool {
        let (secret, now) = (secret.parse().unwrap(), SystemClock.now().seconds());
        self.headers.verify(&secret, self.body.as_bytes(), now).is_ok()
    }

    /// The bytes of `data`.
    pub fn data(&self) -> &str {
        self.body.split_once(r#","data":"#).unwrap().1.strip_suffix('}').unwrap()
    }
}

pub struct Receiver {
    pub url: String,
    status: Arc<AtomicU16>,
    requests: watch::Receiver<Vec<Request>>,
}

impl Receiver {
    /// It answers with a control sequence, as a stranger's receiver might.
    pub const ANSWER: &str = "thanks\u{1b}[2J\u{9b}2J";

    pub fn start() -> Self {
        Self::on(closed_port())
    }

    pub fn on(port: TcpSocket) -> Self {
        let (status, (seen, requests)) = (Arc::new(AtomicU16::new(200)), watch::channel(vec![]));
        let answer = status.clone();
        let receive = async move |headers: HeaderMap, body: String| {
            let [id, timestamp, signature] = ["id", "timestamp", "signature"]
                .map(|name| headers[format!("webhook-{name}")].to_str().unwrap().to_owned());
            let status = StatusCode::from_u16(answer.load(Ordering::SeqCst)).unwrap();
            let request = Request { headers: Headers { id, timestamp, signature }, body };
            seen.send_modify(|requests| requests.push(request));
            (status, Self::ANSWER)
        };
        let url = serve(port.listen(128).unwrap(), Router::new().fallback(receive));
        Self { url, status, requests }
    }

    pub fn answer_with(&self, status: u16) {
        self.status.store(status, Ordering::SeqCst);
    }

    /// Every request so far, once there are `count`.
    pub async fn requests(&self, count: usize) -> Vec<Request> {
        let mut requests = self.requests.clone();
        let enough = requests.wait_for(|requests| requests.len() >= count);
        timeout(PATIENCE, enough).await.unwrap().unwrap().clone()
    }

    pub async fn ids(&self, count: usize) -> Vec<String> {
        self.requests(count).await.into_iter().map(|request| request.headers.id).collect()
    }
}
