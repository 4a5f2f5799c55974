use std::collections::BTreeMap;
use std::num::NonZeroU32;

use axum::Json;
use axum::http::StatusCode;
use hookloft_domain::id::WebhookId;
use hookloft_domain::pattern::Pattern;
use hookloft_domain::sealed::MASK;
use hookloft_domain::time::Time;
use hookloft_domain::webhook::{
    Auth, DisabledReason, HeaderPrefix, HttpMethod, SignatureScheme, Strategy, StrategyConfig,
    WebhookPatch, WebhookStatus,
};
use hookloft_service::{
    Idempotency, Overlap, Preview, Rotation, TestEvent, Trial, WebhookFilter, WebhookView,
};
use hookloft_web::{Body, Id};
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use super::deliveries::DeliveryDetailOut;
use crate::Answer;
use crate::access::{Access, Manage, Secrets, Test, View};
use crate::list::{List, Listing, Paging, list};
use crate::request::IdempotencyKey;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_webhooks, create_webhook))
        .routes(routes!(get_webhook, update_webhook, delete_webhook))
        .routes(routes!(rotate_secret))
        .routes(routes!(test_webhook))
        .routes(routes!(preview_webhook))
}

/// A webhook. `WebhookIn` describes the fields that can be set.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Webhook)]
struct WebhookOut {
    id: WebhookId,
    name: String,
    description: Option<String>,
    subscribed_events: Vec<Pattern>,
    delivery_strategy: Strategy,
    url: Option<String>,
    http_method: Option<HttpMethod>,
    allow_insecure: bool,
    strategy_config: Option<StrategyConfig>,
    /// Values are masked.
    custom_headers: BTreeMap<String, &'static str>,
    auth: Option<Auth>,
    /// Shown only in the answer that creates the webhook.
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<String>,
    masked_secret: String,
    header_prefix: Option<HeaderPrefix>,
    signature_scheme: SignatureScheme,
    /// What receivers verify `v2a` with. The webhook's `id` is their endpoint ID.
    public_key: Option<String>,
    filter: Option<String>,
    transform: Option<String>,
    payload_format: String,
    timeout_ms: u32,
    retry_schedule: Vec<u32>,
    retry_statuses: Vec<u16>,
    rate_limit_per_minute: u32,
    auto_disable_threshold: u32,
    status: WebhookStatus,
    disabled_reason: Option<DisabledReason>,
    consecutive_failures: u32,
    /// Right to within a minute.
    last_success_at: Option<Time>,
    last_failure_at: Option<Time>,
    created_at: Time,
    updated_at: Time,
}

impl From<WebhookView> for WebhookOut {
    fn from(WebhookView { webhook, credentials, health, public_key }: WebhookView) -> Self {
        let (status, disabled_reason) = (webhook.status(), webhook.disabled_reason());
        let config = webhook.config;
        Self {
            id: webhook.id,
            name: config.name,
            description: config.description,
            subscribed_events: config.patterns,
            delivery_strategy: config.target.strategy(),
            url: config.target.http().map(|(url, _)| url.to_string()),
            http_method: config.target.http().map(|(_, method)| method),
            allow_insecure: config.allow_insecure,
            strategy_config: StrategyConfig::of(&config.target),
            secret: None,
            masked_secret: credentials.masked_secret(),
            custom_headers: credentials.headers.into_keys().map(|name| (name, MASK)).collect(),
            auth: credentials.auth.map(|auth| auth.with_secret(MASK)),
            header_prefix: config.header_prefix,
            signature_scheme: config.scheme,
            public_key: public_key.map(|key| key.to_string()),
            filter: config.filter.as_deref().map(str::to_owned),
            transform: config.transform.as_deref().map(str::to_owned),
            payload_format: config.format.to_string(),
            timeout_ms: config.timeout_ms,
            retry_schedule: config.retry.schedule,
            retry_statuses: config.retry.statuses,
            rate_limit_per_minute: config.rate_limit.map_or(0, NonZeroU32::get),
            auto_disable_threshold: config.auto_disable.map_or(0, NonZeroU32::get),
            status,
            disabled_reason,
            consecutive_failures: health.consecutive_failures,
            last_success_at: health.last_success_at,
            last_failure_at: health.last_failure_at,
            created_at: webhook.created_at,
            updated_at: webhook.updated_at,
        }
    }
}

