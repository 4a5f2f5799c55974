//! The delivery log, with its filters, as the pages that show one share it.

use hookloft_domain::access::{Permission, Scope};
use hookloft_domain::delivery::{DeliveryStatus, Phase};
use hookloft_domain::id::WebhookId;
use hookloft_service::{DeliveryFilter, Logged, links};
use maud::{Markup, html};

use super::{Names, any_of, replay};
use crate::Answer;
use crate::fields::{Fields, read};
use crate::form::{Field, Form};
use crate::ui::{badge, card, code, empty, or_dash, relative, text};
use crate::visit::Visit;

const FILTERS: [&str; 6] = ["webhookId", "eventType", "status", "failureReason", "since", "until"];
const STATUSES: [&str; 5] = ["pending", "held", "delivered", "failed", "resolved"];
pub const HEADINGS: [&str; 6] = ["Event", "Status", "Response", "Attempts", "Created", "Actions"];

/// The tenant's log, or one webhook's.
pub async fn show(visit: &Visit, tenant: &Scope, webhook: Option<WebhookId>) -> Answer<Markup> {
    let query = Fields::default().with_all("webhookId", webhook);
    let query = visit.query.filled().fold(query, |query, (name, value)| query.with(name, value));
    let filter: Result<DeliveryFilter, _> = read(query.picked(&FILTERS));
    let names = Names(visit.app.webhook_names(tenant).await?);
    let (form, list, replay) = match filter {
        Err(error) => (Form::refused(&query, error)?, html! {}, html! {}),
        Ok(filter) => {
            let page = visit.app.deliveries(tenant, &filter, visit.window()).await?;
            let row = |logged: &Logged| row(visit, logged, webhook.is_none().then_some(&names));
            let if_none = empty(
                "No deliveries yet",
                html! {
                    p {
                        "Each event that a webhook subscribes to appears here once it has been \
                         tried. So does each test."
                    }
                },
            );
            let replay =
                html! { @if !page.items.is_empty() { (replay_shown(visit, &query, &filter)) } };
            (Form::new(query), visit.list(&page, HEADINGS, row, if_none), replay)
        }
    };

    let filters = visit.filters(html! {
        @for name in ["tab", "failureReason"] {
            @if let Some(value) = visit.query.text(name) {
                input type="hidden" name=(name) value=(value);
            }
        }
        @if webhook.is_none() { (form.select(Field::new("webhookId", "Webhook"), names.options())) }
        (form.select(Field::new("status", "Status"), any_of(&STATUSES)))
        (form.text(Field::new("eventType", "Event type").example("order.paid")))
        (period(&form))
    });
    let cause = html! {
        @if let Some(cause) = visit.query.text("failureReason") {
            p {
                "Only those that failed with " (code(cause)) ". "
                (visit.link(&visit.here_with(&visit.query.without("failureReason").without("after")), "Show every cause"))
            }
        }
    };
    Ok(card("Deliveries", replay, html! { (filters) (cause) (list) }))
}

pub fn period(form: &Form) -> Markup {
    html! {
        (form.input(Field::new("since", "From (UTC)"), "datetime-local"))
        (form.input(Field::new("until", "To (UTC)"), "datetime-local"))
    }
}

fn replay_shown(visit: &Visit, query: &Fields, filter: &DeliveryFilter) -> Markup {
    let (mode, what) = match filter.status {
        Some(DeliveryStatus::Failed) => {
            ("failed", "Each dead letter that matches the filter is sent again.")
        }
        None if filter.failure_reason.is_none() => (
            "logged",
            "Each delivery that matches the filter is sent again, even if it was delivered.",
        ),
        _ => return html! {},
    };
    replay::button(visit, "Replay these", "log", &query.clone().with("mode", mode), what)
}

/// `names` adds which webhook it is for.
pub fn row(
    visit: &Visit,
    Logged { delivery, status }: &Logged,
    names: Option<&Names>,
) -> [Markup; 6] {
    let (path, now) = (links::delivery(delivery.id), visit.app.now());
    let response = delivery.attempts.last().and_then(|attempt| attempt.status);
    let response = html! {
        (or_dash(response.map(code).or_else(|| delivery.failure().map(code))))
        @if let (DeliveryStatus::Pending, Phase::Scheduled { at }) = (status, delivery.phase) {
            span.detail { "Next try " (relative(at, now)) }
        }
    };
    [
        html! {
            (visit.link(&path, delivery.event_type.as_str()))
            @if let Some(names) = names {
                span.detail { "to " (names.link(visit, delivery.id.webhook)) }
            }
        },
        html! { (badge(status)) @if delivery.test { " " (badge("test")) } },
        response,
        text(delivery.attempt_count()),
        relative(delivery.id.created_at, now),
        html! {
            .actions {
                @if visit.can(Permission::Manage) && matches!(status, DeliveryStatus::Failed | DeliveryStatus::Pending) {
                    (visit.button(&format!("{path}/retry"), "Retry"))
                }
            }
        },
    ]
}
