//! The audit log.

use hookloft_domain::access::Permission;
use hookloft_domain::audit::AuditEntry;
use maud::{Markup, html};

use super::AUDIT;
use super::search::page_of;
use crate::Answer;
use crate::ui::{code, empty, relative, text};
use crate::visit::Visit;

pub async fn show(visit: Visit) -> Answer<Markup> {
    let page = visit.app.audit_log(&visit.needs(Permission::Admin)?.tenant, visit.window()).await?;
    let row = |entry: &AuditEntry| {
        [
            html! {
                strong { (entry.action) } @if !entry.fields.is_empty() {
                    span.detail { (entry.fields.join(", ")) }
                }
            },
            page_of(&entry.subject).map_or_else(
                || code(&entry.subject),
                |path| visit.link(&path, code(&entry.subject)),
            ),
            entry.key.map_or_else(|| text("The installation's key"), code),
            relative(entry.at, visit.app.now()),
        ]
    };
    let if_none = empty(
        "Nothing has been changed yet",
        html! { p { "Each change is kept here for a year, with the key that made it." } },
    );
    let list = visit.list(&page, ["Change", "To", "By", "When"], row, if_none);
    Ok(visit.page(AUDIT, "Audit log", html! {}, html! { .card { (list) } }))
}
