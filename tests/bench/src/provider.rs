//! A provider that sends signed requests to a source.

use anyhow::Result;
use hookloft_domain::time::Time;
use serde_json::{Value, json};

use crate::client::{Client, text};
use crate::payload;
use crate::senders::{self, FORM, SECRET, Signed};

pub struct Provider {
    name: String,
    stranger: Client,
    url: String,
    path: String,
}

impl Provider {
    /// Makes a source for it, named after it. `None` keeps the default rate limit.
    pub async fn open(client: &Client, name: &str, rate_limit: Option<usize>) -> Result<Self> {
        let mut fields = Self::source(name, name);
        if let Some(limit) = rate_limit {
            fields["rateLimitPerMinute"] = limit.into();
        }
        let source = client.post("/api/webhooks/sources", fields).await?;
        Ok(Self {
            name: name.into(),
            stranger: client.anonymous(),
            url: text(&source["url"])?,
            path: format!("/api/webhooks/inbound/{}", text(&source["id"])?),
        })
    }

    pub fn source(name: &str, provider: &str) -> Value {
        json!({ "name": name, "provider": provider, "secret": senders::secret_of(provider) })
    }

    /// Apart from [`Self::send`], so that signing need not be timed.
    pub fn sign(&self, number: usize, bytes: usize, now: Time) -> Signed {
        let data = payload::data(number, bytes);
        let request = match &*self.name {
            "twilio" => {
                let text: String = data.chars().filter(char::is_ascii_alphanumeric).collect();
                Signed::new(FORM, format!("MessageSid=SM{number}&Body={text}"))
            }
            name => {
                let body = match name {
                    "sendgrid" | "hubspot" => format!("[{data}]"),
                    "linear" => format!(r#"{{"webhookTimestamp":{},{}"#, now.millis(), &data[1..]),
                    _ => data,
                };
                Signed::new("application/json", body).with("webhook-id", format!("msg_{number}"))
            }
        };
        senders::sign(&self.name, SECRET, &self.url, now, request)
    }

    pub async fn send(&self, request: Signed) -> Result<()> {
        let headers = request.headers.iter();
        let client = headers.fold(self.stranger.clone(), |it, (name, value)| it.with(name, value));
        client.send(request.method, &self.path, request.body).await.map(drop)
    }
}
