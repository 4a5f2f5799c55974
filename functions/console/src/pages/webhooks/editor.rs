//! The form that makes a webhook, or changes one.

use hookloft_domain::access::{Actor, Permission, Scope};
use hookloft_domain::catalog::DeclaredType;
use hookloft_domain::id::WebhookId;
use hookloft_domain::input::ensure;
use hookloft_service::{Window, links};
use hookloft_web::Id;
use maud::{Markup, html};

use super::{CREATE, preview, values};
use crate::Answer;
use crate::fields::read;
use crate::form::{Field, Form};
use crate::pages::WEBHOOKS;
use crate::ui::{card, copyable};
use crate::visit::Visit;

/// Types past these can still be typed as patterns.
const TYPES_OFFERED: usize = 1000;

pub async fn catalog(visit: &Visit, tenant: &Scope) -> Answer<Vec<DeclaredType>> {
    Ok(visit.app.event_types(tenant, Window::oldest(TYPES_OFFERED)).await?.items)
}

/// The form shows the catalog, and leads to the webhook's page.
fn editor(visit: &Visit) -> Answer<Actor> {
    visit.needs(Permission::View).and(visit.needs(Permission::Manage))
}

pub async fn blank(visit: Visit) -> Answer {
    page(&visit, &editor(&visit)?.tenant, None, Form::new(values::defaults())).await
}

pub async fn create(visit: Visit) -> Answer {
    let actor = editor(&visit)?;
    let created = async {
        visit.app.create_webhook(&actor, read(values::request(&visit.form, None)?)?, None).await
    };
    match created.await {
        Ok((view, _)) => {
            let secret = view.public_key.is_none().then_some(view.credentials.secret);
            let caveat = preview::caveat(&visit, &actor.tenant).await;
            let more = if secret.is_some() { " This is its signing secret." } else { "" };
            let message = format!("The webhook is created.{caveat}{more}");
            visit.reveal(&links::webhook(view.webhook.id), message, secret).await
        }
        Err(error) => page(&visit, &actor.tenant, None, Form::refused(&visit.form, error)?).await,
    }
}

pub async fn filled(visit: Visit, Id(id): Id<WebhookId>) -> Answer {
    let tenant = &editor(&visit)?.tenant;
    let view = visit.app.webhook(tenant, id).await?;
    let catalog = catalog(&visit, tenant).await?;
    let fields = values::of(&view, &catalog)
        .with("version", values::version(&view))
        .with_all("type", preview::likely_type(&catalog, &view.webhook));
    page(&visit, tenant, Some(id), Form::new(fields)).await
}

pub async fn update(visit: Visit, Id(id): Id<WebhookId>) -> Answer {
    let actor = editor(&visit)?;
    let updated = async {
        let old = visit.app.webhook(&actor.tenant, id).await?;
        // The form sends every field, so it would undo what it has not seen.
        let current = visit.form.get("version") == values::version(&old);
        ensure(current, "webhook", "has changed since this form was opened; open it again")?;
        visit.app.update_webhook(&actor, id, read(values::request(&visit.form, Some(&old))?)?).await
    };
    match updated.await {
        Ok(_) => {
            let caveat = preview::caveat(&visit, &actor.tenant).await;
            visit.then(&links::webhook(id), format!("The webhook is saved.{caveat}")).await
        }
        Err(error) => {
            page(&visit, &actor.tenant, Some(id), Form::refused(&visit.form, error)?).await
        }
    }
}

async fn page(visit: &Visit, tenant: &Scope, id: Option<WebhookId>, form: Form) -> Answer {
    let (form, catalog) = (&form, catalog(visit, tenant).await?);
    let (title, action, save, cancel) = match id.map(links::webhook) {
        None => ("Create a webhook", CREATE.into(), "Create", WEBHOOKS.into()),
        Some(path) => ("Edit the webhook", format!("{path}/edit"), "Save", path),
    };
    let external_id = visit.app.settings(tenant).await?.external_id;
    let preview = preview::show(visit, tenant, &form.fields).await?;
    let fields = visit.post(
        &action,
        html! {
            (form.summary())
            input type="hidden" name="version" value=(form.fields.get("version"));
            (card("Destination", html! {}, destination(form, &external_id)))
            (card("Events", html! {}, events(form, &catalog)))
            (card("Retries and limits", html! {}, limits(form)))
            .card data-when="deliveryStrategy=http" {
                h2 { "Authentication and headers" } (credentials(form))
            }
            (card("Filter and body", html! {}, html! {
                .row { (preview::sample_fields(form, &catalog)) }
                (shaping(visit, form))
                (preview)
            }))
            (card("Signing", html! {}, signing(visit, form)))
            .actions.pinned { button.primary { (save) } (visit.link(&cancel, "Cancel")) }
        },
    );
    Ok(form.answer(visit.page(WEBHOOKS, title, html! {}, html! { .narrow { (fields) } })))
}

