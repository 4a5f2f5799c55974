//! The style sheet, the script and the icon, which are part of the binary.

use std::sync::LazyLock;

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::routing::get;
use hookloft_domain::id::{base32, digest};
use hookloft_service::App;

use crate::Routes;

const FILES: [(&str, &str, &str); 3] = [
    ("console.css", "text/css; charset=utf-8", include_str!("../assets/console.css")),
    ("console.js", "text/javascript; charset=utf-8", include_str!("../assets/console.js")),
    ("icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

/// A path that changes with the contents, so that browsers can keep those for ever.
pub fn path(app: &App, name: &str) -> String {
    static VERSION: LazyLock<String> =
        LazyLock::new(|| base32(&digest(&FILES.map(|(_, _, text)| text.as_bytes()))[..5]));
    app.config().public_url.rooted(&format!("/backend/assets/{name}?v={}", *VERSION))
}

pub fn routes() -> Routes {
    FILES.into_iter().fold(Routes::new(), |routes, (name, content_type, text)| {
        let headers = [
            (CONTENT_TYPE, content_type),
            (CACHE_CONTROL, "public, max-age=31536000, immutable"),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        routes.route(&format!("/backend/assets/{name}"), get((headers, text)))
    })
}