/// List webhooks
#[utoipa::path(
    get, path = "/api/webhooks", tag = "webhooks", security(("key" = ["webhooks.view"])),
    params(WebhookFilter, Paging), responses((status = OK, body = List<WebhookOut>))
)]
async fn list_webhooks(
    access: Access<View>,
    Listing(filter, window): Listing<WebhookFilter>,
) -> Answer<Json<List<WebhookOut>>> {
    Ok(list(access.app.webhooks(&access.tenant, &filter, window).await?))
}

/// Create a webhook
///
/// The answer holds its signing secret, which is not shown again.
#[utoipa::path(
    post, path = "/api/webhooks", tag = "webhooks", security(("key" = ["webhooks.manage"])),
    params(IdempotencyKey), request_body = WebhookPatch, responses((status = CREATED, body = WebhookOut))
)]
async fn create_webhook(
    access: Access<Manage>,
    IdempotencyKey(key): IdempotencyKey,
    body: Body,
) -> Answer<(StatusCode, Json<WebhookOut>)> {
    let request: &RawValue = body.json()?;
    let idempotency = key.as_deref().map(|key| Idempotency { key, request: request.get() });
    let (view, reveal) = access.app.create_webhook(&access, body.json()?, idempotency).await?;
    let secret = reveal.then(|| view.credentials.secret.clone());
    Ok((StatusCode::CREATED, Json(WebhookOut { secret, ..view.into() })))
}

/// Get a webhook
#[utoipa::path(
    get, path = "/api/webhooks/{id}", tag = "webhooks", security(("key" = ["webhooks.view"])),
    params(("id" = WebhookId, Path)), responses((status = OK, body = WebhookOut))
)]
async fn get_webhook(access: Access<View>, Id(id): Id<WebhookId>) -> Answer<Json<WebhookOut>> {
    Ok(Json(access.app.webhook(&access.tenant, id).await?.into()))
}

/// Change a webhook
///
/// Only the fields sent change. It applies to every event published after this answers.
#[utoipa::path(
    put, path = "/api/webhooks/{id}", tag = "webhooks", security(("key" = ["webhooks.manage"])),
    params(("id" = WebhookId, Path)), request_body = WebhookPatch, responses((status = OK, body = WebhookOut))
)]
async fn update_webhook(
    access: Access<Manage>,
    Id(id): Id<WebhookId>,
    body: Body,
) -> Answer<Json<WebhookOut>> {
    Ok(Json(access.app.update_webhook(&access, id, body.json()?).await?.into()))
}

/// Delete a webhook
///
/// Nothing more is sent, waiting deliveries become `resolved`, and the log stays.
#[utoipa::path(
    delete, path = "/api/webhooks/{id}", tag = "webhooks", security(("key" = ["webhooks.manage"])),
    params(("id" = WebhookId, Path)), responses((status = NO_CONTENT))
)]
async fn delete_webhook(access: Access<Manage>, Id(id): Id<WebhookId>) -> Answer<StatusCode> {
    access.app.delete_webhook(&access, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Rotate a webhook's secret
///
/// Every unexpired secret signs each request, newest first.
#[utoipa::path(
    post, path = "/api/webhooks/{id}/rotate-secret", tag = "webhooks", security(("key" = ["webhooks.secrets"])),
    params(("id" = WebhookId, Path)), request_body = Option<Overlap>, responses((status = OK, body = Rotation))
)]
async fn rotate_secret(
    access: Access<Secrets>,
    Id(id): Id<WebhookId>,
    body: Body,
) -> Answer<Json<Rotation>> {
    Ok(Json(access.app.rotate_secret(&access, id, body.optional_json()?).await?))
}

/// Send a test event
///
/// One attempt of at most 25 s, which is never counted against the webhook.
#[utoipa::path(
    post, path = "/api/webhooks/{id}/test", tag = "webhooks", security(("key" = ["webhooks.test"])),
    params(("id" = WebhookId, Path)), request_body = Option<TestEvent>, responses((status = OK, body = DeliveryDetailOut))
)]
async fn test_webhook(
    access: Access<Test>,
    Id(id): Id<WebhookId>,
    body: Body,
) -> Answer<Json<DeliveryDetailOut>> {
    Ok(Json(access.app.test_webhook(&access.tenant, id, body.optional_json()?).await?.into()))
}

/// Try a filter and a template
///
/// Nothing is stored or sent. A mistake that shows without an event gets 422.
#[utoipa::path(
    post, path = "/api/webhooks/preview", tag = "webhooks", security(("key" = ["webhooks.manage"])),
    request_body = Trial, responses((status = OK, body = Preview))
)]
async fn preview_webhook(access: Access<Manage>, body: Body) -> Answer<Json<Preview>> {
    Ok(Json(access.app.preview(&access.tenant, body.json()?).await?))
}
