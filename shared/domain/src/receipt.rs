//! Receipts: what became of each thing that a provider sent.
//!
//! An accepted event is its own receipt, and its status is worked out from its deliveries. Only a
//! refusal needs a record of its own.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::Scope;
use crate::attempt::Attempt;
use crate::delivery::{Delivery, Phase};
use crate::event::{EventHead, EventType};
use crate::id::{EventId, ReceiptId, SourceId};
use crate::time::Time;

/// How an event came in. It is stored with the event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Arrival {
    pub source: SourceId,
    pub response_ms: u32,
    /// One event of each request stands for it in the statistics.
    pub sampled: bool,
    /// The request's own, unless that is `application/json`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content_type: Option<String>,
    /// Headers that hold facts which the body lacks, passed on to receivers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<(String, String)>,
}

/// A request that was refused. Its body is not kept: anyone could have sent it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rejection {
    pub tenant: Scope,
    pub id: ReceiptId,
    pub source: SourceId,
    pub at: Time,
    pub response_ms: u32,
    pub reason: String,
    pub expires_at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum ReceiptStatus {
    /// Stored, and not yet tried.
    Queued,
    Processing,
    Completed,
    /// One of its deliveries is, or was, a dead letter.
    Failed,
    /// No webhook matched.
    Unrouted,
    Rejected,
}

/// One event from a provider, or one refused request.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    pub id: ReceiptId,
    pub source_id: SourceId,
    /// Null if it was rejected.
    pub event_id: Option<EventId>,
    pub event_type: Option<EventType>,
    pub received_at: Time,
    pub status: ReceiptStatus,
    /// How long the provider waited for its answer.
    pub response_ms: u32,
    /// From its arrival to the end of its last attempt, once it has completed or failed.
    pub processing_ms: Option<u64>,
    /// Why it has not completed.
    pub reason: Option<String>,
}

impl From<Rejection> for Receipt {
    fn from(rejection: Rejection) -> Self {
        Self {
            id: rejection.id,
            source_id: rejection.source,
            event_id: None,
            event_type: None,
            received_at: rejection.at,
            status: ReceiptStatus::Rejected,
            response_ms: rejection.response_ms,
            processing_ms: None,
            reason: Some(rejection.reason),
        }
    }
}

/// What is known of an event's way to its webhooks.
pub struct Routing {
    pub deliveries: Vec<Delivery>,
    /// A webhook that matched has no delivery yet.
    pub incomplete: bool,
    /// Fan-out found no webhook for it.
    pub unrouted: bool,
    /// A webhook's filter left it out.
    pub filtered: bool,
}

impl Receipt {
    pub fn of(event: &EventHead, arrival: &Arrival, routing: &Routing) -> Self {
        let (status, reason) = routing.verdict(&event.event_type);
        let attempts = routing.deliveries.iter().filter_map(|delivery| delivery.attempts.last());
        let ended = attempts.map(Attempt::ended_at).max();
        let ended =
            ended.filter(|_| matches!(status, ReceiptStatus::Completed | ReceiptStatus::Failed));
        Self {
            id: event.id.into(),
            source_id: arrival.source,
            event_id: Some(event.id),
            event_type: Some(event.event_type.clone()),
            received_at: event.created_at,
            status,
            response_ms: arrival.response_ms,
            processing_ms: ended.map(|end| end.since(event.created_at).as_millis() as u64),
            reason,
        }
    }

    /// Where it stands in a list by time.
    pub fn position(&self) -> String {
        self.id.position(self.received_at)
    }
}

impl Routing {
    fn verdict(&self, event_type: &EventType) -> (ReceiptStatus, Option<String>) {
        let find = |wanted: fn(&Delivery) -> bool| self.deliveries.iter().find(|it| wanted(it));
        let explain = |delivery: &Delivery, otherwise: &str| {
            let cause = delivery.error_message().unwrap_or_else(|| otherwise.to_owned());
            Some(format!("Delivery {}: {cause}", delivery.id))
        };
        if let Some(failed) =
            find(Delivery::is_dead_letter).or(find(|it| it.phase == Phase::Resolved))
        {
            (
                ReceiptStatus::Failed,
                explain(failed, "Its webhook was deleted, or its payload erased"),
            )
        } else if let Some(waiting) = find(Delivery::is_waiting) {
            (ReceiptStatus::Processing, explain(waiting, "It is held, or waits for its turn"))
        } else if !self.deliveries.is_empty() {
            (
                if self.incomplete { ReceiptStatus::Processing } else { ReceiptStatus::Completed },
                None,
            )
        } else if self.filtered && !self.incomplete {
            (
                ReceiptStatus::Unrouted,
                Some("The filter of each webhook that subscribes to it left it out".into()),
            )
        } else if self.unrouted {
            let reason = format!(
                "No active webhook subscribes to {event_type}; `*` does not cover `inbound.`"
            );
            (ReceiptStatus::Unrouted, Some(reason))
        } else {
            (ReceiptStatus::Queued, None)
        }
    }
}
