//! The console's pages that others link to, as paths under the public URL.

use hookloft_domain::access::TenantId;
use hookloft_domain::id::{DeliveryId, EventId, SourceId, WebhookId};
use url::form_urlencoded::byte_serialize;

pub const OVERVIEW: &str = "/backend";
pub const DEAD_LETTERS: &str = "/backend/dead-letters";

pub fn delivery(id: DeliveryId) -> String {
    format!("/backend/deliveries/{id}")
}

pub fn webhook(id: WebhookId) -> String {
    format!("/backend/webhooks/{id}")
}

pub fn event(id: EventId) -> String {
    format!("/backend/events/{id}")
}

pub fn source(id: SourceId) -> String {
    format!("/backend/sources/{id}")
}

pub(crate) fn enter(token: &str) -> String {
    with("/backend/enter", "token", token)
}

/// The same page in one tenant, for those who can act in any.
pub fn in_tenant(path: &str, tenant: &TenantId) -> String {
    with(path, "tenant", &tenant.to_string())
}

/// Adds a parameter to a path's query.
pub fn with(path: &str, name: &str, value: &str) -> String {
    let joint = if path.contains('?') { '&' } else { '?' };
    format!("{path}{joint}{name}={}", byte_serialize(value.as_bytes()).collect::<String>())
}
