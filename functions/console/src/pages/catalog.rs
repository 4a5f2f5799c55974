//! The event types that can be subscribed to, and the operator's form for declaring one.

use axum::routing::{get, post};
use hookloft_domain::access::{Actor, Permission};
use hookloft_domain::catalog::DeclaredType;
use hookloft_domain::event::EventType;
use hookloft_domain::input::{Invalid, ensure};
use hookloft_service::{Error, links};
use hookloft_web::Id;
use maud::{Markup, html};
use serde::Serialize;
use serde_json::value::RawValue;

use super::CATALOG;
use crate::fields::{Fields, read};
use crate::form::{Field, Form};
use crate::ui::{badge, code, empty, json};
use crate::visit::Visit;
use crate::{Answer, Routes};

const DECLARE: &str = "/backend/catalog/declare";

pub fn routes() -> Routes {
    Routes::new()
        .route(CATALOG, get(list))
        .route(DECLARE, get(edit).post(declare))
        .route("/backend/catalog/{type}/remove", post(remove))
}

async fn list(visit: Visit) -> Answer<Markup> {
    let page =
        visit.app.event_types(&visit.needs(Permission::View)?.tenant, visit.window()).await?;
    let row = |entry: &DeclaredType| {
        [
            html! {
                (code(&entry.event_type))
                @if entry.enforced_since.is_some() { " " (badge("enforced")) }
            },
            html! {
                p {
                    @match &entry.description {
                        Some(description) => (description),
                        None => span.muted { "No description" },
                    }
                }
                @for (name, text) in [("Example", &entry.example), ("Schema", &entry.schema)] {
                    @if let Some(text) = text { details { summary.muted { (name) } (json(text)) } }
                }
            },
            html! {
                .actions {
                    @if visit.is_operator() {
                        (visit.link(&links::with(DECLARE, "type", entry.event_type.as_str()),
                            "Edit"))
                    }
                }
            },
        ]
    };
    let if_none = empty(
        "No event types yet",
        html! {
            p {
                "A type appears here once it has been published, or declared with a description \
                 and an example."
            }
        },
    );
    let list = visit.list(&page, ["Type", "About", "Actions"], row, if_none);
    let actions =
        html! { @if visit.is_operator() { (visit.link_button(DECLARE, "Declare a type")) } };
    Ok(visit.page(CATALOG, "Catalog", actions, html! { .card { (list) } }))
}

async fn edit(visit: Visit) -> Answer<Markup> {
    visit.needs_operator()?;
    let name = visit.query.get("type");
    let declared = match name.parse() {
        Ok(event_type) => visit.app.declared_type(&event_type).await?,
        Err(_) => None,
    };
    let fields = declared.iter().fold(Fields::default().with("type", name), |fields, declared| {
        fields
            .with("editing", name)
            .with_all("description", &declared.description)
            .with_all("example", &declared.example)
            .with_all("schema", &declared.schema)
            .with_flag("enforce", declared.enforced_since.is_some())
    });
    let remove = html! {
        @if let Some(declared) = declared {
            (visit.ask(&format!("{CATALOG}/{}/remove", declared.event_type), "Remove", "", html! {
                p {
                    "Its description, example and schema are deleted. Events of the type can \
                     still be published."
                }
            }))
        }
    };
    Ok(form_page(&visit, &Form::new(fields), remove))
}

fn form_page(visit: &Visit, form: &Form, actions: Markup) -> Markup {
    let fields = visit.post(
        DECLARE,
        html! {
            (form.summary())
            input type="hidden" name="editing" value=(form.fields.get("editing"));
            (form.text(Field::new("type", "Type").example("order.paid").required()
                .hint("Every tenant sees it.")))
            (form.area(Field::new("description", "Description"), 2))
            (form.area(Field::new("example", "Example").example(r#"{"total": 42}"#)
                .hint("The `data` that tests and previews use."), 6))
            (form.area(Field::new("schema", "JSON Schema").example(r#"{"type": "object"}"#)
                .hint("A `$ref` is never fetched."), 10))
            (form.checkbox(Field::new("enforce", "Refuse events that do not fit the schema")))
            .actions { button.primary { "Save" } (visit.link(CATALOG, "Cancel")) }
        },
    );
    visit.page(CATALOG, "Declare an event type", actions, html! { .card.narrow { (fields) } })
}

async fn declare(visit: Visit) -> Answer {
    match save(&visit, &visit.needs_operator()?).await {
        Ok(declared) => visit.then(CATALOG, format!("{} is saved.", declared.event_type)).await,
        Err(error) => Form::refused(&visit.form, error)
            .map(|form| form.answer(form_page(&visit, &form, html! {}))),
    }
}

async fn save(visit: &Visit, operator: &Actor) -> Result<DeclaredType, Error> {
    #[derive(Serialize)]
    struct Request<'a> {
        description: Option<&'a str>,
        example: Option<&'a RawValue>,
        schema: Option<&'a RawValue>,
        enforce: bool,
    }
    let form = &visit.form;
    let event_type = form.get("type").parse().map_err(|reason| Invalid::new("type", reason))?;
    let is_new = form.get("editing") != form.get("type");
    let taken = is_new && visit.app.declared_type(&event_type).await?.is_some();
    ensure(!taken, "type", "is declared already; edit it from the catalog")?;
    let request = Request {
        description: form.text("description"),
        example: form.json("example")?,
        schema: form.json("schema")?,
        enforce: form.has("enforce"),
    };
    visit.app.declare_type(operator, event_type, read(request)?).await
}

async fn remove(visit: Visit, Id(event_type): Id<EventType>) -> Answer {
    visit.app.undeclare_type(&visit.needs_operator()?, event_type.clone()).await?;
    visit.then(CATALOG, format!("{event_type} is removed.")).await
}
