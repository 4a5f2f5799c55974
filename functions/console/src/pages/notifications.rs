//! Notifications.

use axum::routing::{get, post};
use hookloft_domain::access::Permission;
use hookloft_domain::id::NotificationId;
use hookloft_domain::notification::Notification;
use hookloft_web::Id;
use maud::{Markup, html};

use super::{NOTIFICATIONS, SETTINGS};
use crate::ui::{badge, count, empty, relative, sentence, text, word};
use crate::visit::Visit;
use crate::{Answer, Routes};

pub fn routes() -> Routes {
    Routes::new()
        .route(NOTIFICATIONS, get(list))
        .route("/backend/notifications/{id}/read", post(mark_read))
}

async fn list(visit: Visit) -> Answer<Markup> {
    let page =
        visit.app.notifications(&visit.needs(Permission::Admin)?.tenant, visit.window()).await?;
    let row = |it: &Notification| {
        [
            html! {
                (visit.link(&it.notice.link, sentence(&word(it.notice.kind).replace('_', " "))))
                @if !it.read { " " (badge("new")) }
                span.detail { (it.notice.message) }
            },
            text(count(it.count)),
            relative(it.updated_at, visit.app.now()),
            html! {
                .actions {
                    @if !it.read {
                        (visit.button(&format!("{NOTIFICATIONS}/{}/read", it.id), "Mark as read"))
                    }
                }
            },
        ]
    };
    let if_none = empty(
        "Nothing to tell",
        html! {
            p {
                "Dead letters, disabled webhooks and alerts appear here, and in Slack if you "
                (visit.link(SETTINGS, "set that up")) "."
            }
        },
    );
    let list = visit.list(&page, ["Notification", "Times", "Latest", "Actions"], row, if_none);
    Ok(visit.page(NOTIFICATIONS, "Notifications", html! {}, html! { .card { (list) } }))
}

async fn mark_read(visit: Visit, Id(id): Id<NotificationId>) -> Answer {
    visit.app.mark_read(&visit.needs(Permission::Admin)?.tenant, id).await?;
    visit.back("Marked as read.").await
}
