//! `hookloft listen`: polls a tenant's events, and signs and sends each from this machine. It needs
//! no tunnel, and leaves nothing on the server to clean up.

mod feed;
mod target;

use std::time::Duration;

use futures_util::future::join_all;
use hookloft_domain::event::EventType;
use hookloft_domain::id::{base32, digest};
use hookloft_domain::pattern::Pattern;
use hookloft_domain::time::Time;
use hookloft_signing::Secret;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use self::feed::{Feed, Listed};
use self::target::Target;
use crate::client::{Client, Connection, Failure};
use crate::json::{self, Json};
use crate::output::{Format, note, say};
use crate::sign;
use crate::when::When;

const PAUSE_BETWEEN_POLLS: Duration = Duration::from_millis(400);
/// Payloads are fetched this many at a time, so that a distant server is not waited for each time.
const FETCHED_TOGETHER: usize = 16;

#[derive(clap::Args)]
pub struct Options {
    /// Where to send: 3000, 3000/hook or a URL
    #[arg(value_name = "PORT|URL", value_parser = target::url)]
    target: Url,
    /// Only these types, such as `order.*`; repeatable [default: all, inbound ones too]
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    events: Vec<Pattern>,
    /// Start with past events: 15m, 2h, or an RFC 3339 time
    #[arg(long, value_name = "WHEN")]
    since: Option<When>,
    /// Send the data alone, without its type and timestamp
    #[arg(long)]
    raw: bool,
    /// Sign with this secret [default: one that stays the same for this key and tenant]
    #[arg(long, env = sign::SECRET_VARIABLE, hide_env_values = true)]
    secret: Option<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    connection: Connection,
}

/// Written out, this is the body that a webhook is sent.
#[derive(Serialize, Deserialize)]
struct Event {
    r#type: EventType,
    timestamp: Time,
    data: Json,
    #[serde(skip_serializing)]
    erased: bool,
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    let Options { target: url, events: patterns, since, raw, secret, format, connection } = options;
    let mut client = connection.client()?;
    let secret = secret.as_deref().map_or_else(|| own_secret(&client), sign::secret)?;
    let mut feed = Feed::start(&client, since).await?;
    client.patience = Duration::MAX;

    let shown = secret.reveal();
    let target = Target::new(url.clone(), secret)?;
    format.show(&json!({ "secret": shown, "url": url }), || {
        say(format_args!("Ready. Forwarding to {url}, signed with {shown}"));
    });
    loop {
        let mut news = feed.news(&client).await?;
        news.retain(|it| patterns.is_empty() || patterns.iter().any(|p| p.matches(&it.r#type)));
        for some in news.chunks(FETCHED_TOGETHER) {
            let events = join_all(some.iter().map(|listed| fetch(&client, listed))).await;
            for (listed, event) in some.iter().zip(events) {
                let Some(event) = event? else {
                    note(format_args!("Skipped {}: it has been erased, or has expired", listed.id));
                    continue;
                };
                let body = if raw { json::text(&event.data) } else { json::text(&event) };
                let forwarded = target.forward(listed, body).await;
                format.show(&forwarded, || say(&forwarded));
            }
        }
        tokio::time::sleep(PAUSE_BETWEEN_POLLS).await;
    }
}

async fn fetch(client: &Client, listed: &Listed) -> Result<Option<Event>, Failure> {
    match client.get::<Event>(&format!("/api/events/{}", listed.id)).await {
        Err(failure) if failure.status() == Some(404) => Ok(None),
        result => result.map(|event| (!event.erased).then_some(event)),
    }
}

/// The same on every run, so that it can stay in the receiver's settings.
fn own_secret(client: &Client) -> anyhow::Result<Secret> {
    let tenant = client.tenant.as_deref().unwrap_or("default");
    // These 52 letters and digits are also base64.
    sign::secret(&base32(&digest(&[b"listen", client.key.as_bytes(), tenant.as_bytes()])))
}
