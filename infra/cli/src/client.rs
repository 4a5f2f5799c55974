//! The client of the API, local or deployed, that every command uses.

use std::error::Error;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use hookloft_domain::time::{Clock, MINUTE, SECOND, SystemClock, Time};
use reqwest::header::{CONTENT_TYPE, DATE, HeaderName, LOCATION, RETRY_AFTER};
use reqwest::{Method, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::{Host, Url};

use crate::json::{self, Object};
use crate::output::note;

/// Longer than a test send, which is the slowest call.
const TIMEOUT: Duration = Duration::from_secs(40);
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(4);

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// Where Hookloft is
    #[arg(long, global = true, value_name = "URL", env = "HOOKLOFT_URL")]
    #[arg(default_value = "http://127.0.0.1:8780")]
    api_url: String,
    /// An API key; other users of this machine can see a flag, so prefer the variable
    #[arg(long, global = true, value_name = "KEY", env = "HOOKLOFT_API_KEY")]
    #[arg(hide_env_values = true)]
    api_key: Option<String>,
    /// The tenant that a platform key acts in [default: default]
    #[arg(long, global = true, value_name = "ID", env = "HOOKLOFT_TENANT")]
    tenant: Option<String>,
}

impl Connection {
    pub fn client(self) -> anyhow::Result<Client> {
        // A variable from a file may end in a carriage return, or be set and empty.
        let given =
            |text: Option<String>| Some(text?.trim().to_owned()).filter(|it| !it.is_empty());
        let key = given(self.api_key).context(
            "set HOOKLOFT_API_KEY to an API key; `hookloft dev` shows one when it first starts",
        )?;
        Client::new(&self.api_url, key, given(self.tenant))
    }
}

pub struct Client {
    http: reqwest::Client,
    pub url: String,
    pub key: String,
    pub tenant: Option<String>,
    /// How long a request that may be repeated is tried for.
    pub patience: Duration,
    has_answered: AtomicBool,
}

pub struct Answer<T> {
    pub body: T,
    /// The server's clock, to the second.
    pub date: Time,
}

#[derive(Debug)]
pub enum Failure {
    NoAnswer {
        url: String,
        cause: String,
        connected: bool,
    },
    Refused {
        status: StatusCode,
        detail: String,
        retry_after: Duration,
    },
    /// Something answered that is not Hookloft's API.
    Stranger {
        url: String,
        answer: String,
    },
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
            has_answered: AtomicBool::new(false),
        })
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
                result => return result,
            };
            let asked = match &failure {
                // A server that has never answered is more likely a wrong URL than an outage.
                Failure::NoAnswer { connected, .. }
                    if *connected || self.has_answered.load(Ordering::Relaxed) =>
                {
                    Duration::ZERO
                }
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
            connected: !error.is_connect(),
        };
        let response = request.send().await.map_err(no_answer)?;
        self.has_answered.store(true, Ordering::Relaxed);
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

impl Failure {
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. } => Some(status.as_u16()),
            _ => None,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoAnswer { url, cause, .. } => {
                write!(f, "no answer from {url}: {cause}; check that Hookloft runs at HOOKLOFT_URL")
            }
            Self::Refused { status: StatusCode::UNAUTHORIZED, detail, .. } => {
                write!(f, "{detail}; check HOOKLOFT_API_KEY")
            }
            Self::Refused { detail, .. } => f.write_str(detail),
            Self::Stranger { url, answer } => {
                write!(f, "{url} answered with {answer}; check HOOKLOFT_URL")
            }
        }
    }
}

impl Error for Failure {}

pub fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// An HTTP client for the one origin of `url`.
pub fn http_client(url: &Url, timeout: Duration) -> anyhow::Result<reqwest::Client> {
    hookloft_egress::install_tls();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("Hookloft/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(10 * SECOND)
        .timeout(timeout);
    // Loading the system's roots takes time, and fails on a machine that has none.
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    let on_this_machine = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    if on_this_machine {
        builder = builder.no_proxy();
    }
    builder.build().context("cannot set up TLS; install this system's CA certificates")
}

/// The outer errors only repeat the URL.
pub fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn Error), |&error| error.source());
    causes.last().unwrap_or(error).to_string()
}
