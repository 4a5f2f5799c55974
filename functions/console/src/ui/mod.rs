//! The parts that pages are made of.

pub mod chart;
mod controls;
pub mod layout;
mod values;

use maud::{Markup, html};

pub use self::values::*;

/// A titled part of a page. `actions` stand beside the title.
pub fn card(title: &str, actions: Markup, content: Markup) -> Markup {
    html! { section.card { header { h2 { (title) } .actions { (actions) } } (content) } }
}

/// On a phone each row becomes a list, so each cell carries its heading.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [Markup; N]>,
) -> Markup {
    html! {
        table {
            thead {
                tr {
                    @for heading in headings { th scope="col" data-label=(heading) { (heading) } }
                }
            }
            tbody {
                @for row in rows {
                    tr {
                        @for (heading, cell) in headings.iter().zip(row) {
                            td data-label=(heading) { div { (cell) } }
                        }
                    }
                }
            }
        }
    }
}

pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Markup)>) -> Markup {
    html! { dl.facts { @for (name, value) in facts { div { dt { (name) } dd { (value) } } } } }
}

/// One figure, and what it is to be read against.
pub fn tile(name: &str, figure: &str, note: &str, bad: bool) -> Markup {
    html! { .tile.bad[bad] { span { (name) } strong { (figure) } span.muted { (note) } } }
}

/// What stands in for a list with nothing in it, and teaches the next step.
pub fn empty(title: &str, next_step: Markup) -> Markup {
    html! { .empty { p { strong { (title) } } (next_step) } }
}
