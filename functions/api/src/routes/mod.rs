//! The routes, one file for each kind of thing. One call registers a handler and its description.

mod catalog;
mod deliveries;
mod events;
mod jobs;
mod keys;
mod meta;
mod notifications;
mod operations;
mod portal_links;
mod settings;
mod sources;
mod webhooks;

use std::sync::Arc;

use hookloft_service::App;
use utoipa_axum::router::OpenApiRouter;

type Routes = OpenApiRouter<Arc<App>>;

pub fn all() -> Routes {
    Routes::new()
        .merge(events::routes())
        .merge(catalog::routes())
        .merge(webhooks::routes())
        .merge(deliveries::routes())
        .merge(jobs::routes())
        .merge(sources::routes())
        .merge(operations::routes())
        .merge(notifications::routes())
        .merge(settings::routes())
        .merge(keys::routes())
        .merge(portal_links::routes())
        .merge(meta::routes())
}
