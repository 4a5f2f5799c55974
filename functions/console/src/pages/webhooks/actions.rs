//! What can be done to a webhook in a click: each button, and then what it does.

use hookloft_domain::access::{Permission, Scope};
use hookloft_domain::id::WebhookId;
use hookloft_domain::webhook::{SignatureScheme, Webhook, WebhookStatus};
use hookloft_service::links;
use hookloft_web::Id;
use maud::{Markup, html};
use serde_json::json;

use super::{editor, preview, values};
use crate::Answer;
use crate::fields::{Fields, read};
use crate::form::Form;
use crate::pages::WEBHOOKS;
use crate::ui::word;
use crate::visit::Visit;

fn path(webhook: &Webhook, action: &str) -> String {
    format!("{}/{action}", links::webhook(webhook.id))
}

pub async fn test_button(visit: &Visit, tenant: &Scope, webhook: &Webhook) -> Answer<Markup> {
    if !visit.can(Permission::Test) {
        return Ok(html! {});
    }
    let catalog = editor::catalog(visit, tenant).await?;
    let wanted = preview::likely_type(&catalog, webhook);
    let form = Form::new(Fields::default().with_all("type", wanted));
    Ok(visit.ask(
        &path(webhook, "test"),
        "Send a test",
        "",
        preview::sample_fields(&form, &catalog),
    ))
}

pub async fn test(visit: Visit, Id(id): Id<WebhookId>) -> Answer {
    let tenant = &visit.needs(Permission::Test)?.tenant;
    let sent = visit.app.test_webhook(tenant, id, read(values::sample(&visit.form)?)?).await?;
    visit
        .then(
            &links::delivery(sent.logged.delivery.id),
            "The test has run. It does not count against the webhook.",
        )
        .await
}

pub fn status_button(visit: &Visit, webhook: &Webhook) -> Markup {
    let (label, status) = match webhook.status() {
        WebhookStatus::Active => ("Pause", "paused"),
        WebhookStatus::Paused => ("Resume", "active"),
        WebhookStatus::Disabled => ("Enable", "active"),
    };
    html! {
        @if visit.can(Permission::Manage) {
            (visit.post(&path(webhook, "status"), html! {
                button name="status" value=(status) { (label) }
            }))
        }
    }
}

pub async fn set_status(visit: Visit, Id(id): Id<WebhookId>) -> Answer {
    let (actor, patch) = (visit.needs(Permission::Manage)?, read(visit.form.picked(&["status"]))?);
    let webhook = visit.app.update_webhook(&actor, id, patch).await?.webhook;
    visit.back(format!("{} is {}.", webhook.config.name, word(webhook.status()))).await
}

pub fn rotate_button(visit: &Visit, webhook: &Webhook) -> Markup {
    html! {
        @if visit.can(Permission::Secrets) && webhook.config.scheme == SignatureScheme::V1 {
            (visit.ask(&path(webhook, "rotate"), "Rotate the secret", "", html! {
                p {
                    "Requests are signed with both secrets until the old one ends, so the \
                     receiver can change over when it likes."
                }
                (crate::pages::overlap_field())
            }))
        }
    }
}

pub async fn rotate(visit: Visit, Id(id): Id<WebhookId>) -> Answer {
    let overlap = read(json!({ "overlapSeconds": visit.form.number("overlapSeconds") }))?;
    let rotation = visit.app.rotate_secret(&visit.needs(Permission::Secrets)?, id, overlap).await?;
    visit
        .reveal(&links::webhook(id), "This is the new signing secret.", Some(rotation.secret))
        .await
}

pub fn delete_button(visit: &Visit, webhook: &Webhook) -> Markup {
    html! {
        @if visit.can(Permission::Manage) {
            (visit.ask(&path(webhook, "delete"), "Delete", "", html! {
                p {
                    "Nothing more is sent to " strong { (webhook.config.name) }
                    ", not even what is waiting. Its log stays."
                }
            }))
        }
    }
}

pub async fn delete(visit: Visit, Id(id): Id<WebhookId>) -> Answer {
    visit.app.delete_webhook(&visit.needs(Permission::Manage)?, id).await?;
    visit.then(WEBHOOKS, "The webhook is deleted.").await
}
