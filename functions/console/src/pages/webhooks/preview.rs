//! What the form's filter and template make of a sample event.

use hookloft_domain::access::{Permission, Scope};
use hookloft_domain::catalog::DeclaredType;
use hookloft_domain::event::EventType;
use hookloft_domain::webhook::Webhook;
use hookloft_service::{Error, Preview};
use maud::{Markup, html};

use super::{PREVIEW, values};
use crate::Answer;
use crate::fields::{Fields, read};
use crate::form::{Field, Form};
use crate::ui::{json, sentence};
use crate::visit::Visit;

/// A type with an example that the webhook subscribes to.
pub fn likely_type<'a>(catalog: &'a [DeclaredType], webhook: &Webhook) -> Option<&'a EventType> {
    let examples = catalog.iter().filter(|it| it.example.is_some());
    examples.map(|it| &it.event_type).find(|it| webhook.subscribes_to(it))
}

/// The event that a test or a preview uses.
pub fn sample_fields(form: &Form, catalog: &[DeclaredType]) -> Markup {
    let types = catalog.iter().map(|entry| (entry.event_type.as_str(), entry.event_type.as_str()));
    let types = [("", "webhooks.test")].into_iter().chain(types);
    let data = Field::new("data", "Its data").hint("Leave it blank for the catalog's example.");
    html! { (form.select(Field::new("type", "Sample event"), types)) (form.area(data, 3)) }
}

/// The script asks for this as the fields change.
pub async fn refresh(visit: Visit) -> Answer<Markup> {
    show(&visit, &visit.needs(Permission::Manage)?.tenant, &visit.form).await
}

pub async fn show(visit: &Visit, tenant: &Scope, fields: &Fields) -> Answer<Markup> {
    let Preview { matches, body, error } = tried(visit, tenant, fields).await?;
    Ok(html! {
        #preview.stack data-preview=(visit.href(PREVIEW)) aria-live="polite" {
            @if let Some(error) = error {
                p.notice.bad { (sentence(&error.replacen("transform:", "template:", 1))) }
            } @else if let (Some(true), Some(body)) = (matches, body) {
                @if let Some(format) = fields.text("payloadFormat").filter(|it| *it != "standard") {
                    p { strong { "Preview: " } "it would be sent, in the format " (format) "." }
                } @else {
                    p { strong { "Preview: " } "it would be sent, with this body." }
                    (json(body.get()))
                }
            } @else {
                p { strong { "Preview: " } "the filter leaves it out, so it would not be sent." }
            }
        }
    })
}

/// What to add on saving a form that fails on a sample which its sender chose.
pub async fn caveat(visit: &Visit, tenant: &Scope) -> &'static str {
    let chosen = visit.form.text("type").or(visit.form.text("data")).is_some();
    match chosen && tried(visit, tenant, &visit.form).await.is_ok_and(|it| it.error.is_some()) {
        true => " Its filter or template fails on the sample, so such events will be dead letters.",
        false => "",
    }
}

async fn tried(visit: &Visit, tenant: &Scope, fields: &Fields) -> Answer<Preview> {
    let preview = async {
        let mut trial = values::sample(fields)?;
        trial.more = fields.picked(&["filter", "transform"]);
        visit.app.preview(tenant, read(trial)?).await
    };
    match preview.await {
        Err(Error::Invalid(invalid)) => {
            Ok(Preview { matches: None, body: None, error: Some(invalid.to_string()) })
        }
        other => Ok(other?),
    }
}
