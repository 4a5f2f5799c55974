//! One delivery: its payload, each attempt with its response, and what happens next.

use axum::routing::{get, post};
use hookloft_domain::access::Permission;
use hookloft_domain::attempt::Attempt;
use hookloft_domain::delivery::{Delivery, DeliveryStatus, Phase};
use hookloft_domain::id::DeliveryId;
use hookloft_domain::time::Time;
use hookloft_domain::webhook::Target;
use hookloft_service::{DeliveryDetail, Error, Logged, links};
use hookloft_web::Id;
use maud::{Markup, html};

use super::{LOGS, Names, download};
use crate::ui::{
    SHOWN_BYTES, badge, block, card, code, copyable, facts, json, millis, moment, word,
};
use crate::visit::Visit;
use crate::{Answer, Routes};

pub fn routes() -> Routes {
    Routes::new()
        .route("/backend/deliveries/{id}", get(show))
        .route("/backend/deliveries/{id}/payload", get(payload))
        .route("/backend/deliveries/{id}/retry", post(retry))
        .route("/backend/deliveries/{id}/resolve", post(resolve))
}

async fn show(visit: Visit, Id(id): Id<DeliveryId>) -> Answer<Markup> {
    let (app, tenant, now) = (&visit.app, &visit.needs(Permission::View)?.tenant, visit.app.now());
    let DeliveryDetail { logged: Logged { delivery, status }, body } =
        app.delivery(tenant, id).await?;
    let names = Names(app.webhook_names(tenant).await?);
    let target = match app.webhook(tenant, id.webhook).await {
        Err(Error::NotFound(_)) => None,
        other => Some(other?.webhook.config.target),
    };

    let path = links::delivery(id);
    let actions = html! {
        @if visit.can(Permission::Manage) {
            @if delivery.is_dead_letter() { (visit.button(&format!("{path}/resolve"), "Dismiss")) }
            @if body.is_some() && target.is_some() {
                (visit.button(&format!("{path}/retry"), "Retry now"))
            }
        }
    };
    let summary = facts([
        (
            "Status",
            html! {
                (badge(status)) @if delivery.test { " " (badge("test")) } " "
                (outlook(&delivery, status, now))
            },
        ),
        ("Webhook", names.link(&visit, id.webhook)),
        ("Event", visit.link(&links::event(id.event), code(id.event))),
        ("Created", moment(id.created_at, now)),
        ("ID", copyable(id)),
    ]);
    let content = html! {
        // A flash means that an attempt may be on its way.
        #delivery.stack data-live[delivery.is_waiting() || visit.flash.is_some()] {
            @if let Some(message) = delivery.error_message() { p.notice.bad { (message) } }
            .card { (summary) }
            (card("Attempts", html! {}, html! {
                @for attempt in delivery.attempts.iter().rev() { (attempt_entry(attempt, now)) }
                @if delivery.attempts.is_empty() { p.muted { "Nothing has been sent." } }
            }))
        }
        @if let Some(body) = &body {
            (card("Payload", visit.link(&format!("{path}/payload"), "Download"), html! {
                (json(body))
                @if let Some(command) = target.as_ref().and_then(|target| curl(target, id, body)) {
                    details {
                        summary { "As a curl command" }
                        .stack {
                            (block(&command))
                            p.muted {
                                "It holds no secrets. " code { "hookloft sign" }
                                " makes the signature's headers."
                            }
                        }
                    }
                }
            }))
        } @else {
            (card("Payload", html! {}, html! { p.muted { "It has been erased, or has expired." } }))
        }
    };
    Ok(visit.page(LOGS, &format!("Delivery of {}", delivery.event_type), actions, content))
}

/// What happens next.
fn outlook(delivery: &Delivery, status: DeliveryStatus, now: Time) -> Markup {
    html! {
        @match (status, delivery.phase) {
            (DeliveryStatus::Pending, Phase::Scheduled { at }) => {
                "The next attempt is at " (moment(at, now))
            },
            (DeliveryStatus::Pending, _) => "It waits for its turn.",
            (DeliveryStatus::Held, _) => "It is sent once its webhook is active and switched on.",
            (DeliveryStatus::Failed,
                _) if !delivery.test => "A dead letter: it is not tried again unless you ask.",
            _ => "",
        }
    }
}

fn attempt_entry(attempt: &Attempt, now: Time) -> Markup {
    html! {
        .entry.stack {
            .actions {
                strong { "Attempt " (attempt.number) }
                (badge(if attempt.failure.is_some() { "failed" } else { "delivered" }))
                @if let Some(status) = attempt.status { (code(format_args!("HTTP {status}"))) }
                span.muted { (word(attempt.trigger)) ", " (millis(attempt.duration_ms.into())) }
                span { (moment(attempt.at, now)) }
            }
            @if let Some(message) = attempt.error_message() { p { (message) } }
            @if !attempt.response.is_empty() { (block(&attempt.response)) }
        }
    }
}

fn curl(target: &Target, id: DeliveryId, body: &str) -> Option<String> {
    let (url, method) = target.http()?;
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let data = match body.len() {
        ..=SHOWN_BYTES => format!("--data-raw {}", quoted(body)),
        _ => "--data-binary @payload.json".into(),
    };
    let lines = [
        format!("curl --globoff -X {} {}", word(method), quoted(url.as_str())),
        "-H 'content-type: application/json'".into(),
        format!("-H 'webhook-id: {}'", id.event),
        data,
    ];
    Some(lines.join(" \\\n  "))
}

async fn payload(visit: Visit, Id(id): Id<DeliveryId>) -> Answer {
    download(visit.app.delivery(&visit.needs(Permission::View)?.tenant, id).await?.body)
}

async fn retry(visit: Visit, Id(id): Id<DeliveryId>) -> Answer {
    visit.app.retry(&visit.needs(Permission::Manage)?, id).await?;
    visit.then(&links::delivery(id), "One more attempt is on its way.").await
}

async fn resolve(visit: Visit, Id(id): Id<DeliveryId>) -> Answer {
    visit.app.resolve(&visit.needs(Permission::Manage)?, id).await?;
    visit.back("The dead letter is dismissed.").await
}
