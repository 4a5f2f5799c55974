//! The tenant's switch, its settings, and its log across all webhooks.

use axum::response::IntoResponse;
use axum::routing::{get, post};
use hookloft_domain::access::Permission;
use hookloft_service::{SettingsView, links};
use maud::{Markup, html};
use serde_json::json;

use super::webhooks::CREATE;
use super::{LOGS, SETTINGS, SOURCES, WEBHOOKS, log, switch_warning};
use crate::fields::{Fields, read};
use crate::form::{Field, Form};
use crate::ui::{badge, card, copyable};
use crate::visit::Visit;
use crate::{Answer, Routes};

const SWITCH: &str = "/backend/integrations/webhook_custom/switch";

pub fn routes() -> Routes {
    Routes::new().route(SETTINGS, get(show).post(save)).route(SWITCH, post(switch))
}

async fn show(visit: Visit) -> Answer {
    if visit.query.get("tab") != "logs" {
        return settings_tab(&visit, None).await;
    }
    let tenant = &visit.needs(Permission::View)?.tenant;
    let (settings, log) =
        (visit.app.settings(tenant).await?, log::show(&visit, tenant, None).await?);
    let warning = switch_warning(&visit, tenant).await?;
    Ok(frame(&visit, LOGS, &settings, html! { (warning) (log) }).into_response())
}

fn frame(visit: &Visit, tab: &str, settings: &SettingsView, content: Markup) -> Markup {
    if !visit.can(Permission::Admin) {
        return visit.page(tab, "Delivery log", html! {}, content);
    }
    let switch = html! {
        "State" (badge(if settings.enabled { "on" } else { "off" }))
        @if settings.enabled {
            (visit.ask(SWITCH, "Switch off", "", html! {
                p {
                    "Events are still accepted, and their deliveries are held until you switch on \
                     again. Providers get 503."
                }
            }))
        } @else {
            (visit.post(SWITCH, html! { button.primary name="enabled" value="on" { "Switch on" } }))
        }
    };
    visit.page(
        tab,
        "Custom webhooks",
        switch,
        html! {
            (visit.tabs(&[("Settings", SETTINGS), ("Logs", LOGS)], tab))
            (content)
        },
    )
}

async fn settings_tab(visit: &Visit, refused: Option<Form>) -> Answer {
    let tenant = &visit.needs(Permission::Admin)?.tenant;
    let settings = visit.app.settings(tenant).await?;
    let form = refused.unwrap_or_else(|| {
        Form::new(
            Fields::default()
                .with_flag("notifyOnFailure", settings.notify_on_failure)
                .with_all("slackWebhookUrl", settings.slack_webhook_url)
                .with("alerts.p99LatencyMs", settings.alerts.p99_latency_ms)
                .with("alerts.deadLetterDepth", settings.alerts.dead_letter_depth)
                .with("alerts.replaySuccessRate", settings.alerts.replay_success_rate),
        )
    });
    let fields = visit.post(
        SETTINGS,
        html! {
            (form.summary())
            (form.checkbox(Field::new("notifyOnFailure", "Notify admins on failed delivery")
                .hint("Dead letters make a notification, grouped by the hour.")))
            (slack_field(&form, "Notifications and alerts are posted here."))
            .row {
                (form.text(Field::new("alerts.p99LatencyMs", "Inbound p99 above, in ms")))
                (form.text(Field::new("alerts.deadLetterDepth", "Dead letters above")))
                (form.text(Field::new("alerts.replaySuccessRate", "Replay success below")
                    .hint("From 0 to 1.")))
            }
            .actions { button.primary { "Save" } }
        },
    );
    let create = html! {
        @if visit.can(Permission::Manage) { (visit.link_button(CREATE, "Create a webhook")) }
    };
    let content = html! {
        (switch_warning(visit, tenant).await?)
        .narrow.stack {
            (card("Quick links", create, html! {
                .actions {
                    @for (name, path) in [("Webhooks", WEBHOOKS), ("Dead letters", links::DEAD_LETTERS), ("Sources", SOURCES)] {
                        a.button href=(visit.href(path)) { (name) }
                    }
                }
            }))
            (card("Notifications and alerts", html! {}, fields))
            (card("Queues and topics", html! {}, html! {
                p {
                    "This tenant's IAM roles must require the external ID "
                    (copyable(&settings.external_id))
                }
            }))
        }
    };
    Ok(form.answer(frame(visit, SETTINGS, &settings, content)))
}

pub fn slack_field(form: &Form, hint: &str) -> Markup {
    form.text(
        Field::new("slackWebhookUrl", "Slack webhook URL")
            .example("https://hooks.slack.com/services/…")
            .hint(hint),
    )
}

async fn save(visit: Visit) -> Answer {
    let (actor, form) = (visit.needs(Permission::Admin)?, &visit.form);
    let request = json!({
        "notifyOnFailure": form.has("notifyOnFailure"),
        "slackWebhookUrl": form.text("slackWebhookUrl"),
        "alerts": {
            "p99LatencyMs": form.number("alerts.p99LatencyMs"),
            "deadLetterDepth": form.number("alerts.deadLetterDepth"),
            "replaySuccessRate": form.number("alerts.replaySuccessRate"),
        },
    });
    match async { visit.app.update_settings(&actor, read(request)?).await }.await {
        Ok(_) => visit.then(SETTINGS, "The settings are saved.").await,
        Err(error) => settings_tab(&visit, Some(Form::refused(form, error)?)).await,
    }
}

async fn switch(visit: Visit) -> Answer {
    let enabled = visit.form.has("enabled");
    visit
        .app
        .update_settings(&visit.needs(Permission::Admin)?, read(json!({ "enabled": enabled }))?)
        .await?;
    visit
        .back(if enabled { "Switched on. What was held is being sent." } else { "Switched off." })
        .await
}
