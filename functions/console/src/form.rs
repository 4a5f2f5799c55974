//! Forms as they are shown: each control with its label, what was typed in it, and its error.

use std::fmt::Display;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use hookloft_service::Error;
use hookloft_web::Problem;
use maud::{Markup, html};

use crate::Answer;
use crate::fields::Fields;
use crate::ui::sentence;

pub struct Form {
    pub fields: Fields,
    fault: Option<Fault>,
}

struct Fault {
    status: StatusCode,
    /// The control that it belongs beside, if there is one.
    field: Option<String>,
    message: String,
}

#[derive(Clone, Copy, Default)]
pub struct Field<'a> {
    name: &'a str,
    label: &'a str,
    hint: Option<&'a str>,
    example: Option<&'a str>,
    required: bool,
}

impl<'a> Field<'a> {
    pub fn new(name: &'a str, label: &'a str) -> Self {
        Self { name, label, ..Self::default() }
    }

    pub fn hint(self, hint: &'a str) -> Self {
        Self { hint: Some(hint), ..self }
    }

    pub fn example(self, example: &'a str) -> Self {
        Self { example: Some(example), ..self }
    }

    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    fn notes(self) -> String {
        format!("{}-notes", self.name)
    }
}

impl Form {
    pub fn new(fields: Fields) -> Self {
        Self { fields, fault: None }
    }

    /// The form as it was sent, with why it was refused. What the sender cannot mend is passed on.
    pub fn refused(fields: &Fields, error: Error) -> Answer<Self> {
        let (field, message) = match &error {
            Error::Invalid(invalid) => {
                let whole = invalid.field.split(['.', '[']).next().unwrap_or_default();
                match [&*invalid.field, whole].into_iter().find(|name| fields.has(name)) {
                    Some(name) if name == invalid.field => {
                        (Some(name.into()), invalid.reason.clone())
                    }
                    name => (name.map(str::to_owned), invalid.to_string()),
                }
            }
            Error::Conflict { .. } | Error::Denied(_) => (None, error.to_string()),
            _ => return Err(error.into()),
        };
        let status = Problem::from(error).into_response().status();
        Ok(Self { fields: fields.clone(), fault: Some(Fault { status, field, message }) })
    }

    /// Gives `page` the status of the refusal, if there was one.
    pub fn answer(&self, page: Markup) -> Response {
        (self.fault.as_ref().map_or(StatusCode::OK, |fault| fault.status), page).into_response()
    }

    pub fn summary(&self) -> Markup {
        html! {
            @if let Some(fault) = &self.fault {
                p.notice.bad role="alert" {
                    "Nothing was saved. "
                    @match &fault.field {
                        Some(field) => a href={ "#" (field) } { "Mend the marked field." },
                        None => (sentence(&fault.message)),
                    }
                }
            }
        }
    }

    pub fn text(&self, field: Field<'_>) -> Markup {
        self.input(field, "text")
    }

    pub fn password(&self, field: Field<'_>) -> Markup {
        self.input(field, "password")
    }

    pub fn input(&self, field: Field<'_>, kind: &str) -> Markup {
        let wrong = self.error(field).is_some();
        self.labelled(field, html! {
            input type=(kind) id=(field.name) name=(field.name) value=(self.typed(field))
                placeholder=[field.example] required[field.required] autofocus[wrong]
                autocomplete=(if kind == "password" { "new-password" } else { "off" }) spellcheck="false"
                aria-invalid=(wrong) aria-describedby=(field.notes());
        })
    }

    /// Several lines, in a fixed-width font.
    pub fn area(&self, field: Field<'_>, rows: u8) -> Markup {
        let wrong = self.error(field).is_some();
        self.labelled(field, html! {
            textarea id=(field.name) name=(field.name) rows=(rows) placeholder=[field.example]
                autofocus[wrong] spellcheck="false" aria-invalid=(wrong) aria-describedby=(field.notes())
                { (self.typed(field)) }
        })
    }

    /// Each option is its value and its label.
    pub fn select(
        &self,
        field: Field<'_>,
        options: impl IntoIterator<Item = (impl Display, impl Display)>,
    ) -> Markup {
        self.labelled(field, html! {
            select id=(field.name) name=(field.name) aria-describedby=(field.notes()) {
                @for (value, label) in options {
                    @let value = value.to_string();
                    option value=(value) selected[value == self.typed(field)] { (label.to_string()) }
                }
            }
        })
    }

    pub fn checkbox(&self, field: Field<'_>) -> Markup {
        html! {
            .field {
                label.check {
                    input type="checkbox" id=(field.name) name=(field.name)
                        checked[self.fields.has(field.name)] aria-describedby=(field.notes());
                    (field.label)
                }
                (self.notes(field))
            }
        }
    }

    /// Checkboxes under one name. Each choice is its value and what that means.
    pub fn choices<'a>(
        &self,
        field: Field<'_>,
        choices: impl IntoIterator<Item = (String, &'a str)>,
    ) -> Markup {
        html! {
            fieldset.field aria-describedby=(field.notes()) {
                legend { (field.label) }
                .choices {
                    @for (value, meaning) in choices {
                        label.check {
                            input type="checkbox" name=(field.name) value=(value)
                                checked[self.fields.all(field.name).any(|it| it == value)];
                            span { code { (value) } " " span.muted { (meaning) } }
                        }
                    }
                }
                (self.notes(field))
            }
        }
    }

    fn labelled(&self, field: Field<'_>, control: Markup) -> Markup {
        html! { .field { label for=(field.name) { (field.label) } (control) (self.notes(field)) } }
    }

    fn notes(&self, field: Field<'_>) -> Markup {
        html! {
            .notes id=(field.notes()) {
                @if let Some(error) = self.error(field) { p.error { (sentence(error)) } }
                @if let Some(hint) = field.hint { p.muted { (sentence(hint)) } }
            }
        }
    }

    fn typed(&self, field: Field<'_>) -> &str {
        self.fields.all(field.name).next().unwrap_or_default()
    }

    fn error(&self, field: Field<'_>) -> Option<&str> {
        let fault = self.fault.as_ref().filter(|fault| fault.field.as_deref() == Some(field.name));
        fault.map(|fault| &*fault.message)
    }
}
