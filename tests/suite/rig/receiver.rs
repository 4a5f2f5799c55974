//! Receivers that record what they get, and answer as they are told.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use axum::extract::{DefaultBodyLimit, State};
use bytes::Bytes;
use hookloft_domain::attempt::{Failure, Outcome};
use hookloft_egress::Transport;
use hookloft_signing::Headers;
use http::{HeaderMap, HeaderName, Method, StatusCode};
use parking_lot::Mutex;

use super::{Clock, Rig, TestClock, Time, Value};

#[derive(Clone, Debug)]
pub struct Request {
    pub at: Time,
    pub method: Method,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// What the receiver answered.
    pub status: u16,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn id(&self) -> &str {
        self.header("webhook-id").unwrap()
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    pub fn is_replay(&self) -> bool {
        self.header("webhook-replay") == Some("true")
    }

    pub fn signed(&self) -> Headers {
        let [id, timestamp, signature] = ["id", "timestamp", "signature"]
            .map(|name| self.header(&format!("webhook-{name}")).unwrap().to_owned());
        Headers { id, timestamp, signature }
    }

    pub fn is_signed_by(&self, secret: &str) -> bool {
        self.signed().verify(&secret.parse().unwrap(), &self.body, self.at.seconds()).is_ok()
    }
}

#[derive(Clone, Default)]
pub struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    pub delay: Duration,
}

impl From<u16> for Answer {
    fn from(status: u16) -> Self {
        Self { status, ..Self::default() }
    }
}

impl Answer {
    pub fn with_body(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..status.into() }
    }

    pub fn with_header(status: u16, name: &'static str, value: &str) -> Self {
        Self { headers: vec![(name, value.into())], ..status.into() }
    }

    pub fn after(delay: Duration) -> Self {
        Self { delay, ..200.into() }
    }
}

type Script = Box<dyn FnMut(&Request) -> Answer + Send>;

struct Log {
    script: Script,
    requests: Vec<Request>,
    /// When each request was answered.
    ends: Vec<Time>,
}

#[derive(Clone)]
pub struct Receiver {
    pub url: String,
    clock: Arc<TestClock>,
    log: Arc<Mutex<Log>>,
}

impl Receiver {
    pub fn answer(&self, answer: impl Into<Answer>) {
        let answer = answer.into();
        self.answer_with(move |_| answer.clone());
    }

    pub fn answer_with(&self, script: impl FnMut(&Request) -> Answer + Send + 'static) {
        self.log.lock().script = Box::new(script);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.log.lock().requests.clone()
    }

    pub fn count(&self) -> usize {
        self.log.lock().requests.len()
    }

    #[track_caller]
    pub fn only(&self) -> Request {
        assert_eq!(self.count(), 1, "requests received");
        self.last()
    }

    #[track_caller]
    pub fn last(&self) -> Request {
        self.requests().pop().expect("a request was received")
    }

    /// The event IDs that it answered with 2xx, in order.
    pub fn accepted(&self) -> Vec<String> {
        self.requests()
            .iter()
            .filter(|request| request.status < 300)
            .map(|request| request.id().to_owned())
            .collect()
    }

    /// The most requests that it had open at once, from `since` on.
    pub fn peak_open(&self, since: Time) -> usize {
        let log = self.log.lock();
        let open = |at: Time| {
            log.requests
                .iter()
                .zip(&log.ends)
                .filter(|(request, end)| (request.at..**end).contains(&at))
                .count()
        };
        log.requests
            .iter()
            .filter(|request| request.at >= since)
            .map(|request| open(request.at))
            .max()
            .unwrap_or(0)
    }

    fn receive(&self, method: Method, headers: HeaderMap, body: Bytes) -> Answer {
        let mut log = self.log.lock();
        let request = Request { at: self.clock.now(), method, headers, body, status: 0 };
        let answer = (log.script)(&request);
        log.ends.push(request.at + answer.delay);
        log.requests.push(Request { status: answer.status, ..request });
        answer
    }
}

impl Rig {
    /// A receiver that answers 200 until it is told otherwise.
    pub async fn receiver(&self) -> Receiver {
        let log = Log { script: Box::new(|_| 200.into()), requests: Vec::new(), ends: Vec::new() };
        let mut receiver = Receiver {
            url: String::new(),
            clock: self.clock.clone(),
            log: Arc::new(Mutex::new(log)),
        };
        if let Some(network) = &self.network {
            let mut receivers = network.0.lock();
            receiver.url = format!("https://receiver-{}.example.com/hook", receivers.len());
            receivers.insert(receiver.url.clone(), receiver.clone());
        } else {
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            receiver.url = format!("http://{}/hook", listener.local_addr().unwrap());
            let routes = axum::Router::new().fallback(serve).layer(DefaultBodyLimit::disable());
            tokio::spawn(axum::serve(listener, routes.with_state(receiver.clone())).into_future());
        }
        receiver
    }
}

fn header_map<N: AsRef<str>>(pairs: &[(N, String)]) -> HeaderMap {
    pairs
        .iter()
        .map(|(name, value)| (HeaderName::try_from(name.as_ref()).unwrap(), value.parse().unwrap()))
        .collect()
}

async fn serve(
    State(receiver): State<Receiver>,
    method: Method,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, HeaderMap, Vec<u8>) {
    let answer = receiver.receive(method, headers, body);
    tokio::time::sleep(answer.delay).await;
    (StatusCode::from_u16(answer.status).unwrap(), header_map(&answer.headers), answer.body)
}

/// Hands requests straight to receivers.
#[derive(Default)]
pub struct ScriptedNetwork(Mutex<BTreeMap<String, Receiver>>);

#[async_trait]
impl Transport for ScriptedNetwork {
    async fn send(&self, request: hookloft_egress::Request<'_>) -> Outcome {
        let url = request.target.http().map(|(url, _)| url.as_str()).unwrap_or_default();
        let Some(receiver) = self.0.lock().get(url).cloned() else {
            return Outcome::failed(Failure::DnsFailure, "no such receiver");
        };
        let answer = receiver.receive(Method::POST, header_map(&request.headers), request.body);
        if !answer.delay.is_zero() {
            tokio::time::sleep(answer.delay.min(request.timeout)).await;
        }
        if answer.delay >= request.timeout {
            return Outcome::failed(Failure::Timeout, "no answer");
        }
        let retry_after = answer
            .headers
            .into_iter()
            .find(|(name, _)| *name == "retry-after")
            .map(|(_, value)| value);
        Outcome { body: answer.body, retry_after, ..Outcome::answered(answer.status) }
    }
}
