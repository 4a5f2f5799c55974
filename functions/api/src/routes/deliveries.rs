use axum::Json;
use axum::http::StatusCode;
use hookloft_domain::attempt::{Attempt, Failure, Trigger};
use hookloft_domain::delivery::{DeliveryStatus, Phase};
use hookloft_domain::event::EventType;
use hookloft_domain::id::{DeliveryId, EventId, WebhookId};
use hookloft_domain::time::Time;
use hookloft_service::{DeliveryDetail, DeliveryFilter, Logged};
use hookloft_web::Id;
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::Answer;
use crate::access::{Access, Manage, View};
use crate::list::{List, Listing, Paging, list};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_deliveries))
        .routes(routes!(get_delivery))
        .routes(routes!(retry_delivery))
        .routes(routes!(resolve_delivery))
}

/// One event on its way to one webhook.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Delivery)]
pub struct DeliveryOut {
    id: DeliveryId,
    webhook_id: WebhookId,
    event_id: EventId,
    event_type: EventType,
    /// `failed` is a dead letter, unless it is a test.
    status: DeliveryStatus,
    /// A test send. One that failed is left out when a list is filtered by status.
    test: bool,
    attempt_count: u32,
    /// Null unless it is `pending` and its next attempt has a time.
    next_attempt_at: Option<Time>,
    /// Of the last attempt.
    response_status: Option<u16>,
    /// Why it is a dead letter or, until then, why its last attempt failed.
    failure_reason: Option<Failure>,
    /// The same in words.
    failure_message: Option<String>,
    /// When its event was accepted.
    created_at: Time,
}

impl From<Logged> for DeliveryOut {
    fn from(Logged { delivery, status }: Logged) -> Self {
        Self {
            id: delivery.id,
            webhook_id: delivery.id.webhook,
            event_id: delivery.id.event,
            status,
            test: delivery.test,
            attempt_count: delivery.attempt_count(),
            next_attempt_at: match delivery.phase {
                Phase::Scheduled { at } if status == DeliveryStatus::Pending => Some(at),
                _ => None,
            },
            response_status: delivery.attempts.last().and_then(|attempt| attempt.status),
            failure_reason: delivery.failure(),
            failure_message: delivery.error_message(),
            created_at: delivery.id.created_at,
            event_type: delivery.event_type,
        }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Attempt)]
struct AttemptOut {
    number: u32,
    at: Time,
    trigger: Trigger,
    duration_ms: u32,
    response_status: Option<u16>,
    /// The first 4 KiB, with the webhook's secrets taken out.
    response_body: Option<String>,
    error_code: Option<Failure>,
    error_message: Option<String>,
}

impl From<&Attempt> for AttemptOut {
    fn from(attempt: &Attempt) -> Self {
        Self {
            number: attempt.number,
            at: attempt.at,
            trigger: attempt.trigger,
            duration_ms: attempt.duration_ms,
            response_status: attempt.status,
            response_body: attempt.status.map(|_| attempt.response.clone()),
            error_code: attempt.failure,
            error_message: attempt.error_message(),
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = DeliveryDetail)]
pub struct DeliveryDetailOut {
    #[serde(flatten)]
    delivery: DeliveryOut,
    /// The body that is sent, or the data that stands for a raw one; null once erased.
    #[schema(value_type = Value)]
    payload: Option<Box<RawValue>>,
    /// The last 100, oldest first.
    attempts: Vec<AttemptOut>,
}

impl From<DeliveryDetail> for DeliveryDetailOut {
    fn from(DeliveryDetail { logged, body }: DeliveryDetail) -> Self {
        let attempts = logged.delivery.attempts.iter().map(AttemptOut::from).collect();
        Self { delivery: logged.into(), payload: body.map(raw), attempts }
    }
}

/// Stored JSON, to be shown with its own digits, escapes and order.
pub fn raw(json: String) -> Box<RawValue> {
    RawValue::from_string(json).expect("only JSON is stored")
}

/// List deliveries
#[utoipa::path(
    get, path = "/api/webhooks/deliveries", tag = "deliveries", security(("key" = ["webhooks.view"])),
    params(DeliveryFilter, Paging), responses((status = OK, body = List<DeliveryOut>))
)]
async fn list_deliveries(
    access: Access<View>,
    Listing(filter, window): Listing<DeliveryFilter>,
) -> Answer<Json<List<DeliveryOut>>> {
    Ok(list(access.app.deliveries(&access.tenant, &filter, window).await?))
}

/// Get a delivery
#[utoipa::path(
    get, path = "/api/webhooks/deliveries/{id}", tag = "deliveries", security(("key" = ["webhooks.view"])),
    params(("id" = DeliveryId, Path)), responses((status = OK, body = DeliveryDetailOut))
)]
async fn get_delivery(
    access: Access<View>,
    Id(id): Id<DeliveryId>,
) -> Answer<Json<DeliveryDetailOut>> {
    Ok(Json(access.app.delivery(&access.tenant, id).await?.into()))
}

/// Retry a delivery
///
/// One more attempt now, whatever its status. A success ends its scheduled retries.
#[utoipa::path(
    post, path = "/api/webhooks/deliveries/{id}/retry", tag = "deliveries", security(("key" = ["webhooks.manage"])),
    params(("id" = DeliveryId, Path)), responses((status = ACCEPTED, body = DeliveryOut))
)]
async fn retry_delivery(
    access: Access<Manage>,
    Id(id): Id<DeliveryId>,
) -> Answer<(StatusCode, Json<DeliveryOut>)> {
    Ok((StatusCode::ACCEPTED, Json(access.app.retry(&access, id).await?.into())))
}

/// Dismiss a dead letter
#[utoipa::path(
    post, path = "/api/webhooks/deliveries/{id}/resolve", tag = "deliveries", security(("key" = ["webhooks.manage"])),
    params(("id" = DeliveryId, Path)), responses((status = OK, body = DeliveryOut))
)]
async fn resolve_delivery(
    access: Access<Manage>,
    Id(id): Id<DeliveryId>,
) -> Answer<Json<DeliveryOut>> {
    Ok(Json(access.app.resolve(&access, id).await?.into()))
}
