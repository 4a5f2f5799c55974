//! API keys and portal links, each on its own tab.

use axum::routing::{get, post};
use hookloft_domain::access::{ApiKey, Permission};
use hookloft_domain::id::KeyId;
use hookloft_domain::time::DAY;
use hookloft_service::Error;
use hookloft_web::Id;
use maud::{Markup, html};
use serde_json::json;

use super::KEYS;
use crate::fields::{Fields, read};
use crate::form::{Field, Form};
use crate::ui::{badge, card, code, empty, relative, text};
use crate::visit::Visit;
use crate::{Answer, Routes};

const LINKS: &str = "/backend/portal-links";
const MEANINGS: [(Permission, &str); 7] = [
    (Permission::View, "See webhooks, events and deliveries"),
    (Permission::Manage, "Change webhooks, retry and replay"),
    (Permission::Secrets, "Rotate and import secrets"),
    (Permission::Test, "Send tests"),
    (Permission::Admin, "Sources, settings, erasure and the audit log"),
    (Permission::Publish, "Publish events"),
    (Permission::Keys, "Make and revoke keys and portal links"),
];

pub fn routes() -> Routes {
    Routes::new()
        .route(
            KEYS,
            get(async |visit| keys(&visit, Form::new(Fields::default())).await).post(create_key),
        )
        .route("/backend/keys/{id}/revoke", post(revoke_key))
        .route(
            LINKS,
            get(async |visit| links(&visit, Form::new(customer())).await).post(create_link),
        )
        .route("/backend/portal-links/{id}/revoke", post(revoke_link))
}

/// What a portal is usually for.
fn customer() -> Fields {
    Fields::default().with_all("permissions", &Permission::ALL[..4])
}

async fn keys(visit: &Visit, form: Form) -> Answer {
    let actor = visit.needs(Permission::Keys)?;
    let page = visit.app.keys(&actor.caller, &actor.tenant, visit.window()).await?;
    let if_none = empty(
        "No keys yet",
        html! {
            p { "Give each program a key of its own, with only the permissions that it needs." }
        },
    );
    let new = html! {
        .row {
            (form.text(Field::new("name", "Name").required()))
            (form.select(Field::new("days", "Expires"),
                [("", "Never"), ("7", "In 7 days"), ("30", "In 30 days"), ("365", "In a year")]))
        }
        (permissions(visit, &form))
        @if visit.is_platform() {
            (form.checkbox(Field::new("platform", "A platform key")
                .hint("It acts in every tenant.")))
        }
    };
    let list = visit.list(&page, HEADINGS, |key| row(visit, KEYS, key), if_none);
    Ok(form.answer(tab(visit, KEYS, list, &form, "Create a key", new)))
}

async fn links(visit: &Visit, form: Form) -> Answer {
    let page =
        visit.app.portal_links(&visit.needs(Permission::Keys)?.tenant, visit.window()).await?;
    let if_none = empty(
        "No portal links",
        html! {
            p {
                "A link signs your customer in to this tenant alone, until it expires or you \
                 revoke it."
            }
        },
    );
    let new = html! {
        (form.select(Field::new("expiresInSeconds", "Expires"),
            [(3600, "In an hour"), (86_400, "In a day"), (604_800, "In 7 days")]))
        (permissions(visit, &form))
    };
    let list = visit.list(&page, HEADINGS, |link| row(visit, LINKS, link), if_none);
    Ok(form.answer(tab(visit, LINKS, list, &form, "Create a portal link", new)))
}

fn tab(visit: &Visit, path: &str, list: Markup, form: &Form, create: &str, new: Markup) -> Markup {
    let new =
        visit.post(path, html! { (form.summary()) (new) .actions { button.primary { (create) } } });
    visit.page(
        KEYS,
        "Keys",
        html! {},
        html! {
            (visit.tabs(&[("API keys", KEYS), ("Portal links", LINKS)], path))
            .card { (list) }
            .narrow { (card(create, html! {}, new)) }
        },
    )
}

fn permissions(visit: &Visit, form: &Form) -> Markup {
    let held = MEANINGS.into_iter().filter(|(permission, _)| visit.can(*permission));
    form.choices(
        Field::new("permissions", "Permissions"),
        held.map(|(permission, meaning)| (permission.to_string(), meaning)),
    )
}

const HEADINGS: [&str; 5] = ["Name", "Permissions", "Created", "Expires", "Actions"];

fn row(visit: &Visit, list: &str, key: &ApiKey) -> [Markup; 5] {
    let (now, id) = (visit.app.now(), key.id.to_string());
    [
        html! {
            strong { (key.name) } @if key.caller.tenant.is_none() {
                " " (badge("platform"))
            } span.detail { (id) }
        },
        html! { .tags { @for permission in &key.caller.permissions { (code(permission)) } } },
        relative(key.created_at, now),
        key.caller.expires_at.map_or_else(|| text("Never"), |at| relative(at, now)),
        html! {
            .actions {
                (visit.ask(&format!("{list}/{id}/revoke"), "Revoke", &id, html! {
                    p {
                        strong { (key.name) }
                        " stops working within 5 seconds, and so do its sessions."
                    }
                }))
            }
        },
    ]
}

/// Checkboxes that are all off send nothing, and their error needs a field to stand beside.
fn refused(visit: &Visit, error: Error) -> Answer<Form> {
    Form::refused(&visit.form.clone().with("permissions", ""), error)
}

async fn create_key(visit: Visit) -> Answer {
    let (actor, form) = (visit.needs(Permission::Keys)?, &visit.form);
    let request = json!({
        "name": form.get("name"),
        "permissions": form.all("permissions").collect::<Vec<_>>(),
        "platform": form.has("platform"),
        "expiresAt": form.get("days").parse::<u16>().ok().map(|days| visit.app.now() + DAY * days.into()),
    });
    match async { visit.app.create_key(&actor, read(request)?).await }.await {
        Ok((_, key)) => visit.reveal(KEYS, "This is the new key.", Some(key)).await,
        Err(error) => keys(&visit, refused(&visit, error)?).await,
    }
}

async fn create_link(visit: Visit) -> Answer {
    let (actor, form) = (visit.needs(Permission::Keys)?, &visit.form);
    let request = json!({
        "permissions": form.all("permissions").collect::<Vec<_>>(),
        "expiresInSeconds": form.number("expiresInSeconds"),
    });
    match async { visit.app.create_portal_link(&actor, read(request)?).await }.await {
        Ok((_, url)) => {
            visit.reveal(LINKS, "Whoever opens this link is signed in.", Some(url)).await
        }
        Err(error) => links(&visit, refused(&visit, error)?).await,
    }
}

async fn revoke_key(visit: Visit, Id(id): Id<KeyId>) -> Answer {
    visit.app.revoke_key(&visit.needs(Permission::Keys)?, id).await?;
    visit.back("The key is revoked.").await
}

async fn revoke_link(visit: Visit, Id(id): Id<KeyId>) -> Answer {
    visit.app.revoke_portal_link(&visit.needs(Permission::Keys)?, id).await?;
    visit.back("The link is revoked.").await
}
