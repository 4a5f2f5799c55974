//! What surrounds a page's content.

use axum::http::StatusCode;
use hookloft_domain::access::Permission::{Admin, Keys, View};
use hookloft_service::{App, links};
use hookloft_web::Problem;
use maud::{DOCTYPE, Markup, html};

use crate::assets;
use crate::pages::{
    AUDIT, CATALOG, EVENTS, KEYS, LOGS, NOTIFICATIONS, RECEIPTS, SEARCH, SETTINGS, SOURCES,
    TENANTS, WEBHOOKS,
};
use crate::ui::{copyable, empty, sentence};
use crate::visit::{Visit, local_path};

/// A page's name, its path, and whether it is offered.
type Entry = (&'static str, &'static str, bool);

fn menu(visit: &Visit) -> [(&'static str, Vec<Entry>); 3] {
    let (view, admin) = (visit.can(View), visit.can(Admin));
    [
        (
            "Send",
            vec![
                ("Overview", links::OVERVIEW, view),
                ("Webhooks", WEBHOOKS, view),
                ("Deliveries", LOGS, view),
                ("Dead letters", links::DEAD_LETTERS, view),
                ("Events", EVENTS, view),
                ("Catalog", CATALOG, view),
            ],
        ),
        (
            "Receive",
            vec![
                ("Sources", SOURCES, admin),
                ("Receipts", RECEIPTS, view && (admin || !visit.session.portal)),
            ],
        ),
        (
            "Manage",
            vec![
                ("Notifications", NOTIFICATIONS, admin),
                ("Settings", SETTINGS, admin),
                ("Keys", KEYS, visit.can(Keys)),
                ("Audit log", AUDIT, admin),
                ("Tenants", TENANTS, visit.is_operator()),
            ],
        ),
    ]
}

impl Visit {
    /// `section` is the path of its entry in the menu, and `actions` stand beside the title.
    pub fn page(&self, section: &str, title: &str, actions: Markup, content: Markup) -> Markup {
        document(
            &self.app,
            title,
            html! {
                a.skip href="#content" { "Skip to the content" }
                header.top {
                    a.brand href=(self.href(links::OVERVIEW)) {
                        img src=(assets::path(&self.app, "icon.svg")) alt="" width="24" height="24";
                        @if self.session.portal { "Webhooks" } @else { "Hookloft" }
                    }
                    (self.tenant_switcher(section))
                    @if self.can(View) {
                        search { (self.lookup(SEARCH, html! {
                            input type="search" name="q" aria-label="Search" placeholder="Paste any ID, or search webhooks";
                        })) }
                    }
                    @if !self.jar.framed { (self.button("/backend/sign-out", "Sign out")) }
                }
                nav.menu aria-label="Sections" {
                    @for (group, entries) in menu(self) {
                        @if entries.iter().any(|(.., offered)| *offered) { p { (group) } }
                        @for (name, path, _) in entries.into_iter().filter(|(.., offered)| *offered) {
                            a href=(self.href(path)) aria-current=[(path == section).then_some("page")] { (name) }
                        }
                    }
                }
                main #content {
                    header { h1 { (title) } .actions { (actions) } }
                    @if let Some(flash) = &self.flash {
                        .notice role="status" {
                            p { (flash.message) }
                            @if let Some(secret) = &flash.secret {
                                p #secret { (copyable(secret)) }
                                p { strong { "Copy it now. It is not shown again." } }
                            }
                        }
                    }
                    (content)
                }
            },
        )
    }

    fn tenant_switcher(&self, section: &str) -> Markup {
        let (path, tab) = section.split_once("?tab=").unwrap_or((section, ""));
        html! {
            @if self.is_platform() {
                form.tenant action=(self.rooted(if path.is_empty() { links::OVERVIEW } else { path })) {
                    @if !tab.is_empty() { input type="hidden" name="tab" value=(tab); }
                    label {
                        span.muted { "Tenant" }
                        input name="tenant" value=(self.tenant().to_string()) required;
                    }
                    button { "Switch" }
                }
            } @else {
                span.tenant.muted { (self.tenant().to_string()) }
            }
        }
    }
}

pub fn refusal(visit: &Visit, status: StatusCode, problem: &Problem) -> Markup {
    let title = match status {
        StatusCode::FORBIDDEN => "Not allowed",
        StatusCode::NOT_FOUND => "Not found",
        _ if status.is_server_error() => "Something went wrong",
        _ => "That cannot be done",
    };
    let back = local_path(visit.form.get("back"));
    let next_step = html! {
        p { (sentence(problem.detail())) }
        @if back.is_some() || visit.can(View) {
            (visit.link_button(back.unwrap_or(WEBHOOKS), "Go back"))
        }
    };
    visit.page("", title, html! {}, html! { .card { (empty(status.as_str(), next_step)) } })
}

/// A page for someone who is not signed in.
pub fn alone(app: &App, title: &str, content: Markup) -> Markup {
    let icon = assets::path(app, "icon.svg");
    document(
        app,
        title,
        html! {
            main.alone.card {
                img src=(icon) alt="Hookloft" width="40" height="40"; h1 { (title) } (content)
            }
        },
    )
}

fn document(app: &App, title: &str, body: Markup) -> Markup {
    let asset = |name: &str| assets::path(app, name);
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Hookloft" }
                link rel="icon" href=(asset("icon.svg"));
                link rel="stylesheet" href=(asset("console.css"));
                script type="module" src=(asset("console.js")) {}
            }
            body { (body) }
        }
    }
}
