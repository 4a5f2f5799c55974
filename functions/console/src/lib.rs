//! The `console` function: the operator's console and the customers' portal, as pages that are
//! rendered here from the same use cases as the API.
//!
//! A request passes `guard`, then `sign_in` makes it a [`visit::Visit`], and one of `pages` answers
//! with markup built from `ui`. Maud escapes all that it is given, and nothing here bypasses that.

mod assets;
mod cookies;
mod fields;
mod form;
mod guard;
mod pages;
mod sign_in;
mod ui;
mod visit;

use std::sync::Arc;

use axum::Router;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::Response;
use hookloft_service::App;
use hookloft_web::Problem;

pub fn router(app: Arc<App>) -> Router {
    let pages = pages::routes().route_layer(from_fn_with_state(app.clone(), sign_in::admit));
    let guarded = pages.merge(sign_in::routes()).route_layer(from_fn(guard::guard));
    guarded.merge(assets::routes()).with_state(app)
}

type Routes = Router<Arc<App>>;
type Answer<T = Response> = Result<T, Problem>;
