//! Webhooks: their list, one in detail, and the form that makes or changes one.

mod actions;
mod detail;
mod editor;
mod preview;
mod values;

use axum::routing::{get, post};
use hookloft_domain::access::Permission;
use hookloft_domain::health::Health;
use hookloft_domain::stats::Topic;
use hookloft_domain::time::Time;
use hookloft_domain::webhook::{Target, WebhookConfig};
use hookloft_service::{WebhookView, links};
use maud::{Markup, html};

use super::{WEBHOOKS, any_of, switch_warning};
use crate::fields::read;
use crate::form::{Field, Form};
use crate::ui::chart::Day;
use crate::ui::{badge, code, empty, relative};
use crate::visit::Visit;
use crate::{Answer, Routes};

pub const CREATE: &str = "/backend/webhooks/create";
const PREVIEW: &str = "/backend/webhooks/preview";

pub fn routes() -> Routes {
    Routes::new()
        .route(WEBHOOKS, get(list))
        .route(CREATE, get(editor::blank).post(editor::create))
        .route(PREVIEW, post(preview::refresh))
        .route("/backend/webhooks/{id}", get(detail::show))
        .route("/backend/webhooks/{id}/edit", get(editor::filled).post(editor::update))
        .route("/backend/webhooks/{id}/test", post(actions::test))
        .route("/backend/webhooks/{id}/rotate", post(actions::rotate))
        .route("/backend/webhooks/{id}/status", post(actions::set_status))
        .route("/backend/webhooks/{id}/delete", post(actions::delete))
}

async fn list(visit: Visit) -> Answer<Markup> {
    let (app, tenant, now) = (&visit.app, &visit.needs(Permission::View)?.tenant, visit.app.now());
    let filter = read(visit.query.picked(&["search", "status"]))?;
    let page = app.webhooks(tenant, &filter, visit.window()).await?;
    let topics: Vec<Topic> =
        page.items.iter().map(|view| Topic::Webhook(view.webhook.id)).collect();
    let mut hours = app.hours(tenant, &topics).await?.into_iter();

    let row = |WebhookView { webhook, health, .. }: &WebhookView| {
        let path = links::webhook(webhook.id);
        [
            html! {
                (visit.link(&path, &webhook.config.name)) span.detail {
                    (address(&webhook.config.target))
                }
            },
            badge(webhook.status()),
            patterns(&webhook.config, 3),
            Day::new(hours.next().unwrap_or_default(), now).sparkline(),
            last_delivery(health, now),
            html! {
                .actions {
                    @if visit.can(Permission::Test) {
                        (visit.button(&format!("{path}/test"), "Test"))
                    }
                    (actions::status_button(&visit, webhook))
                }
            },
        ]
    };
    let headings = ["Webhook", "Status", "Events", "24 hours", "Last delivery", "Actions"];
    let list = visit.list(&page, headings, row, empty("No webhooks yet", first_step(&visit)));
    let form = Form::new(visit.query.clone());
    let filters = visit.filters(html! {
        (form.input(Field::new("search", "Name or URL"), "search"))
        (form.select(Field::new("status", "Status"), any_of(&["active", "paused", "disabled"])))
    });

    let warning = switch_warning(&visit, tenant).await?;
    let any = !page.items.is_empty() || visit.query.filled().next().is_some();
    let actions = html! {
        @if any && visit.can(Permission::Manage) { (visit.link_button(CREATE, "Create a webhook")) }
    };
    Ok(visit.page(
        WEBHOOKS,
        "Webhooks",
        actions,
        html! { (warning) .card { @if any { (filters) } (list) } },
    ))
}

pub fn first_step(visit: &Visit) -> Markup {
    html! {
        p {
            "A webhook sends the events that you choose to a URL, a queue or a topic, signed, and \
             retries until they arrive."
        }
        @if visit.can(Permission::Manage) { (visit.link_button(CREATE, "Create a webhook")) }
    }
}

fn address(target: &Target) -> String {
    match target {
        Target::Http { url, .. } => url.to_string(),
        Target::Sqs { queue: arn, .. } | Target::Sns { topic: arn, .. } => arn.to_string(),
    }
}

fn patterns(config: &WebhookConfig, most: usize) -> Markup {
    html! {
        .tags {
            @for pattern in config.patterns.iter().take(most) { (code(pattern)) }
            @if config.patterns.len() > most { span.muted { "+" (config.patterns.len() - most) } }
        }
    }
}

fn last_delivery(health: &Health, now: Time) -> Markup {
    html! {
        @match (health.last_failure_at.filter(|_| health.consecutive_failures > 0), health.last_success_at) {
            (Some(at), _) => { (badge("failed")) span.detail { (relative(at, now)) } },
            (None, Some(at)) => { (badge("delivered")) span.detail { (relative(at, now)) } },
            (None, None) => span.muted { "None yet" },
        }
    }
}
