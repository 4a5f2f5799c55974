//! Sources: their list, one with its receipts, and the form that makes or changes one.

use axum::response::Response;
use axum::routing::{get, post};
use hookloft_domain::access::Permission;
use hookloft_domain::id::SourceId;
use hookloft_domain::input::Invalid;
use hookloft_domain::stats::Topic;
use hookloft_service::{SourceView, links};
use hookloft_web::Id;
use maud::{Markup, html};
use serde_json::{Value, json};

use super::{SOURCES, overlap_field, receipts};
use crate::fields::{Fields, read};
use crate::form::{Field, Form};
use crate::ui::chart::{Day, Series};
use crate::ui::{card, code, copyable, count, empty, facts, moment, relative, text};
use crate::visit::Visit;
use crate::{Answer, Routes};

const CREATE: &str = "/backend/sources/create";
const TRAFFIC: [Series; 3] = [
    ("Received", "deep", |it| it.received),
    ("Unrouted", "warn", |it| it.unrouted),
    ("Rejected", "bad", |it| it.rejected),
];

pub fn routes() -> Routes {
    Routes::new()
        .route(SOURCES, get(list))
        .route(CREATE, get(blank).post(create))
        .route("/backend/sources/{id}", get(show))
        .route("/backend/sources/{id}/edit", get(filled).post(update))
        .route("/backend/sources/{id}/rotate", post(rotate))
        .route("/backend/sources/{id}/delete", post(delete))
}

async fn list(visit: Visit) -> Answer<Markup> {
    let page = visit.app.sources(&visit.needs(Permission::Admin)?.tenant, visit.window()).await?;
    let row = |source: &SourceView| {
        [
            visit.link(&links::source(source.id), &source.name),
            text(&source.provider),
            copyable(&source.url),
            relative(source.created_at, visit.app.now()),
        ]
    };
    let create = visit.link_button(CREATE, "Create a source");
    let if_none = empty(
        "No sources yet",
        html! {
            p {
                "A source is a URL to give a provider such as Stripe. What arrives is verified, \
                 stored, and sent on to your webhooks."
            }
            (create)
        },
    );
    let list = visit.list(&page, ["Source", "Provider", "URL", "Created"], row, if_none);
    Ok(visit.page(
        SOURCES,
        "Sources",
        html! { @if !page.items.is_empty() { (create) } },
        html! { .card { (list) } },
    ))
}

async fn show(visit: Visit, Id(id): Id<SourceId>) -> Answer<Markup> {
    let (app, tenant, now) = (&visit.app, &visit.needs(Permission::Admin)?.tenant, visit.app.now());
    let (source, path) = (app.source(tenant, id).await?, links::source(id));
    let summary = [
        ("Provider", text(&source.provider)),
        ("URL to give it", copyable(&source.url)),
        ("Subscribe with", copyable(format_args!("inbound.{}.*", source.name))),
        (
            "Rate limit",
            match source.rate_limit_per_minute {
                0 => text("None"),
                limit => text(format_args!("{} a minute", count(limit.into()))),
            },
        ),
        ("ID", copyable(id)),
    ];
    let overlap =
        source.previous_secret_expires_at.map(|at| ("The old secret ends", moment(at, now)));
    let config = source.config.iter().map(|(name, value)| (&**name, code(value)));
    let summary = facts(summary.into_iter().chain(overlap).chain(config));
    let content = if visit.can(Permission::View) {
        let day = Day::new(app.hours(tenant, &[Topic::Source(id)]).await?.remove(0), now);
        html! {
            .columns { .card { (summary) } (day.chart("The last 24 hours", &TRAFFIC, count, None)) }
            (card("Receipts", html! {}, receipts::list(&visit, tenant, Some(id)).await?))
        }
    } else {
        html! { .card { (summary) } }
    };
    let actions = html! {
        (visit.ask(&format!("{path}/rotate"), "Rotate the secret", "", html! {
            (Form::new(Fields::default()).password(Field::new("secret",
                "The provider's new secret").required()))
            (overlap_field())
        }))
        (visit.ask(&format!("{path}/delete"), "Delete", "", html! {
            p { "Its URL answers 404 from then on. Its events and receipts stay." }
        }))
        (visit.link_button(&format!("{path}/edit"), "Edit"))
    };
    Ok(visit.page(SOURCES, &source.name, actions, content))
}

