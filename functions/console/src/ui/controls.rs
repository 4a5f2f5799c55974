//! Links, buttons and lists, which all need to know where the visitor is.

use hookloft_service::Page;
use maud::{Markup, Render, html};

use crate::ui::{empty, table};
use crate::visit::Visit;

impl Visit {
    pub fn link(&self, path: &str, text: impl Render) -> Markup {
        html! { a href=(self.href(path)) { (text) } }
    }

    pub fn link_button(&self, path: &str, text: &str) -> Markup {
        html! { a.button.primary href=(self.href(path)) { (text) } }
    }

    /// Each tab is its name and its path.
    pub fn tabs(&self, tabs: &[(&str, &str)], current: &str) -> Markup {
        html! {
            nav.tabs aria-label="Tabs" {
                @for (name, path) in tabs {
                    a href=(self.href(path)) aria-current=[(*path == current).then_some("page")] { (name) }
                }
            }
        }
    }

    /// A form that changes something.
    pub fn post(&self, path: &str, content: Markup) -> Markup {
        html! {
            form method="post" action=(self.href(path)) {
                input type="hidden" name="token" value=(self.session.form_token);
                input type="hidden" name="back" value=(self.here_with(&self.query));
                (content)
            }
        }
    }

    pub fn button(&self, path: &str, label: &str) -> Markup {
        self.post(path, html! { button { (label) } })
    }

    /// A button that first shows `content`, and asks. `key` tells it from others with its label.
    pub fn ask(&self, path: &str, label: &str, key: &str, content: Markup) -> Markup {
        let id = format!("{label} {key}").replace(' ', "-");
        let destroys =
            ["Delete", "Erase", "Remove", "Revoke"].iter().any(|verb| label.starts_with(verb));
        html! {
            button type="button" popovertarget=(id) { (label) }
            .dialog popover id=(id) role="dialog" aria-label=(label) {
                (self.post(path, html! {
                    h2 { (label) }
                    (content)
                    .actions {
                        button.primary.danger[destroys] { (label) }
                        button type="button" popovertarget=(id) popovertargetaction="hide" { "Cancel" }
                    }
                }))
            }
        }
    }

    /// A form that puts its fields in the URL of `path`.
    pub fn lookup(&self, path: &str, content: Markup) -> Markup {
        html! {
            form.filters action=(self.rooted(path)) {
                @if self.is_platform() {
                    input type="hidden" name="tenant" value=(self.tenant().to_string());
                }
                (content)
            }
        }
    }

    pub fn filters(&self, content: Markup) -> Markup {
        self.lookup(&self.path, html! { (content) button { "Filter" } })
    }

    /// A page of a list, or `if_none` if the whole list is empty. Paging goes by position, so it
    /// stays still while more arrives.
    pub fn list<T, const N: usize>(
        &self,
        page: &Page<T>,
        headings: [&str; N],
        row: impl FnMut(&T) -> [Markup; N],
        if_none: Markup,
    ) -> Markup {
        let first = self.query.without("after");
        let narrowed = self.query.filled().any(|(name, _)| name != "tab");
        html! {
            @if !page.items.is_empty() {
                (table(headings, page.items.iter().map(row)))
            } @else if page.next.is_some() {
                (empty("Nothing matches so far", html! { p { "The next page looks further." } }))
            } @else if narrowed {
                (empty("Nothing matches", html! { p { "Try a wider filter." } }))
            } @else {
                (if_none)
            }
            @if page.next.is_some() || self.query.has("after") {
                nav.pages aria-label="Pages" {
                    @if self.query.has("after") {
                        (self.link(&self.here_with(&first), "First page"))
                    }
                    @if let Some(next) = &page.next {
                        (self.link(&self.here_with(&first.with("after", next)), "Next page"))
                    }
                }
            }
        }
    }
}
