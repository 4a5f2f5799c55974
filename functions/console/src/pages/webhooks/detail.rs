//! One webhook: how it is set up, how it is doing, and its deliveries.

use hookloft_domain::access::Permission;
use hookloft_domain::id::WebhookId;
use hookloft_domain::stats::Topic;
use hookloft_domain::webhook::{DisabledReason, Webhook, WebhookStatus};
use hookloft_service::{Error, WebhookView, links};
use hookloft_web::Id;
use maud::{Markup, html};

use super::{actions, address, last_delivery, patterns, values};
use crate::Answer;
use crate::pages::{Names, WEBHOOKS, log, switch_warning};
use crate::ui::chart::{DELIVERED, Day, FAILED_ATTEMPTS};
use crate::ui::{badge, code, copyable, count, facts, millis, text, word};
use crate::visit::Visit;

pub async fn show(visit: Visit, Id(id): Id<WebhookId>) -> Answer<Markup> {
    let (app, tenant) = (&visit.app, &visit.needs(Permission::View)?.tenant);
    let view = match app.webhook(tenant, id).await {
        Err(missing @ Error::NotFound(_)) => {
            let Names(mut names) = Names(app.webhook_names(tenant).await?);
            let name = names.remove(&id).ok_or(missing)?;
            let history = log::show(&visit, tenant, Some(id)).await?;
            let content = html! {
                p.notice.warn {
                    "This webhook has been deleted. Its log stays until it expires."
                } (history)
            };
            return Ok(visit.page(WEBHOOKS, &name, html! {}, content));
        }
        other => other?,
    };
    let day = Day::new(app.hours(tenant, &[Topic::Webhook(id)]).await?.remove(0), app.now());
    let (warning, history) =
        (switch_warning(&visit, tenant).await?, log::show(&visit, tenant, Some(id)).await?);

    let buttons = html! {
        (actions::test_button(&visit, tenant, &view.webhook).await?)
        (actions::status_button(&visit, &view.webhook))
        (actions::rotate_button(&visit, &view.webhook))
        (actions::delete_button(&visit, &view.webhook))
        @if visit.can(Permission::Manage) {
            (visit.link_button(&format!("{}/edit", links::webhook(id)), "Edit"))
        }
    };
    let content = html! {
        (warning)
        @if let Some(description) = &view.webhook.config.description { p.muted { (description) } }
        @if let Some(state) = explain_state(&view.webhook) { p.notice.warn { (state) } }
        .columns {
            .card { (summary(&visit, &view)) }
            (day.chart("The last 24 hours", &[DELIVERED, FAILED_ATTEMPTS], count, None))
        }
        (history)
    };
    Ok(visit.page(WEBHOOKS, &view.webhook.config.name, buttons, content))
}

fn explain_state(webhook: &Webhook) -> Option<&'static str> {
    Some(match (webhook.status(), webhook.disabled_reason()) {
        (WebhookStatus::Active, _) => return None,
        (_, None) => "Paused. Its deliveries are held, and are sent when you resume it.",
        (_, Some(DisabledReason::Failures)) => {
            "Disabled, because too many attempts in a row failed. For 72 hours its deliveries are \
             held and one is tried now and then; a success enables it."
        }
        (_, Some(DisabledReason::Gone)) => {
            "Disabled, because its receiver answered 410 Gone. New events are not sent to it, and \
             can be replayed later."
        }
        (_, Some(DisabledReason::Manual)) => {
            "Disabled. New events are not sent to it, and can be replayed later."
        }
    })
}

fn summary(
    visit: &Visit,
    WebhookView { webhook, credentials, health, public_key }: &WebhookView,
) -> Markup {
    let config = &webhook.config;
    let method = config
        .target
        .http()
        .map_or_else(|| word(config.target.strategy()), |(_, method)| word(method));
    let signing = match public_key {
        Some(key) => ("Public key", copyable(key)),
        None => ("Signing secret", code(credentials.masked_secret())),
    };
    let retries = match &config.retry.schedule[..] {
        [] => "None".into(),
        waits => format!("After {}", values::schedule(waits)),
    };
    let always = [
        ("Status", badge(webhook.status())),
        ("Sends to", html! { (method) " " (code(address(&config.target))) }),
        ("Events", patterns(config, usize::MAX)),
        signing,
        ("Last delivery", html! { .actions { (last_delivery(health, visit.app.now())) } }),
        ("Retries", text(retries)),
        ("Timeout", text(millis(config.timeout_ms.into()))),
        ("ID", copyable(webhook.id)),
    ];
    let headers = Some(&credentials.headers).filter(|headers| !headers.is_empty());
    let if_set = [
        config.rate_limit.map(|limit| ("Rate limit", text(format_args!("{limit} a minute")))),
        headers.map(|headers| {
            ("Headers", html! { .tags { @for name in headers.keys() { (code(name)) } } })
        }),
        config.filter.as_ref().map(|filter| ("Filter", code(filter))),
        config.transform.as_ref().map(|_| ("Body", text("Written by a template"))),
    ];
    facts(always.into_iter().chain(if_set.into_iter().flatten()))
}
