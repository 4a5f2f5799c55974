//! What only the operator sees: every tenant's health, and the installation's settings.

use axum::routing::{get, post};
use hookloft_domain::access::TenantId;
use hookloft_domain::input::ensure;
use hookloft_service::{TenantHealth, Window, links};
use hookloft_web::Id;
use maud::{Markup, html};
use serde_json::json;

use super::settings::slack_field;
use super::{TENANTS, replay};
use crate::fields::{Fields, read};
use crate::form::{Field, Form};
use crate::ui::{badge, count, count_up_to, empty, text};
use crate::visit::Visit;
use crate::{Answer, Routes};

const INSTALLATION: &str = "/backend/installation";
const TABS: [(&str, &str); 2] = [("Tenants", TENANTS), ("Installation", INSTALLATION)];
/// Each takes a score of queries.
const TENANTS_SHOWN: usize = 15;

pub fn routes() -> Routes {
    Routes::new()
        .route(TENANTS, get(list))
        .route("/backend/tenants/{id}/erase", post(erase))
        .route(INSTALLATION, get(async |visit| installation(&visit, None).await).post(save))
}

async fn list(visit: Visit) -> Answer<Markup> {
    let window = Window { limit: TENANTS_SHOWN, ..visit.window() };
    let page = visit.app.tenants(&visit.needs_operator()?.caller, window).await?;
    let row = |tenant: &TenantHealth| {
        let id = tenant.id.to_string();
        [
            html! {
                a href=(visit.rooted(&links::in_tenant(links::OVERVIEW, &tenant.id))) { (id) }
                @if !tenant.enabled { " " (badge("off")) }
            },
            html! {
                (tenant.webhooks) @if tenant.disabled_webhooks > 0 {
                    span.detail { (tenant.disabled_webhooks) " disabled" }
                }
            },
            text(tenant.sources),
            text(count(tenant.delivered)),
            text(count_up_to(tenant.dead_letter_depth, 1000)),
            html! {
                .actions {
                    (visit.ask(&format!("{TENANTS}/{id}/erase"), "Erase", &id, html! {
                        p { "Its webhooks, sources, keys, events and logs are deleted for good." }
                        label.field {
                            span {
                                "Type " strong { (id) } " to go on"
                            } input name="confirmation" required autocomplete="off";
                        }
                    }))
                }
            },
        ]
    };
    let if_none = empty(
        "No tenants yet",
        html! {
            p {
                "A tenant exists once it is named. Type a name at the top of the page, and create \
                 a webhook there."
            }
        },
    );
    let list = visit.list(
        &page,
        ["Tenant", "Webhooks", "Sources", "Delivered in 24 h", "Dead letters", "Actions"],
        row,
        if_none,
    );
    Ok(visit.page(
        TENANTS,
        "Tenants",
        html! {},
        html! { (visit.tabs(&TABS, TENANTS)) .card { (list) } },
    ))
}

async fn erase(visit: Visit, Id(id): Id<TenantId>) -> Answer {
    let operator = visit.needs_operator()?;
    ensure(
        visit.form.get("confirmation") == id.to_string(),
        "confirmation",
        "must be the tenant's ID",
    )?;
    let job = visit.app.erase_tenant(&operator, id).await?;
    visit.then(&replay::job_page(job.id), "The tenant is being erased.").await
}

async fn installation(visit: &Visit, refused: Option<Form>) -> Answer {
    let settings = visit.app.installation(&visit.needs_operator()?.caller).await?;
    let form = refused.unwrap_or_else(|| {
        Form::new(
            Fields::default()
                .with_flag("enabled", settings.enabled)
                .with_flag("requireTenant", settings.require_tenant)
                .with_all("slackWebhookUrl", settings.slack_webhook_url)
                .with("portalOrigins", settings.portal_origins.join("\n")),
        )
    });
    let fields = visit.post(
        INSTALLATION,
        html! {
            (form.summary())
            (form.checkbox(Field::new("enabled", "Send and receive")
                .hint("Off, every tenant's deliveries are held.")))
            (form.checkbox(Field::new("requireTenant", "Require a tenant")
                .hint("Refuses what names none, in place of using `default`.")))
            (slack_field(&form, "Every tenant's alerts are posted here."))
            (form.area(Field::new("portalOrigins", "Sites that may embed a portal")
                .example("https://app.example.com").hint("One on each line."), 3))
            .actions { button.primary { "Save" } }
        },
    );
    let content = html! { (visit.tabs(&TABS, INSTALLATION)) .card.narrow { (fields) } };
    Ok(form.answer(visit.page(TENANTS, "Tenants", html! {}, content)))
}

async fn save(visit: Visit) -> Answer {
    let (operator, form) = (visit.needs_operator()?, &visit.form);
    let request = json!({
        "enabled": form.has("enabled"),
        "requireTenant": form.has("requireTenant"),
        "slackWebhookUrl": form.text("slackWebhookUrl"),
        "portalOrigins": form.words("portalOrigins").collect::<Vec<_>>(),
    });
    match async { visit.app.update_installation(&operator, read(request)?).await }.await {
        Ok(_) => visit.then(INSTALLATION, "The settings are saved.").await,
        Err(error) => installation(&visit, Some(Form::refused(form, error)?)).await,
    }
}
