//! Requests to an installation. One that is not answered with 2xx is an error.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::body::Body;
use bytes::Bytes;
use http::{HeaderMap, HeaderName, Method, Response};
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tower::ServiceExt;

use crate::payload;

pub const ADMIN_KEY: &str = "hl_only_for_these_benchmarks_0123456789";
/// The tenant that a client acts in until it is given another.
pub const TENANT: &str = "acme";

#[derive(Clone)]
enum Door {
    Socket(reqwest::Client),
    Direct(Router),
}

#[derive(Clone)]
pub struct Client {
    pub url: String,
    door: Door,
    headers: HeaderMap,
}

impl Client {
    pub fn at(url: &str) -> Result<Self> {
        hookloft_egress::install_tls();
        let http = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .timeout(Duration::from_secs(60));
        Ok(Self::new(url, Door::Socket(http.build()?)))
    }

    /// Calls a router with no socket between, so it works on a paused clock.
    pub fn of(router: Router) -> Self {
        Self::new(crate::embedded::PUBLIC_URL, Door::Direct(router))
    }

    fn new(url: &str, door: Door) -> Self {
        let client = Self { url: url.into(), door, headers: HeaderMap::new() };
        client.with("content-type", "application/json").with_key(ADMIN_KEY).in_tenant(TENANT)
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        let name = HeaderName::try_from(name).expect("our header names are valid");
        client.headers.insert(name, value.parse().expect("our header values are valid"));
        client
    }

    pub fn with_key(&self, key: &str) -> Self {
        self.with("authorization", &format!("Bearer {key}"))
    }

    pub fn in_tenant(&self, tenant: &str) -> Self {
        self.with("hookloft-tenant", tenant)
    }

    pub fn anonymous(&self) -> Self {
        Self { headers: HeaderMap::new(), ..self.clone() }
    }

    pub async fn exchange(&self, method: &str, path: &str, body: Bytes) -> Result<Response<Bytes>> {
        let method: Method = method.parse()?;
        let answer = match &self.door {
            Door::Socket(http) => {
                let request = http.request(method, format!("{}{path}", self.url));
                let answer = request.headers(self.headers.clone()).body(body).send().await?;
                Response::from(answer).map(Body::new)
            }
            Door::Direct(router) => {
                let mut request =
                    http::Request::builder().method(method).uri(path).body(Body::from(body))?;
                request.headers_mut().clone_from(&self.headers);
                router.clone().oneshot(request).await?
            }
        };
        let (head, body) = answer.into_parts();
        Ok(Response::from_parts(head, body.collect().await?.to_bytes()))
    }

    pub async fn send(&self, method: &str, path: &str, body: impl Into<Bytes>) -> Result<Bytes> {
        let (head, body) = self.exchange(method, path, body.into()).await?.into_parts();
        ensure!(head.status.is_success(), "{}: {}", head.status, detail(&body));
        Ok(body)
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.json("GET", path, String::new()).await
    }

    pub async fn post(&self, path: &str, body: impl ToString) -> Result<Value> {
        self.json("POST", path, body.to_string()).await
    }

    async fn json(&self, method: &str, path: &str, body: String) -> Result<Value> {
        let answer = self.send(method, path, body).await;
        Ok(serde_json::from_slice(&answer.with_context(|| format!("{method} {path}"))?)?)
    }

    /// Makes a webhook for every published event, unless `fields` says otherwise. Gives its ID.
    pub async fn webhook(&self, url: &str, mut fields: Value) -> Result<String> {
        for (name, value) in
            [("name", json!("Orders")), ("url", json!(url)), ("subscribedEvents", json!(["*"]))]
        {
            if fields[name].is_null() {
                fields[name] = value;
            }
        }
        text(&self.post("/api/webhooks", fields).await?["id"])
    }

    /// Gives the event's ID.
    pub async fn publish(&self, number: usize, bytes: usize) -> Result<String> {
        text(&self.post("/api/events", payload::event(payload::TYPE, number, bytes)).await?["id"])
    }

    /// Publishes 1 KB events in one batch, and gives the ID of the last.
    pub async fn publish_batch(&self, numbers: std::ops::Range<usize>) -> Result<String> {
        let last = numbers.len() - 1;
        let events = numbers.map(|number| payload::event(payload::TYPE, number, payload::KB));
        text(&self.post("/api/events/batch", payload::batch(events)).await?["items"][last]["id"])
    }

    /// A browser that is signed in to the console.
    pub async fn browser(&self) -> Result<Self> {
        let browser = self.anonymous();
        let form = browser.with("content-type", crate::senders::FORM);
        let answer =
            form.exchange("POST", "/backend/sign-in", format!("key={ADMIN_KEY}").into()).await?;
        let cookies = answer.headers().get_all("set-cookie").iter();
        let cookies: Vec<&str> =
            cookies.filter_map(|cookie| cookie.to_str().ok()?.split(';').next()).collect();
        ensure!(!cookies.is_empty(), "signing in got {} and no cookie", answer.status());
        Ok(browser.with("cookie", &cookies.join("; ")))
    }
}

pub fn text(field: &Value) -> Result<String> {
    field.as_str().map(str::to_owned).context("an answer lacks a field")
}

fn detail(body: &[u8]) -> String {
    let problem: Value = serde_json::from_slice(body).unwrap_or_default();
    problem["detail"].as_str().unwrap_or_default().into()
}
