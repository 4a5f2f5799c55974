//! The `console` function.

pub fn router(_: std::sync::Arc<hookloft_service::App>) -> axum::Router {
    axum::Router::new()
}