async fn blank(visit: Visit) -> Answer {
    visit.needs(Permission::Admin)?;
    Ok(form_page(&visit, None, &Form::new(Fields::default().with("provider", "stripe"))))
}

async fn filled(visit: Visit, Id(id): Id<SourceId>) -> Answer {
    let source = visit.app.source(&visit.needs(Permission::Admin)?.tenant, id).await?;
    let config: Vec<String> =
        source.config.iter().map(|(name, value)| format!("{name}: {value}")).collect();
    let fields = Fields::default()
        .with("name", source.name)
        .with("provider", source.provider)
        .with("config", config.join("\n"))
        .with("rateLimitPerMinute", source.rate_limit_per_minute);
    Ok(form_page(&visit, Some(id), &Form::new(fields)))
}

fn form_page(visit: &Visit, id: Option<SourceId>, form: &Form) -> Response {
    let providers = &visit.app.config().providers;
    let (title, action, save, cancel) = match id.map(links::source) {
        None => ("Create a source", CREATE.into(), "Create", SOURCES.into()),
        Some(path) => ("Edit the source", format!("{path}/edit"), "Save", path),
    };
    let secret = Field::new("secret", "The provider's secret or public key");
    let fields = visit.post(&action, html! {
        (form.summary())
        .row {
            (form.text(Field::new("name", "Name").example("billing").required()
                .hint("Its events are `inbound.<name>.<type>`.")))
            (form.select(Field::new("provider", "Provider"),
                providers.all().map(|it| (it.key(), it.key()))))
        }
        (form.password(match id {
            None => secret.required()
                .hint("If it wants the URL first, choose `hmac` and any secret, then edit both."),
            Some(_) => secret.hint("Leave it blank to keep it. A new one ends the old at once."),
        }))
        (form.area(Field::new("config", "The provider's settings").example("name: value")
            .hint("One on each line. Most providers need none."), 2))
        @for provider in providers.all().filter(|provider| !provider.settings().is_empty()) {
            .tags data-when={ "provider=" (provider.key()) } {
                (provider.key()) " takes" @for name in provider.settings() { (code(name)) }
            }
        }
        (form.text(Field::new("rateLimitPerMinute", "Requests a minute").example("30000")
            .hint("0 is no limit.")))
        .actions { button.primary { (save) } (visit.link(&cancel, "Cancel")) }
    });
    form.answer(visit.page(SOURCES, title, html! {}, html! { .card.narrow { (fields) } }))
}

fn request(form: &Fields, old: Option<&SourceView>) -> Result<Value, Invalid> {
    let mut request = Value::from(form.picked(&["name", "provider", "secret"]));
    request["config"] =
        form.map("config", old.into_iter().flat_map(|old| old.config.keys()))?.into();
    request["rateLimitPerMinute"] = form.number("rateLimitPerMinute").into();
    Ok(request)
}

async fn create(visit: Visit) -> Answer {
    let actor = visit.needs(Permission::Admin)?;
    match async { visit.app.create_source(&actor, read(request(&visit.form, None)?)?).await }.await
    {
        Ok(source) => {
            visit
                .then(
                    &links::source(source.id),
                    "The source is created. Give its URL to the provider.",
                )
                .await
        }
        Err(error) => Ok(form_page(&visit, None, &Form::refused(&visit.form, error)?)),
    }
}

async fn update(visit: Visit, Id(id): Id<SourceId>) -> Answer {
    let actor = visit.needs(Permission::Admin)?;
    let old = visit.app.source(&actor.tenant, id).await?;
    match async {
        visit.app.update_source(&actor, id, read(request(&visit.form, Some(&old))?)?).await
    }
    .await
    {
        Ok(_) => visit.then(&links::source(id), "The source is saved.").await,
        Err(error) => Ok(form_page(&visit, Some(id), &Form::refused(&visit.form, error)?)),
    }
}

async fn rotate(visit: Visit, Id(id): Id<SourceId>) -> Answer {
    let (actor, form) = (visit.needs(Permission::Admin)?, &visit.form);
    let rotation = read(
        json!({ "secret": form.get("secret"), "overlapSeconds": form.number("overlapSeconds") }),
    )?;
    visit.app.rotate_source_secret(&actor, id, rotation).await?;
    visit.back("The new secret is accepted.").await
}

async fn delete(visit: Visit, Id(id): Id<SourceId>) -> Answer {
    visit.app.delete_source(&visit.needs(Permission::Admin)?, id).await?;
    visit.then(SOURCES, "The source is deleted.").await
}
