use axum::Json;
use axum::http::StatusCode;
use hookloft_domain::catalog::{Declaration, DeclaredType};
use hookloft_domain::event::EventType;
use hookloft_domain::input::Invalid;
use hookloft_web::{Body, Id};
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use super::deliveries::raw;
use crate::Answer;
use crate::access::{Access, Operator, View};
use crate::list::{Everything, List, Listing, Paging, list};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_event_types))
        .routes(routes!(declare_event_type, remove_event_type))
}

/// An event type. One that was seen but not declared has only its `type`.
#[derive(Serialize, ToSchema)]
struct CatalogEntry {
    r#type: EventType,
    description: Option<String>,
    #[schema(value_type = Value)]
    schema: Option<Box<RawValue>>,
    #[schema(value_type = Value)]
    example: Option<Box<RawValue>>,
    enforce: bool,
}

impl From<DeclaredType> for CatalogEntry {
    fn from(declared: DeclaredType) -> Self {
        Self {
            r#type: declared.event_type,
            description: declared.description,
            schema: declared.schema.map(|json| raw(json.to_string())),
            example: declared.example.map(|json| raw(json.to_string())),
            enforce: declared.enforced_since.is_some(),
        }
    }
}

/// List event types
///
/// Those that are declared, and those that this tenant has published, in alphabetical order.
#[utoipa::path(
    get, path = "/api/webhooks/events", tag = "catalog", security(("key" = ["webhooks.view"])),
    params(Paging), responses((status = OK, body = List<CatalogEntry>))
)]
async fn list_event_types(
    access: Access<View>,
    Listing(_, window): Listing<Everything>,
) -> Answer<Json<List<CatalogEntry>>> {
    Ok(list(access.app.event_types(&access.tenant, window).await?))
}

/// Declare an event type
///
/// For all tenants, and for platform keys only. Only the fields sent change.
#[utoipa::path(
    put, path = "/api/webhooks/events/{type}", tag = "catalog", security(("key" = ["webhooks.admin"])),
    params(("type" = EventType, Path)), request_body = Declaration, responses((status = OK, body = CatalogEntry))
)]
async fn declare_event_type(
    access: Access<Operator>,
    Id(name): Id<String>,
    body: Body,
) -> Answer<Json<CatalogEntry>> {
    let event_type = name.parse().map_err(|reason| Invalid::new("type", reason))?;
    Ok(Json(access.app.declare_type(&access, event_type, body.json()?).await?.into()))
}

/// Remove a declared event type
///
/// For platform keys only. Events of the type can still be published.
#[utoipa::path(
    delete, path = "/api/webhooks/events/{type}", tag = "catalog", security(("key" = ["webhooks.admin"])),
    params(("type" = EventType, Path)), responses((status = NO_CONTENT))
)]
async fn remove_event_type(
    access: Access<Operator>,
    Id(event_type): Id<EventType>,
) -> Answer<StatusCode> {
    access.app.undeclare_type(&access, event_type).await?;
    Ok(StatusCode::NO_CONTENT)
}
