//! `hookloft deliveries`.

use anyhow::ensure;
use hookloft_domain::event::EventType;
use hookloft_domain::id::{DeliveryId, EventId, WebhookId};
use reqwest::Method;

use crate::client::{Client, Connection};
use crate::json::Object;
use crate::list::Paging;
use crate::output::{self, Format, say};
use crate::when::When;

pub const PATH: &str = "/api/webhooks/deliveries";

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
    /// List deliveries, newest first, as the bare command does
    List(Filter),
    /// Show a delivery, its payload and its attempts
    Get { id: DeliveryId },
    /// Make one more attempt now
    Retry { id: DeliveryId },
    /// Dismiss a dead letter
    Resolve { id: DeliveryId },
}

/// The filters that a list and a replay share.
#[derive(Default, PartialEq, clap::Args)]
pub struct Selection {
    /// Only those to this webhook
    #[arg(long, value_name = "ID")]
    webhook: Option<WebhookId>,
    /// Only events of this type
    #[arg(long = "type", value_name = "TYPE")]
    event_type: Option<EventType>,
    /// Only those that failed for this reason, such as timeout or server_error
    #[arg(long, value_name = "CODE")]
    reason: Option<String>,
    /// Only events accepted since: 15m, 2h, 3d, or an RFC 3339 time
    #[arg(long, value_name = "WHEN")]
    since: Option<When>,
    /// Only events accepted until then
    #[arg(long, value_name = "WHEN")]
    until: Option<When>,
}

impl Selection {
    pub fn fields(self) -> Object {
        Object::default()
            .with("webhookId", self.webhook)
            .with("eventType", self.event_type)
            .with("failureReason", self.reason)
            .with("since", self.since.map(When::time))
            .with("until", self.until.map(When::time))
    }
}

#[derive(Default, PartialEq, clap::Args)]
struct Filter {
    /// Only those in this state; `failed` is a dead letter
    #[arg(long, value_parser = ["pending", "held", "delivered", "failed", "resolved"])]
    status: Option<String>,
    /// Only those of this event
    #[arg(long, value_name = "ID")]
    event: Option<EventId>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    paging: Paging,
}

pub async fn run(Options { action, filter, format, connection }: Options) -> anyhow::Result<()> {
    ensure!(action.is_none() || filter == Filter::default(), "write filters after `list`");
    let client = &connection.client()?;
    let act = async |path: String, done: String| {
        let delivery: Object = client.send(Method::POST, &path, &Object::default()).await?;
        format.show(&delivery, || say(done));
        Ok(())
    };
    match action.unwrap_or(Action::List(filter)) {
        Action::List(filter) => list(client, format, filter).await,
        Action::Get { id } => {
            show(format, &client.get(&format!("{PATH}/{id}")).await?);
            Ok(())
        }
        Action::Retry { id } => {
            let done = format!("Retrying. To see how it went: hookloft deliveries get {id}");
            act(format!("{PATH}/{id}/retry"), done).await
        }
        Action::Resolve { id } => {
            act(format!("{PATH}/{id}/resolve"), format!("Resolved {id}")).await
        }
    }
}

async fn list(client: &Client, format: Format, filter: Filter) -> anyhow::Result<()> {
    let query =
        filter.selection.fields().with("status", filter.status).with("eventId", filter.event);
    let row = |delivery: &Object| {
        let result = ["responseStatus", "failureReason"].map(|name| delivery.text(name));
        let result = result.into_iter().flatten().collect::<Vec<_>>().join(" ");
        let [created, event_type, status, attempts, id] =
            ["createdAt", "eventType", "status", "attemptCount", "id"].map(|it| delivery.cell(it));
        vec![created, event_type, status, attempts, result, id]
    };
    filter.paging.read(client, PATH, query).await?.show(
        format,
        &["CREATED", "TYPE", "STATUS", "ATTEMPTS", "RESULT", "ID"],
        row,
        "No deliveries found. One appears when its first attempt ends.",
    );
    Ok(())
}

/// Shows a delivery with its attempts.
pub fn show(format: Format, delivery: &Object) {
    format.show(delivery, || {
        output::fields(&delivery.without("attempts"));
        let attempts: Vec<Object> = delivery.read("attempts");
        let row = |attempt: &Object| {
            let mut row: Vec<String> =
                ["number", "at", "trigger", "durationMs"].map(|name| attempt.cell(name)).into();
            row.push(attempt.text("errorMessage").unwrap_or(attempt.cell("responseStatus")));
            row.push(attempt.text("responseBody").unwrap_or_default());
            row
        };
        if !attempts.is_empty() {
            say("");
            let headings = ["#", "AT", "TRIGGER", "MS", "RESULT", "RESPONSE"];
            output::table(&headings, attempts.iter().map(row));
        }
    });
}
