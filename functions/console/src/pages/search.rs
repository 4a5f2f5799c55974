//! The search box. An ID opens its page, and anything else is looked for among the webhooks.

use axum::response::Redirect;
use hookloft_domain::id::ReceiptId;
use hookloft_service::links;

use super::{KEYS, NOTIFICATIONS, WEBHOOKS, replay};
use crate::visit::Visit;

pub async fn find(visit: Visit) -> Redirect {
    let text = visit.query.get("q").trim_matches(['"', '\'', ',']);
    let page = page_of(text).unwrap_or_else(|| links::with(WEBHOOKS, "search", text));
    Redirect::to(&visit.href(&page))
}

pub fn page_of(id: &str) -> Option<String> {
    match id.split_once('_')?.0 {
        "wh" => id.parse().ok().map(links::webhook),
        "dlv" => id.parse().ok().map(links::delivery),
        "msg" => id.parse().ok().map(links::event),
        "src" => id.parse().ok().map(links::source),
        "job" => id.parse().ok().map(replay::job_page),
        "rcp" => id.parse().ok().map(|id: ReceiptId| links::event(id.event())),
        "key" => Some(KEYS.into()),
        "ntf" => Some(NOTIFICATIONS.into()),
        _ => None,
    }
}
