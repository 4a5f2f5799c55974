//! The receiver that `listen` forwards to.

use std::fmt;
use std::time::{Duration, Instant};

use hookloft_domain::event::EventType;
use hookloft_domain::id::EventId;
use hookloft_domain::time::{Clock, SECOND, SystemClock, Time};
use hookloft_signing::{Headers, Secret};
use reqwest::header::CONTENT_TYPE;
use serde::Serialize;
use url::Url;

use super::feed::Listed;
use crate::http::{http_client, root_cause, web_url};
use crate::output::note;

/// The longest that a webhook can wait.
const TIMEOUT: Duration = Duration::from_secs(30);
/// A hang-up may be a restart. It may also be a crash on this very event, which must not hold up
/// the events behind it.
const REPEATS_AFTER_HANG_UP: u32 = 2;

/// Reads `3000`, `3000/hook`, `localhost:3000` or a whole URL.
pub fn url(text: &str) -> Result<Url, &'static str> {
    let port = text.split('/').next().unwrap_or_default().trim_start_matches(':');
    let whole = if text.contains("://") {
        text.to_owned()
    } else if !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit()) {
        format!("http://localhost:{}", text.trim_start_matches(':'))
    } else if port.contains(':') {
        format!("http://{text}")
    } else {
        String::new()
    };
    web_url(&whole)
        .filter(|url| url.port() != Some(0))
        .ok_or("write a port from 1 to 65535, or a URL such as http://localhost:3000/hook")
}

pub struct Target {
    http: reqwest::Client,
    url: Url,
    secret: Secret,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Forwarded {
    id: EventId,
    r#type: EventType,
    created_at: Time,
    response_status: Option<u16>,
    /// Why there is no status.
    error: Option<String>,
    duration_ms: u128,
}

impl Target {
    pub fn new(url: Url, secret: Secret) -> anyhow::Result<Self> {
        Ok(Self { http: http_client(&url, TIMEOUT)?, url, secret })
    }

    /// Waits for as long as nothing listens, since a receiver is restarted at every edit.
    pub async fn forward(&self, event: &Listed, body: String) -> Forwarded {
        let (mut has_waited, mut hang_ups) = (false, 0);
        loop {
            let start = Instant::now();
            let answer = self.send(event.id, &body).await;
            match &answer {
                Err(error) if error.is_connect() => {
                    if !std::mem::replace(&mut has_waited, true) {
                        let (url, cause) = (&self.url, root_cause(error));
                        note(format_args!("Waiting for {url} to take {}: {cause}", event.id));
                    }
                }
                // After a timeout it has the request, and may be stopped in a debugger.
                Err(error) if !error.is_timeout() && hang_ups < REPEATS_AFTER_HANG_UP => {
                    hang_ups += 1;
                }
                _ => {
                    return Forwarded {
                        id: event.id,
                        r#type: event.r#type.clone(),
                        created_at: event.created_at,
                        response_status: answer.as_ref().ok().copied(),
                        error: answer.as_ref().err().map(root_cause),
                        duration_ms: start.elapsed().as_millis(),
                    };
                }
            }
            tokio::time::sleep(SECOND / 2).await;
        }
    }

    async fn send(&self, id: EventId, body: &str) -> reqwest::Result<u16> {
        // The receiver checks the timestamp against this machine's clock, and not the server's.
        let now = SystemClock.now().seconds();
        let signed = Headers::sign([&self.secret], &id.to_string(), now, body.as_bytes());
        let mut request = self.http.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        for (name, value) in signed.pairs() {
            request = request.header(name, value);
        }
        Ok(request.body(body.to_owned()).send().await?.status().as_u16())
    }
}

impl fmt::Display for Forwarded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, r#type, created_at, response_status, error, duration_ms } = self;
        let status = response_status.map_or("---".into(), |status| status.to_string());
        write!(f, "{created_at}  {status}  {duration_ms:>4} ms  {id}  {type}")?;
        error.iter().try_for_each(|error| write!(f, "  no answer: {error}"))
    }
}
