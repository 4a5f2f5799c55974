//! What protects every page: refusing requests that another site made, and headers that limit what
//! a page can do and who can frame it.

use axum::extract::Request;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, HOST, ORIGIN, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'";

/// The sites that may frame a response. Without this extension, none may.
#[derive(Clone)]
pub struct Framers(pub Vec<String>);

pub async fn guard(request: Request, next: Next) -> Response {
    let response = match request.method().is_safe() || is_from_here(request.headers()) {
        true => next.run(request).await,
        false => (StatusCode::FORBIDDEN, "This request came from another site.").into_response(),
    };
    let framers = response.extensions().get::<Framers>().filter(|framers| !framers.0.is_empty());
    let framers = framers.map_or_else(|| "'none'".into(), |framers| framers.0.join(" "));
    let headers = [
        (CONTENT_SECURITY_POLICY, format!("{POLICY}; frame-ancestors {framers}")),
        (CACHE_CONTROL, "no-store".into()),
        (REFERRER_POLICY, "same-origin".into()),
        (X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
    ];
    (headers, response).into_response()
}

/// Browsers say where a request came from. What does not say is no browser, and has no cookies to
/// be robbed of.
fn is_from_here(headers: &HeaderMap) -> bool {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match (text("sec-fetch-site"), text(ORIGIN.as_str())) {
        (Some(site), _) => site == "same-origin",
        (None, Some(origin)) => {
            origin.split_once("://").is_some_and(|(_, host)| Some(host) == text(HOST.as_str()))
        }
        (None, None) => true,
    }
}
