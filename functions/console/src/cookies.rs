//! The two cookies. Both hold only sealed values, and scripts can read neither.

use axum::http::HeaderMap;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::response::{AppendHeaders, IntoResponseParts};
use cookie::{Cookie, SameSite};
use hookloft_domain::sealed::Sealed;
use hookloft_service::App;

pub const SESSION: &str = "session";
/// What the next page is to say.
pub const FLASH: &str = "flash";

pub struct Jar {
    sent: Vec<Cookie<'static>>,
    https: bool,
    /// The page is in another site's frame.
    pub framed: bool,
    /// A script asked, from a page that may be framed or not.
    scripted: bool,
}

impl Jar {
    pub fn new(app: &App, headers: &HeaderMap) -> Self {
        let lines = headers
            .get_all(COOKIE)
            .iter()
            .map(|line| String::from_utf8_lossy(line.as_bytes()).into_owned());
        let is_for =
            |destination: &str| headers.get("sec-fetch-dest").is_some_and(|it| it == destination);
        Self {
            sent: lines.flat_map(Cookie::split_parse).flatten().collect(),
            https: app.config().public_url.is_https(),
            framed: is_for("iframe"),
            scripted: is_for("empty"),
        }
    }

    pub fn get(&self, kind: &str) -> Option<Sealed> {
        let find =
            |framed: bool| self.sent.iter().find(|cookie| cookie.name() == self.name(kind, framed));
        let cookie = find(self.framed).or_else(|| find(true).filter(|_| self.scripted))?;
        Some(Sealed(cookie.value().into()))
    }

    /// `None` deletes it.
    pub fn set(&self, kind: &str, value: Option<Sealed>) -> impl IntoResponseParts + use<> {
        let mut cookie = Cookie::build((
            self.name(kind, self.framed),
            value.clone().map(|it| it.0).unwrap_or_default(),
        ))
        .path("/")
        .http_only(true)
        .secure(self.https || self.framed)
        .same_site(if self.framed { SameSite::None } else { SameSite::Lax })
        .partitioned(self.framed)
        .build();
        if value.is_none() {
            cookie.make_removal();
        }
        AppendHeaders([(SET_COOKIE, cookie.to_string())])
    }

    /// A framed portal has cookies of its own, so it neither uses nor ends an operator's session.
    fn name(&self, kind: &str, framed: bool) -> String {
        let prefix = if self.https { "__Host-" } else { "" };
        format!("{prefix}hookloft-{}{kind}", if framed { "frame-" } else { "" })
    }
}
