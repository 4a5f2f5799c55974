use std::collections::BTreeSet;

use axum::Json;
use axum::http::StatusCode;
use hookloft_domain::access::{ApiKey, Permission};
use hookloft_domain::id::KeyId;
use hookloft_domain::time::Time;
use hookloft_service::NewPortalLink;
use hookloft_web::{Body, Id};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::Answer;
use crate::access::{Access, Keys};
use crate::list::{Everything, List, Listing, Paging, list};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_portal_links, create_portal_link))
        .routes(routes!(revoke_portal_link))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct PortalLink {
    id: KeyId,
    /// Whoever opens it is signed in. Shown only in the answer that creates it.
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    permissions: BTreeSet<Permission>,
    expires_at: Option<Time>,
    created_at: Time,
}

impl From<ApiKey> for PortalLink {
    fn from(ApiKey { id, caller, created_at, .. }: ApiKey) -> Self {
        Self {
            id,
            url: None,
            permissions: caller.permissions,
            expires_at: caller.expires_at,
            created_at,
        }
    }
}

/// List the portal links that have not expired
#[utoipa::path(
    get, path = "/api/portal-links", tag = "keys", security(("key" = ["keys.manage"])),
    params(Paging), responses((status = OK, body = List<PortalLink>))
)]
async fn list_portal_links(
    access: Access<Keys>,
    Listing(_, window): Listing<Everything>,
) -> Answer<Json<List<PortalLink>>> {
    Ok(list(access.app.portal_links(&access.tenant, window).await?))
}

/// Create a portal link
///
/// Opening it signs a browser in to the console, for this tenant alone.
#[utoipa::path(
    post, path = "/api/portal-links", tag = "keys", security(("key" = ["keys.manage"])),
    request_body = NewPortalLink, responses((status = CREATED, body = PortalLink))
)]
async fn create_portal_link(
    access: Access<Keys>,
    body: Body,
) -> Answer<(StatusCode, Json<PortalLink>)> {
    let (link, url) = access.app.create_portal_link(&access, body.json()?).await?;
    Ok((StatusCode::CREATED, Json(PortalLink { url: Some(url), ..link.into() })))
}

/// Revoke a portal link
///
/// It, and the sessions that it started, stop working within 5 s.
#[utoipa::path(
    delete, path = "/api/portal-links/{id}", tag = "keys", security(("key" = ["keys.manage"])),
    params(("id" = KeyId, Path)), responses((status = NO_CONTENT))
)]
async fn revoke_portal_link(access: Access<Keys>, Id(id): Id<KeyId>) -> Answer<StatusCode> {
    access.app.revoke_portal_link(&access, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
