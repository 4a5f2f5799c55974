//! The messages on our own queues.

use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use hookloft_domain::access::Scope;
use hookloft_domain::event::{Event, queue_safe};
use hookloft_domain::id::{DeliveryId, JobId, NotificationId, SourceId, Token, WebhookId};
use hookloft_domain::stats::Tally;
use hookloft_domain::time::Time;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::item::{FORMAT, check_format};
use crate::{Result, Store};

/// The longest that SQS will delay a message.
pub const MAX_DELAY: Duration = Duration::from_secs(900);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum QueueName {
    /// First attempts, and nothing that could delay them.
    Deliveries,
    /// The slow lane: retries and backlogs.
    Retries,
    Jobs,
    /// Counts for the statistics, read in large batches.
    Tallies,
}

impl QueueName {
    /// Whether SQS shares it among tenants, which costs a quarter more. Tallies are all the
    /// platform's, so there is nothing to share.
    pub fn is_fair(self) -> bool {
        self != Self::Tallies
    }
}

#[derive(Clone, Debug)]
pub struct Outgoing {
    pub body: String,
    /// The tenant, among which the queue shares its workers fairly.
    pub group: String,
    pub delay_seconds: u32,
}

#[async_trait]
pub trait Queues: Send + Sync {
    /// Sends every message, or fails. After a failure, some may have been sent.
    async fn send(&self, queue: QueueName, messages: Vec<Outgoing>) -> Result<()>;
}

/// The record that a wake is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Subject {
    Delivery(DeliveryId),
    Backlog(WebhookId),
    Webhook(WebhookId),
    Job(JobId),
    Notification(NotificationId),
    Source(SourceId),
    Watch,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Message {
    /// Make the first attempts at an event. It carries the event, to save reading it.
    Deliver { event: Event, webhooks: Vec<WebhookId> },
    /// Make one attempt that a user asked for.
    Retry { tenant: Scope, delivery: DeliveryId, token: Token },
    /// A record's timer has ended, if that still has this token.
    Wake { tenant: Scope, subject: Subject, token: Token },
    /// Add these to the statistics.
    Tally { at: Time, tally: Tally },
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    v: u32,
    message: T,
}

impl Message {
    pub fn tenant(&self) -> &Scope {
        static PLATFORM: LazyLock<Scope> = LazyLock::new(Scope::platform);
        match self {
            Self::Tally { .. } => &PLATFORM,
            Self::Deliver { event, .. } => &event.head.tenant,
            Self::Retry { tenant, .. } | Self::Wake { tenant, .. } => tenant,
        }
    }

    fn queue(&self) -> QueueName {
        match self {
            Self::Deliver { .. } => QueueName::Deliveries,
            Self::Retry { .. }
            | Self::Wake { subject: Subject::Delivery(_) | Subject::Backlog(_), .. } => {
                QueueName::Retries
            }
            Self::Wake { .. } => QueueName::Jobs,
            Self::Tally { .. } => QueueName::Tallies,
        }
    }

    pub fn encode(&self) -> String {
        let json = serde_json::to_string(&Versioned { v: FORMAT, message: self });
        queue_safe(json.expect("a message has only string keys"))
    }

    pub fn decode(body: &str) -> Result<Self> {
        let Versioned::<&RawValue> { v, message } = serde_json::from_str(body)?;
        check_format(Some(v.into()))?;
        Ok(serde_json::from_str(message.get())?)
    }
}

impl Store {
    /// Sends each message to its queue, to arrive no sooner than its delay.
    pub async fn send(&self, messages: Vec<(Message, Duration)>) -> Result<()> {
        for run in messages.chunk_by(|(a, _), (b, _)| a.queue() == b.queue()) {
            let outgoing = run.iter().map(|(message, delay)| Outgoing {
                body: message.encode(),
                group: message.tenant().to_string(),
                delay_seconds: delay.as_secs_f64().ceil() as u32,
            });
            self.parts.queues.send(run[0].0.queue(), outgoing.collect()).await?;
        }
        Ok(())
    }
}
