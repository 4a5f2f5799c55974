//! What became of each thing that a provider sent.

use hookloft_domain::access::{Permission, Scope};
use hookloft_domain::id::SourceId;
use hookloft_domain::receipt::Receipt;
use hookloft_service::{ReceiptFilter, links};
use maud::{Markup, html};

use super::{RECEIPTS, SOURCES, any_of, log};
use crate::Answer;
use crate::fields::read;
use crate::form::{Field, Form};
use crate::ui::{badge, empty, millis, or_dash, relative, sentence, text};
use crate::visit::Visit;

const STATUSES: [&str; 6] = ["queued", "processing", "completed", "failed", "unrouted", "rejected"];

pub async fn show(visit: Visit) -> Answer<Markup> {
    let list = list(&visit, &visit.needs(Permission::View)?.tenant, None).await?;
    Ok(visit.page(RECEIPTS, "Receipts", html! {}, html! { .card { (list) } }))
}

/// The tenant's receipts, or one source's.
pub async fn list(visit: &Visit, tenant: &Scope, source: Option<SourceId>) -> Answer<Markup> {
    let row = |receipt: &Receipt| {
        [
            html! {
                @match (receipt.event_id, &receipt.event_type) {
                    (Some(id), Some(event_type)) => (visit.link(&links::event(id),
                        event_type.as_str())),
                    _ => (visit.link(&links::source(receipt.source_id), "A refused request")),
                }
                @if let Some(reason) = &receipt.reason { span.detail { (sentence(reason)) } }
            },
            badge(receipt.status),
            text(millis(receipt.response_ms.into())),
            or_dash(receipt.processing_ms.map(millis).map(text)),
            relative(receipt.received_at, visit.app.now()),
        ]
    };
    let if_none = empty(
        "Nothing has arrived yet",
        html! {
            p {
                "Each request that a provider sends to a source's URL appears here, with what \
                 became of it."
            }
            @if source.is_none() && visit.can(Permission::Admin) {
                (visit.link_button(SOURCES, "See the sources"))
            }
        },
    );
    let (form, list) =
        match read::<ReceiptFilter>(visit.query.picked(&["status", "since", "until"])) {
            Err(error) => (Form::refused(&visit.query, error)?, html! {}),
            Ok(filter) => {
                let page = visit
                    .app
                    .receipts(
                        tenant,
                        &ReceiptFilter { source_id: source, ..filter },
                        visit.window(),
                    )
                    .await?;
                let headings = ["Event", "Status", "Answered in", "Processed in", "Received"];
                (Form::new(visit.query.clone()), visit.list(&page, headings, row, if_none))
            }
        };
    let filters = html! {
        (form.select(Field::new("status", "Status"), any_of(&STATUSES))) (log::period(&form))
    };
    Ok(html! { (visit.filters(filters)) (list) })
}
