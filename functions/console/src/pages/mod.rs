//! The pages, one file for each kind of thing.

mod audit;
mod catalog;
mod dead_letters;
mod delivery;
mod events;
mod keys;
mod log;
mod notifications;
mod overview;
mod receipts;
mod replay;
mod search;
mod settings;
mod sources;
mod tenants;
mod webhooks;

use std::collections::BTreeMap;

use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::{any, get, post};
use hookloft_domain::access::Scope;
use hookloft_domain::id::WebhookId;
use hookloft_service::{Error, links};
use maud::{Markup, html};

use crate::fields::Fields;
use crate::form::{Field, Form};
use crate::visit::Visit;
use crate::{Answer, Routes, sign_in};

pub const AUDIT: &str = "/backend/audit";
pub const CATALOG: &str = "/backend/catalog";
pub const EVENTS: &str = "/backend/events";
pub const KEYS: &str = "/backend/keys";
pub const LOGS: &str = "/backend/integrations/webhook_custom?tab=logs";
pub const NOTIFICATIONS: &str = "/backend/notifications";
pub const RECEIPTS: &str = "/backend/receipts";
pub const SEARCH: &str = "/backend/search";
pub const SETTINGS: &str = "/backend/integrations/webhook_custom";
pub const SOURCES: &str = "/backend/sources";
pub const TENANTS: &str = "/backend/tenants";
pub const WEBHOOKS: &str = "/backend/webhooks";

pub fn routes() -> Routes {
    Routes::new()
        .route(links::OVERVIEW, get(overview::show))
        .route("/backend/", get(overview::show))
        .route(links::DEAD_LETTERS, get(dead_letters::show))
        .route(AUDIT, get(audit::show))
        .route(RECEIPTS, get(receipts::show))
        .route(SEARCH, get(search::find))
        .merge(catalog::routes())
        .merge(delivery::routes())
        .merge(events::routes())
        .merge(keys::routes())
        .merge(notifications::routes())
        .merge(replay::routes())
        .merge(settings::routes())
        .merge(sources::routes())
        .merge(tenants::routes())
        .merge(webhooks::routes())
        .route("/backend/sign-out", post(sign_in::sign_out))
        .route("/backend/{*rest}", any(async || -> Answer { Err(Error::NotFound("page").into()) }))
}

/// The tenant's webhooks by name.
struct Names(BTreeMap<WebhookId, String>);

impl Names {
    fn link(&self, visit: &Visit, id: WebhookId) -> Markup {
        visit.link(&links::webhook(id), self.0.get(&id).cloned().unwrap_or_else(|| id.to_string()))
    }

    /// For a filter.
    fn options(&self) -> Vec<(String, &str)> {
        let mut options: Vec<_> =
            self.0.iter().map(|(id, name)| (id.to_string(), &**name)).collect();
        options.sort_by_key(|(_, name)| *name);
        options.insert(0, (String::new(), "Any"));
        options
    }
}

/// A filter's options, where each is its own label.
fn any_of<'a>(words: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    [("", "Any")].into_iter().chain(words.iter().map(|word| (*word, *word))).collect()
}

/// A payload as a file. A browser must not take it for a page.
fn download(json: Option<String>) -> Answer {
    let headers = [
        (CONTENT_TYPE, "application/json"),
        (CONTENT_DISPOSITION, "attachment; filename=payload.json"),
    ];
    Ok((headers, json.ok_or(Error::NotFound("payload"))?).into_response())
}

/// Says so if nothing is being sent.
async fn switch_warning(visit: &Visit, tenant: &Scope) -> Answer<Markup> {
    let on = visit.app.is_switched_on(tenant).await?;
    Ok(html! {
        @if !on {
            p.notice.warn {
                strong { "Webhooks are switched off. " }
                "Events are kept and their deliveries are held, and providers are asked to try \
                 again."
            }
        }
    })
}

/// For a rotation, of a webhook's secret or of a source's.
fn overlap_field() -> Markup {
    let options = [
        (86_400, "In 24 hours"),
        (3600, "In an hour"),
        (604_800, "In 7 days"),
        (0, "Now, because it has leaked"),
    ];
    Form::new(Fields::default())
        .select(Field::new("overlapSeconds", "The old secret ends"), options)
}