fn destination(form: &Form, external_id: &str) -> Markup {
    let strategies = [("http", "A URL"), ("sqs", "An SQS queue"), ("sns", "An SNS topic")];
    html! {
        .row {
            (form.text(Field::new("name", "Name").required()))
            (form.select(Field::new("deliveryStrategy", "Send to"), strategies))
        }
        .stack data-when="deliveryStrategy=http" {
            (form.text(Field::new("url", "URL").example("https://example.com/webhooks")))
            .row {
                (form.select(Field::new("httpMethod", "Method"),
                    ["POST", "PUT", "PATCH"].map(|it| (it, it))))
                (form.checkbox(Field::new("allowInsecure", "Allow http://")
                    .hint("Anyone on the way can read it.")))
            }
        }
        div data-when="deliveryStrategy=sqs" {
            (form.text(Field::new("strategyConfig.queueArn", "Queue ARN")
                .example("arn:aws:sqs:us-east-1:123456789012:orders")))
        }
        div data-when="deliveryStrategy=sns" {
            (form.text(Field::new("strategyConfig.topicArn", "Topic ARN")
                .example("arn:aws:sns:us-east-1:123456789012:orders")))
        }
        .stack data-when="deliveryStrategy=sqs sns" {
            (form.text(Field::new("strategyConfig.roleArn", "Role ARN")
                .example("arn:aws:iam::123456789012:role/webhooks")))
            p { "The role must require the external ID " (copyable(external_id)) }
        }
        (form.area(Field::new("description", "Description"), 1))
    }
}

fn events(form: &Form, catalog: &[DeclaredType]) -> Markup {
    let choices = catalog
        .iter()
        .map(|it| (it.event_type.to_string(), it.description.as_deref().unwrap_or_default()));
    let hint = "`order.*` is every type below `order`, and `*` is all but `inbound.` and `webhooks.` events.";
    html! {
        @if !catalog.is_empty() {
            .stack {
                @if catalog.len() > 8 {
                    input type="search" data-narrows aria-label="Find a type" placeholder="Find a type";
                }
                (form.choices(Field::new("event", "From the catalog"), choices))
            }
        }
        (form.text(Field::new("subscribedEvents", "Patterns").example("order.*, invoice.paid")
            .hint(hint)))
    }
}

fn limits(form: &Form) -> Markup {
    html! {
        (form.text(Field::new("retrySchedule", "Waits between attempts")
            .hint("Leave it blank for one attempt.")))
        .row {
            (form.text(Field::new("timeoutMs", "Timeout in ms").example("15000")))
            (form.text(Field::new("rateLimitPerMinute", "Requests a minute").example("No limit")))
        }
        .row {
            (form.text(Field::new("retryStatuses", "More 4xx statuses to retry")
                .hint("408 and 429 always are.")))
            (form.text(Field::new("autoDisableThreshold", "Disable after").example("100")
                .hint("Failures in a row. 0 is never.")))
        }
    }
}

fn credentials(form: &Form) -> Markup {
    let kinds = [
        ("", "None"),
        ("basic", "Basic"),
        ("bearer", "Bearer token"),
        ("oauth2", "OAuth2 client credentials"),
    ];
    let hint = "One on each line. Values are secrets, and are masked once saved.";
    html! {
        (form.select(Field::new("auth", "Authentication"), kinds))
        .row data-when="auth=basic" {
            (form.text(Field::new("auth.username", "User name")))
            (form.password(Field::new("auth.password", "Password")))
        }
        div data-when="auth=bearer" { (form.password(Field::new("auth.token", "Token"))) }
        .stack data-when="auth=oauth2" {
            (form.text(Field::new("auth.tokenUrl", "Token URL")))
            .row {
                (form.text(Field::new("auth.clientId", "Client ID")))
                (form.password(Field::new("auth.clientSecret", "Client secret")))
                (form.text(Field::new("auth.scope", "Scope")))
            }
        }
        (form.area(Field::new("customHeaders", "Custom headers").example("X-Api-Key: value")
            .hint(hint), 2))
    }
}

fn shaping(visit: &Visit, form: &Form) -> Markup {
    let formats = ["standard", "raw"].into_iter().chain(visit.app.config().providers.formats());
    let filter =
        "A Jinja expression over `type`, `timestamp` and `data`. Only what makes it true is sent.";
    let template = "A Jinja template that writes the whole body. Values come out as JSON.";
    html! {
        (form.select(Field::new("payloadFormat", "Format"), formats.map(|it| (it, it))))
        (form.area(Field::new("filter", "Filter").example("data.total > 100").hint(filter), 1))
        (form.area(Field::new("transform", "Template")
            .example(r#"{"text": {{ "Paid: " ~ data.id }}}"#).hint(template), 4))
    }
}

fn signing(visit: &Visit, form: &Form) -> Markup {
    html! {
        .row {
            (form.select(Field::new("signatureScheme", "Scheme"),
                [("v1", "v1: a shared secret"), ("v2a", "v2a: a public key")]))
            div data-when="deliveryStrategy=http" {
                (form.select(Field::new("headerPrefix", "Headers"),
                    [("", "webhook-*"), ("svix", "webhook-* and svix-*")]))
            }
        }
        @if visit.can(Permission::Secrets) {
            (form.password(Field::new("secret", "Import a secret").example("whsec_…")
                .hint("Only to keep one from another system.")))
        }
    }
}
