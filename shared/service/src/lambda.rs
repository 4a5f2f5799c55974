//! What every function needs from Lambda: its [`App`], and SQS batches in and out.

use std::io::Write;
use std::sync::Arc;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use futures_util::future::join_all;
use hookloft_backend::aws::{self, variable};
use hookloft_domain::address::{Guards, Opening};
use hookloft_domain::retention::Retention;
use hookloft_domain::webhook::Rules;
use hookloft_egress::{Egress, LazySdk};
use hookloft_providers::Providers;

use crate::{App, Config, Result};

type StartError = Box<dyn std::error::Error + Send + Sync>;

/// Leaves room, within Lambda's 1,024 open files, for the requests of a full batch.
const MAX_IDLE_CONNECTIONS: usize = 256;

/// Writes the log as JSON lines. The cost meter weighs the same lines.
pub fn log_to<W: Write + 'static>(writer: fn() -> W) {
    use tracing_subscriber::prelude::*;
    let ours =
        tracing_subscriber::filter::Targets::new().with_target("hookloft", tracing::Level::INFO);
    let json = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false);
    // CloudWatch gives each line its time, and would bill a second one.
    let json =
        json.without_time().with_current_span(false).with_span_list(false).with_writer(writer);
    tracing_subscriber::registry().with(json).with(ours.with_default(tracing::Level::WARN)).init();
}

/// Sets up logging, and the app that the template's variables describe.
pub async fn start() -> Result<Arc<App>, StartError> {
    log_to(std::io::stdout);
    let opened: Result<Vec<Opening>, _> =
        list(&variable("HOOKLOFT_ALLOW_TARGETS")?).map(str::parse).collect();
    let own: Result<Vec<_>, _> =
        list(&variable("HOOKLOFT_OWN_RESOURCES")?).map(str::parse).collect();
    let config = Config {
        retention: Retention::days(variable("HOOKLOFT_RETENTION_DAYS")?.parse()?)?,
        rules: Rules { guards: Guards::new(&opened?), own_resources: own? },
        public_url: variable("HOOKLOFT_PUBLIC_URL")?.parse()?,
        // A provider of your own is added here, with `.with(…)`.
        providers: Providers::built_in(),
        stack: Some(variable("HOOKLOFT_STACK")?),
    };
    let sdk = aws::sdk().load().await;
    let parts = aws::parts(&sdk)?;
    let egress =
        Egress::new(&config.rules.guards, LazySdk::new(async { sdk }), MAX_IDLE_CONNECTIONS);
    Ok(App::new(parts, Arc::new(egress), config))
}

fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|part| !part.is_empty())
}

/// One message from a queue.
pub struct Received {
    pub id: String,
    pub body: String,
    /// More than 1 means that an earlier worker may have got part of the way.
    pub receives: u32,
}

pub fn received(event: SqsEvent) -> Vec<Received> {
    let message = |record: aws_lambda_events::sqs::SqsMessage| Received {
        receives: record
            .attributes
            .get("ApproximateReceiveCount")
            .and_then(|count| count.parse().ok())
            .unwrap_or(1),
        id: record.message_id.unwrap_or_default(),
        body: record.body.unwrap_or_default(),
    };
    event.records.into_iter().map(message).collect()
}

/// Asks for the messages that failed to be delivered again. This is the one place that decides.
pub fn answer(messages: &[Received], results: Vec<Result<()>>) -> SqsBatchResponse {
    let mut response = SqsBatchResponse::default();
    for (message, result) in messages.iter().zip(results) {
        if let Err(error) = result {
            tracing::error!(%error, id = message.id, receives = message.receives, "a message failed");
            response.add_failure(&message.id);
        }
    }
    response
}

/// Handles a batch whose messages have nothing to share.
pub async fn each<'a, F>(
    messages: &'a [Received],
    handle: impl FnMut(&'a Received) -> F,
) -> SqsBatchResponse
where
    F: Future<Output = Result<()>>,
{
    answer(messages, join_all(messages.iter().map(handle)).await)
}
