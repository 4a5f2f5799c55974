//! Events, and where each was routed.

use axum::routing::{get, post};
use hookloft_domain::access::Permission;
use hookloft_domain::event::EventHead;
use hookloft_domain::id::EventId;
use hookloft_service::{DeliveryFilter, EventDetail, Window, links};
use hookloft_web::Id;
use maud::{Markup, html};

use super::{EVENTS, Names, download, log};
use crate::fields::read;
use crate::form::{Field, Form};
use crate::ui::{
    block, card, code, copyable, count, empty, facts, json, moment, relative, table, text,
};
use crate::visit::Visit;
use crate::{Answer, Routes};

const DELIVERIES_SHOWN: usize = 100;

pub fn routes() -> Routes {
    Routes::new()
        .route(EVENTS, get(list))
        .route("/backend/events/{id}", get(show))
        .route("/backend/events/{id}/payload", get(payload))
        .route("/backend/events/{id}/erase", post(erase))
}

async fn list(visit: Visit) -> Answer<Markup> {
    let tenant = &visit.needs(Permission::View)?.tenant;
    let (form, list) = match read(visit.query.picked(&["eventType", "since", "until"])) {
        Err(error) => (Form::refused(&visit.query, error)?, html! {}),
        Ok(DeliveryFilter { event_type, since, until, .. }) => {
            let page = visit
                .app
                .events(tenant, event_type, Window { since, until, ..visit.window() })
                .await?;
            let row = |event: &EventHead| {
                [
                    visit.link(&links::event(event.id), event.event_type.as_str()),
                    code(event.id),
                    text(format_args!("{} B", count(event.size as u64))),
                    relative(event.created_at, visit.app.now()),
                ]
            };
            let list = visit.list(
                &page,
                ["Type", "ID", "Size", "Accepted"],
                row,
                empty("No events yet", first_step(&visit)),
            );
            (Form::new(visit.query.clone()), list)
        }
    };
    let filters = visit.filters(html! {
        (form.text(Field::new("eventType", "Type").example("order.paid")))
        (log::period(&form))
    });
    Ok(visit.page(EVENTS, "Events", html! {}, html! { .card { (filters) (list) } }))
}

fn first_step(visit: &Visit) -> Markup {
    let (url, tenant) = (&visit.app.config().public_url, visit.tenant());
    html! {
        @if visit.can(Permission::Publish) {
            p { "Publish one from your application, or from a terminal." }
            (block(&[
                &format!("curl {url}/api/events"),
                r#"-H "authorization: Bearer $HOOKLOFT_API_KEY""#,
                &format!("-H 'hookloft-tenant: {tenant}'"),
                r#"-d '{"type": "order.paid", "data": {"total": 42}}'"#,
            ].join(" \\\n  ")))
        } @else {
            p { "They appear here as they happen." }
        }
    }
}

async fn show(visit: Visit, Id(id): Id<EventId>) -> Answer<Markup> {
    let (tenant, now) = (&visit.needs(Permission::View)?.tenant, visit.app.now());
    let EventDetail { head, content, mut deliveries, filtered_out } =
        visit.app.event(tenant, id).await?;
    let names = Names(visit.app.webhook_names(tenant).await?);
    deliveries.sort_by_key(|logged| logged.delivery.failure().is_none());

    let path = links::event(id);
    let source = head
        .arrival
        .as_ref()
        .map(|it| ("Source", visit.link(&links::source(it.source), code(it.source))));
    let summary = [
        ("ID", copyable(id)),
        ("Happened", moment(head.timestamp, now)),
        ("Accepted", moment(head.created_at, now)),
    ];
    let rows = deliveries
        .iter()
        .take(DELIVERIES_SHOWN)
        .map(|logged| log::row(&visit, logged, Some(&names)));
    let page = html! {
        .card { (facts(summary.into_iter().chain(source))) }
        (card("Deliveries", html! {}, html! {
            @if deliveries.is_empty() {
                p.muted {
                    "None. Either no active webhook wanted it, or its first attempt has not ended."
                }
            } @else {
                (table(log::HEADINGS, rows))
            }
            @if deliveries.len() > DELIVERIES_SHOWN {
                p.muted { "And " (deliveries.len() - DELIVERIES_SHOWN) " more." }
            }
            @if !filtered_out.is_empty() {
                p.actions {
                    "Left out by the filter of" @for id in filtered_out { (names.link(&visit, id)) }
                }
            }
        }))
        @match &content {
            Some(content) => (card("Data", visit.link(&format!("{path}/payload"), "Download"),
                json(content.data()))),
            None => (card("Data", html! {}, html! { p.muted { "It has been erased." } })),
        }
    };
    let actions = html! {
        @if visit.can(Permission::Admin) && content.is_some() {
            (visit.ask(&format!("{path}/erase"), "Erase", "", html! {
                p {
                    "Its data and the responses to it are deleted for good. What has not been \
                     sent never will be."
                }
            }))
        }
    };
    Ok(visit.page(EVENTS, head.event_type.as_str(), actions, page))
}

async fn payload(visit: Visit, Id(id): Id<EventId>) -> Answer {
    let event = visit.app.event(&visit.needs(Permission::View)?.tenant, id).await?;
    download(event.content.map(|content| content.data().to_owned()))
}

async fn erase(visit: Visit, Id(id): Id<EventId>) -> Answer {
    visit.app.erase_event(&visit.needs(Permission::Admin)?, id).await?;
    visit.back("The event is erased.").await
}
