//! `hookloft webhooks`.

use std::time::Duration;

use anyhow::ensure;
use hookloft_domain::event::EventType;
use hookloft_domain::id::WebhookId;
use hookloft_domain::pattern::Pattern;
use reqwest::Method;
use serde_json::json;

use crate::client::{Client, Connection};
use crate::json::{self, Json, Object};
use crate::list::Paging;
use crate::output::{self, Format, note, say};
use crate::overrides::{Override, overridden};
use crate::{deliveries, when};

const PATH: &str = "/api/webhooks";

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List webhooks, as the bare command does
    List(Filter),
    /// Show a webhook's fields
    Get { id: WebhookId },
    /// Create a webhook, and show its secret this once
    #[command(mut_arg("name", |name| name.required(true)))]
    #[command(mut_arg("events", |events| events.required(true)))]
    Create(Fields),
    /// Change the fields given, and no others
    Update {
        id: WebhookId,
        #[command(flatten)]
        fields: Fields,
    },
    /// Hold its deliveries
    Pause { id: WebhookId },
    /// Make a paused or disabled webhook active, and send what was held
    Resume { id: WebhookId },
    /// Stop sending to it for good; its log stays
    Delete { id: WebhookId },
    /// Give it a new secret
    Rotate {
        id: WebhookId,
        /// How long the old secret signs too, such as 2h; 0 revokes it now [default: 1d]
        #[arg(long, value_name = "DURATION", value_parser = when::duration)]
        overlap: Option<Duration>,
    },
    /// Make one attempt with a test event, and show the answer
    Test {
        id: WebhookId,
        /// The event's type [default: webhooks.test]
        #[arg(long = "type", value_name = "TYPE")]
        event_type: Option<EventType>,
        /// The event's data
        #[arg(long, value_name = "JSON", value_parser = json::parse)]
        data: Option<Json>,
    },
}

#[derive(Default, PartialEq, clap::Args)]
struct Filter {
    /// Only those with this in their ID, name, description or URL
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// Only those in this state
    #[arg(long, value_parser = ["active", "paused", "disabled"])]
    status: Option<String>,
    #[command(flatten)]
    paging: Paging,
}

#[derive(clap::Args)]
struct Fields {
    /// What people know it by
    #[arg(long)]
    name: Option<String>,
    /// The receiver
    #[arg(long)]
    url: Option<String>,
    /// The types that it subscribes to, such as `order.*`; repeatable
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    events: Option<Vec<Pattern>>,
    /// A Jinja expression that an event must meet, such as `data.total > 100`
    #[arg(long, value_name = "EXPRESSION")]
    filter: Option<String>,
    /// A Jinja template that writes the body
    #[arg(long, value_name = "TEMPLATE")]
    transform: Option<String>,
    /// Any field of the API, such as timeoutMs=5000; VALUE is JSON, or else text; repeatable
    #[arg(long, value_name = "PATH=VALUE")]
    set: Vec<Override>,
}

impl Fields {
    fn body(self) -> anyhow::Result<Json> {
        let named = Object::default()
            .with("name", self.name)
            .with("url", self.url)
            .with("subscribedEvents", self.events)
            .with("filter", self.filter)
            .with("transform", self.transform);
        overridden(json::raw(&named), &self.set)
    }
}

pub async fn run(Options { action, filter, format, connection }: Options) -> anyhow::Result<()> {
    ensure!(action.is_none() || filter == Filter::default(), "write filters after `list`");
    let client = &connection.client()?;
    match action.unwrap_or(Action::List(filter)) {
        Action::List(filter) => list(client, format, filter).await?,
        Action::Get { id } => show(format, &client.get(&format!("{PATH}/{id}")).await?),
        Action::Create(fields) => {
            let webhook: Object = client.send(Method::POST, PATH, &fields.body()?).await?;
            show(format, &webhook);
            if webhook.get("secret").is_some() {
                note("Keep the secret: it is not shown again.");
            }
        }
        Action::Update { id, fields } => {
            let body = fields.body()?;
            ensure!(body.get() != "{}", "name a field to change, such as --url or --set");
            show(format, &client.send(Method::PUT, &format!("{PATH}/{id}"), &body).await?);
        }
        Action::Pause { id } => set_status(client, format, id, "paused").await?,
        Action::Resume { id } => set_status(client, format, id, "active").await?,
        Action::Delete { id } => {
            client.delete::<()>(&format!("{PATH}/{id}")).await?;
            format
                .show(&json!({ "id": id, "deleted": true }), || say(format_args!("Deleted {id}")));
        }
        Action::Rotate { id, overlap } => {
            let body = Object::default().with("overlapSeconds", overlap.map(|it| it.as_secs()));
            let path = format!("{PATH}/{id}/rotate-secret");
            show(format, &client.send(Method::POST, &path, &body).await?);
        }
        Action::Test { id, event_type, data } => {
            let body = Object::default().with("type", event_type).with("data", data);
            let delivery = client.send(Method::POST, &format!("{PATH}/{id}/test"), &body).await?;
            deliveries::show(format, &delivery);
            let reason = delivery.cell("failureMessage");
            ensure!(delivery.cell("status") == "delivered", "the test failed: {reason}");
        }
    }
    Ok(())
}

async fn list(client: &Client, format: Format, filter: Filter) -> anyhow::Result<()> {
    let query = Object::default().with("search", filter.search).with("status", filter.status);
    let row = |webhook: &Object| {
        let status = match webhook.text("disabledReason") {
            Some(reason) => format!("{} ({reason})", webhook.cell("status")),
            None => webhook.cell("status"),
        };
        let config: Object = webhook.read("strategyConfig");
        let target = webhook.text("url").or(config.text("queueArn")).or(config.text("topicArn"));
        let events = webhook.read::<Vec<String>>("subscribedEvents").join(",");
        vec![webhook.cell("id"), webhook.cell("name"), status, events, target.unwrap_or_default()]
    };
    filter.paging.read(client, PATH, query).await?.show(
        format,
        &["ID", "NAME", "STATUS", "EVENTS", "TARGET"],
        row,
        "No webhooks found. `hookloft webhooks create` makes one.",
    );
    Ok(())
}

async fn set_status(
    client: &Client,
    format: Format,
    id: WebhookId,
    status: &str,
) -> anyhow::Result<()> {
    let body = json!({ "status": status });
    let webhook: Object = client.send(Method::PUT, &format!("{PATH}/{id}"), &body).await?;
    format.show(&webhook, || say(format_args!("{id} is {}", webhook.cell("status"))));
    Ok(())
}

fn show(format: Format, object: &Object) {
    format.show(object, || output::fields(object));
}
