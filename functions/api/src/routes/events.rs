use axum::Json;
use axum::http::StatusCode;
use hookloft_domain::event::{EventHead, EventType, NewEvent};
use hookloft_domain::id::{EventId, SourceId, WebhookId, base32, digest};
use hookloft_domain::input::ensure;
use hookloft_domain::time::Time;
use hookloft_service::{EventDetail, Published, Window};
use hookloft_web::{Body, Id};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::deliveries::{DeliveryOut, raw};
use crate::Answer;
use crate::access::{Access, Admin, Publish, View};
use crate::list::{List, Listing, Paging, list};
use crate::request::IdempotencyKey;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(publish_event, list_events))
        .routes(routes!(publish_batch))
        .routes(routes!(get_event, erase_event))
}

/// Publish an event
///
/// Once this answers, the event reaches every webhook that it matches, or ends as a dead letter.
#[utoipa::path(
    post, path = "/api/events", tag = "events", security(("key" = ["events.publish"])),
    params(IdempotencyKey), request_body = NewEvent, responses((status = ACCEPTED, body = Published))
)]
async fn publish_event(
    access: Access<Publish>,
    IdempotencyKey(key): IdempotencyKey,
    body: Body,
) -> Answer<(StatusCode, Json<Published>)> {
    let mut event: NewEvent = body.json()?;
    if let Some(key) = key {
        let agree = *event.idempotency_key.get_or_insert_with(|| key.clone()) == key;
        ensure(
            agree,
            "idempotencyKey",
            "differs from the Idempotency-Key header; send one of them",
        )?;
    }
    Ok((StatusCode::ACCEPTED, Json(access.app.publish(&access.tenant, &event).await?)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Batch {
    #[schema(min_items = 1, max_items = 100)]
    events: Vec<NewEvent>,
}

#[derive(Serialize, ToSchema)]
struct PublishedBatch {
    /// In the order of `events`.
    items: Vec<Published>,
}

/// Publish several events
///
/// One bad event refuses all. `Idempotency-Key` covers the events that have no key of their own.
#[utoipa::path(
    post, path = "/api/events/batch", tag = "events", security(("key" = ["events.publish"])),
    params(IdempotencyKey), request_body = Batch, responses((status = ACCEPTED, body = PublishedBatch))
)]
async fn publish_batch(
    access: Access<Publish>,
    IdempotencyKey(key): IdempotencyKey,
    body: Body,
) -> Answer<(StatusCode, Json<PublishedBatch>)> {
    let Batch { mut events } = body.json()?;
    if let Some(key) = key.map(|key| base32(&digest(&[key.as_bytes()]))) {
        for (index, event) in events.iter_mut().enumerate() {
            event.idempotency_key.get_or_insert_with(|| format!("batch:{key}:{index}"));
        }
    }
    let items = access.app.publish_batch(&access.tenant, &events).await?;
    Ok((StatusCode::ACCEPTED, Json(PublishedBatch { items })))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Event)]
struct EventOut {
    id: EventId,
    r#type: EventType,
    /// When it happened, by its publisher.
    timestamp: Time,
    /// When it was accepted. Lists are ordered and filtered by this.
    created_at: Time,
    /// Set if it came from a provider.
    source_id: Option<SourceId>,
    /// The length of its data, in bytes.
    size: usize,
}

impl From<EventHead> for EventOut {
    fn from(head: EventHead) -> Self {
        let EventHead { id, event_type, timestamp, created_at, size, arrival, .. } = head;
        Self {
            id,
            r#type: event_type,
            timestamp,
            created_at,
            source_id: arrival.map(|it| it.source),
            size,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct EventFilter {
    r#type: Option<EventType>,
    /// Accepted at or after this time.
    since: Option<Time>,
    /// Accepted at or before this time.
    until: Option<Time>,
}

/// List events
#[utoipa::path(
    get, path = "/api/events", tag = "events", security(("key" = ["webhooks.view"])),
    params(EventFilter, Paging), responses((status = OK, body = List<EventOut>))
)]
async fn list_events(
    access: Access<View>,
    Listing(filter, window): Listing<EventFilter>,
) -> Answer<Json<List<EventOut>>> {
    let window = Window { since: filter.since, until: filter.until, ..window };
    Ok(list(access.app.events(&access.tenant, filter.r#type, window).await?))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = EventDetail)]
struct EventDetailOut {
    #[serde(flatten)]
    event: EventOut,
    /// The publisher's bytes; null once erased.
    #[schema(value_type = Value)]
    data: Option<Box<RawValue>>,
    erased: bool,
    /// Where it was routed. A delivery appears when its first attempt ends, or when it is held.
    deliveries: Vec<DeliveryOut>,
    /// The webhooks whose filters left it out.
    filtered_out: Vec<WebhookId>,
}

/// Get an event
#[utoipa::path(
    get, path = "/api/events/{id}", tag = "events", security(("key" = ["webhooks.view"])),
    params(("id" = EventId, Path)), responses((status = OK, body = EventDetailOut))
)]
async fn get_event(access: Access<View>, Id(id): Id<EventId>) -> Answer<Json<EventDetailOut>> {
    let EventDetail { head, content, deliveries, filtered_out } =
        access.app.event(&access.tenant, id).await?;
    Ok(Json(EventDetailOut {
        event: head.into(),
        erased: content.is_none(),
        filtered_out,
        data: content.map(|content| raw(content.data().to_owned())),
        deliveries: deliveries.into_iter().map(DeliveryOut::from).collect(),
    }))
}

/// Erase an event
///
/// Erases its payload and the responses to it. What has not been sent never will be.
#[utoipa::path(
    delete, path = "/api/events/{id}", tag = "events", security(("key" = ["webhooks.admin"])),
    params(("id" = EventId, Path)), responses((status = NO_CONTENT))
)]
async fn erase_event(access: Access<Admin>, Id(id): Id<EventId>) -> Answer<StatusCode> {
    access.app.erase_event(&access, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
