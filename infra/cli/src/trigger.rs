//! `hookloft trigger`: publishes the catalog's example of a type.

use anyhow::Context;
use hookloft_domain::event::EventType;
use hookloft_domain::id::{base32, random_bytes};
use reqwest::Method;

use crate::client::{Client, Connection};
use crate::json::{self, Json, Object};
use crate::list;
use crate::output::{Format, note, say};
use crate::overrides::{Override, overridden};
use crate::publish::Published;

#[derive(clap::Args)]
pub struct Options {
    /// The type to publish, such as order.paid
    #[arg(value_name = "TYPE")]
    event_type: EventType,
    /// Change one value in the data; VALUE is JSON, or else text; repeatable
    #[arg(long, value_name = "PATH=VALUE")]
    set: Vec<Override>,
    /// Send this in place of the example
    #[arg(long, value_name = "JSON", value_parser = json::parse)]
    data: Option<Json>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    let Options { event_type, set, data, format, connection } = options;
    let client = connection.client()?;
    let data = match data {
        None => example(&client, &event_type).await.context("cannot read the catalog's example")?,
        given => given,
    };
    if data.is_none() && set.is_empty() {
        note(format_args!(
            "The catalog has no example of {event_type}, so its data is {{}}; --set or --data fills it."
        ));
    }
    let data = data.unwrap_or_else(|| json::raw(&Object::default()));
    let event = Object::default()
        .with("type", Some(&event_type))
        .with("data", Some(overridden(data, &set)?))
        .with("idempotencyKey", Some(format!("trigger:{}", base32(&random_bytes::<15>()))));
    let answer = client.insist(Method::POST, "/api/events", Some(&json::text(&event))).await?;
    let published: Published = answer.body;
    format.show(&published, || say(format_args!("Published {event_type} as {}", published.id)));
    Ok(())
}

async fn example(client: &Client, event_type: &EventType) -> anyhow::Result<Option<Json>> {
    let catalog =
        list::read::<Object>(client, "/api/webhooks/events", Object::default(), usize::MAX);
    let entries = catalog.await?.body.items;
    let entry = entries.iter().find(|entry| entry.cell("type") == event_type.as_str());
    Ok(entry.and_then(|entry| entry.get("example")).map(ToOwned::to_owned))
}
