//! The client of the API, local or deployed, that every command uses.

mod connection;
mod failure;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use hookloft_domain::time::{Clock, MINUTE, SECOND, SystemClock, Time};
use reqwest::header::{CONTENT_TYPE, DATE, HeaderName, LOCATION, RETRY_AFTER};
use reqwest::{Method, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::connection::Connection;
pub use self::failure::Failure;
use crate::http::{http_client, root_cause, web_url};
use crate::json::{self, Object};
use crate::output::note;

/// Longer than a test send, which is the slowest call.
const TIMEOUT: Duration = Duration::from_secs(40);
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(4);

pub struct Client {
    http: reqwest::Client,
    pub url: String,
    pub key: String,
    pub tenant: Option<String>,
    /// How long a request that may be repeated is tried for.
    pub patience: Duration,
    was_reached: AtomicBool,
}

pub struct Answer<T> {
    pub body: T,
    /// The server's clock, to the second.
    pub date: Time,
}

impl Client {
    pub fn new(url: &str, key: String, tenant: Option<String>) -> anyhow::Result<Self> {
        let url = web_url(url).context(
            "HOOKLOFT_URL must start with https:// or http://, as in http://127.0.0.1:8780",
        )?;
        for (name, value) in
            [("HOOKLOFT_API_KEY", Some(&key)), ("HOOKLOFT_TENANT", tenant.as_ref())]
        {
            let plain = value.is_none_or(|it| it.bytes().all(|byte| matches!(byte, b' '..=b'~')));
            ensure!(plain, "{name} holds a character that it cannot have; copy it again");
        }
        Ok(Self {
            http: http_client(&url, TIMEOUT)?,
            url: url.as_str().trim_end_matches('/').into(),
            key,
            tenant,
            patience: MINUTE,
            was_reached: AtomicBool::new(false),
        })
    }

    /// Whether any request may have arrived.
    pub fn was_reached(&self) -> bool {
        self.was_reached.load(Ordering::Relaxed)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        Ok(self.insist(Method::GET, path, None).await?.body)
    }

    /// One try, for a request that must not be made twice.
    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T, Failure> {
        Ok(self.exchange(method, path, Some(&json::text(body))).await?.body)
    }

    pub async fn delete<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        Ok(self.exchange(Method::DELETE, path, None).await?.body)
    }

    /// Makes a request that is safe to repeat, until it gets through or patience runs out.
    pub async fn insist<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<&str>,
    ) -> Result<Answer<T>, Failure> {
        let (start, mut wait) = (Instant::now(), FIRST_WAIT);
        loop {
            let failure = match self.exchange(method.clone(), path, body).await {
                Err(failure) if start.elapsed() < self.patience => failure,
                Ok(answer) if wait > FIRST_WAIT => {
                    note("The server is answering again.");
                    return Ok(answer);
                }
                result => return result,
            };
            let asked = match &failure {
                // A server that was never reached is more likely a wrong URL than an outage.
                Failure::NoAnswer { .. } if self.was_reached() => Duration::ZERO,
                Failure::Refused { status, retry_after, .. }
                    if status.is_server_error() || *status == StatusCode::TOO_MANY_REQUESTS =>
                {
                    MINUTE.min(*retry_after)
                }
                _ => return Err(failure),
            };
            if wait == FIRST_WAIT {
                note(format_args!("Trying again: {failure}"));
            }
            tokio::time::sleep(wait.max(asked)).await;
            wait = LONGEST_WAIT.min(wait * 2);
        }
    }

    async fn exchange<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<&str>,
    ) -> Result<Answer<T>, Failure> {
        let mut request =
            self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.key);
        if let Some(tenant) = &self.tenant {
            request = request.header("hookloft-tenant", tenant);
        }
        if let Some(body) = body {
            request = request.header(CONTENT_TYPE, "application/json").body(body.to_owned());
        }
        let no_answer = |error: reqwest::Error| Failure::NoAnswer {
            url: self.url.clone(),
            cause: root_cause(&error),
        };
        let response = request.send().await;
        let connected = !response.as_ref().is_err_and(reqwest::Error::is_connect);
        self.was_reached.fetch_or(connected, Ordering::Relaxed);
        let response = response.map_err(no_answer)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let bytes = response.bytes().await.map_err(no_answer)?;
        let header = |name: HeaderName| headers.get(name)?.to_str().ok();
        let stranger = |answer| Failure::Stranger { url: self.url.clone(), answer };

        if status.is_success() {
            let json = if status == StatusCode::NO_CONTENT { &b"null"[..] } else { &bytes };
            let date = header(DATE).and_then(|date| httpdate::parse_http_date(date).ok());
            return Ok(Answer {
                body: serde_json::from_slice(json)
                    .map_err(|_| stranger("something other than the JSON expected".into()))?,
                date: date.map_or_else(|| SystemClock.now(), Time::from),
            });
        }
        if let Some(location) = header(LOCATION) {
            return Err(stranger(format!("a redirect to {location}")));
        }
        let problem: Object = serde_json::from_slice(&bytes).unwrap_or_default();
        let seconds = header(RETRY_AFTER).and_then(|seconds| seconds.parse::<u32>().ok());
        Err(Failure::Refused {
            status,
            detail: problem.text("detail").unwrap_or(format!("{} answered {status}", self.url)),
            retry_after: SECOND * seconds.unwrap_or_default(),
        })
    }
}
