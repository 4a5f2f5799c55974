//! OAuth2 client credentials. A process keeps each token in memory, and fetches it once however many
//! attempts are waiting for it.

use std::time::Duration;

use hookloft_domain::access::Scope;
use hookloft_domain::attempt::{Failure, Outcome};
use hookloft_domain::id::digest;
use hookloft_domain::time::{DAY, HOUR, SECOND, Time};
use hookloft_domain::webhook::{Auth, HttpMethod, Target, basic};
use hookloft_egress::{Request, timed_out};
use quick_cache::sync::Cache;
use serde::Deserialize;
use serde_json::Value;
use url::form_urlencoded::{Serializer, byte_serialize};

use crate::App;

/// By a digest of the tenant and all of its client, so that a change to either gets a new token.
pub(crate) struct Grants(Cache<[u8; 32], Grant>);

impl Default for Grants {
    fn default() -> Self {
        Self(Cache::new(2000))
    }
}

#[derive(Clone)]
struct Grant {
    token: String,
    renew_at: Time,
}

pub(super) struct Client<'a> {
    token_url: &'a str,
    id: &'a str,
    secret: &'a str,
    scope: Option<&'a str>,
}

/// What a token URL answers, in success or in failure.
#[derive(Default, Deserialize)]
#[serde(default)]
struct TokenAnswer {
    access_token: String,
    /// Seconds, which some servers write as a string.
    expires_in: Value,
    error: Value,
}

impl<'a> Client<'a> {
    pub fn of(auth: &'a Auth) -> Option<Self> {
        let Auth::Oauth2 { token_url, client_id, client_secret, scope } = auth else { return None };
        Some(Self { token_url, id: client_id, secret: client_secret, scope: scope.as_deref() })
    }

    fn key(&self, tenant: &Scope) -> [u8; 32] {
        let [url, id, secret, scope] =
            [self.token_url, self.id, self.secret, self.scope.unwrap_or_default()]
                .map(str::as_bytes);
        digest(&[tenant.as_bytes(), url, id, secret, scope])
    }

    /// The headers and the body that ask for a token.
    fn form(&self, secret_in_body: bool) -> (Vec<(String, String)>, String) {
        let mut headers = vec![
            ("content-type".into(), "application/x-www-form-urlencoded".into()),
            ("accept".into(), "application/json".into()),
        ];
        let mut form = Serializer::new(String::new());
        form.append_pair("grant_type", "client_credentials");
        form.extend_pairs(self.scope.map(|scope| ("scope", scope)));
        if secret_in_body {
            form.extend_pairs([("client_id", self.id), ("client_secret", self.secret)]);
        } else {
            let [id, secret]: [String; 2] =
                [self.id, self.secret].map(|text| byte_serialize(text.as_bytes()).collect());
            headers.push(("authorization".into(), basic(&id, &secret)));
        }
        (headers, form.finish())
    }
}

impl App {
    /// Sends `request` with a token, and once more with a new one after a 401, all within the
    /// request's timeout. `used` collects the tokens, which are secrets.
    pub(super) async fn send_with_token(
        &self,
        client: &Client<'_>,
        request: Request<'_>,
        used: &mut Vec<String>,
    ) -> Outcome {
        let exchange = async {
            loop {
                let token = match self.token(client, &request, used.last()).await {
                    Ok(token) => token,
                    Err(why) => return Outcome::failed(Failure::TokenFailed, why),
                };
                let mut authorized = request.clone();
                authorized.headers.push(("authorization".into(), format!("Bearer {token}")));
                used.push(token);
                let outcome = self.transport.send(authorized).await;
                if outcome.status != Some(401) || used.len() > 1 {
                    return outcome;
                }
            }
        };
        let outcome = tokio::time::timeout(request.timeout, exchange).await;
        outcome.unwrap_or_else(|_| match used.is_empty() {
            true => Outcome::failed(Failure::TokenFailed, "the token URL did not answer in time"),
            false => timed_out(request.timeout),
        })
    }

    async fn token(
        &self,
        client: &Client<'_>,
        request: &Request<'_>,
        refused: Option<&String>,
    ) -> Result<String, String> {
        let (key, now) = (client.key(request.tenant), self.now());
        self.grants
            .0
            .remove_if(&key, |grant| grant.renew_at <= now || Some(&grant.token) == refused);
        Ok(self.grants.0.get_or_insert_async(&key, self.fetch_token(client, request)).await?.token)
    }

    async fn fetch_token(
        &self,
        client: &Client<'_>,
        request: &Request<'_>,
    ) -> Result<Grant, String> {
        let url = client.token_url.parse().map_err(|error| format!("`tokenUrl`: {error}"))?;
        let (target, asked_at) = (&Target::Http { url, method: HttpMethod::Post }, self.now());
        let ask = |secret_in_body: bool| {
            let (headers, body) = client.form(secret_in_body);
            let Request { tenant, timeout, .. } = *request;
            self.transport.send(Request {
                tenant,
                target,
                headers,
                body: body.into(),
                timeout,
                aws: None,
            })
        };
        // The standard has every server take Basic, and yet many read only the body.
        let mut outcome = ask(false).await;
        if matches!(outcome.status, Some(400 | 401 | 403)) {
            outcome = ask(true).await;
        }

        let answer: TokenAnswer = serde_json::from_slice(&outcome.body).unwrap_or_default();
        let usable = (1..=8192).contains(&answer.access_token.len())
            && answer.access_token.bytes().all(|byte| byte.is_ascii_graphic());
        match (outcome.failure, outcome.status) {
            (None, _) if usable => {
                Ok(Grant { renew_at: asked_at + answer.usable_for(), token: answer.access_token })
            }
            (None, _) => Err("the token URL's answer has no `access_token`".into()),
            (Some(_), Some(status)) => Err(format!(
                "the token URL answered {status} {}",
                answer.error.as_str().unwrap_or_default()
            )),
            (Some(failure), None) => Err(format!("at the token URL: {}", failure.explanation())),
        }
    }
}

impl TokenAnswer {
    /// A little less than its lifetime, so that it does not expire on the way.
    fn usable_for(&self) -> Duration {
        let seconds = self.expires_in.as_f64().or_else(|| self.expires_in.as_str()?.parse().ok());
        let lifetime =
            seconds.and_then(|it| Duration::try_from_secs_f64(it).ok()).unwrap_or(HOUR).min(DAY);
        lifetime - (lifetime / 10).min(SECOND * 30)
    }
}
