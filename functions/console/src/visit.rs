//! One request by someone who is signed in. A page reaches a tenant only through [`Visit::needs`].

use std::convert::Infallible;
use std::fmt::Display;
use std::ops::Deref;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect};
use hookloft_domain::access::{Actor, Permission, Scope, TenantId};
use hookloft_domain::input::Invalid;
use hookloft_domain::time::{MINUTE, Time};
use hookloft_service::{App, Session, Window, links};
use serde::{Deserialize, Serialize};

use crate::Answer;
use crate::cookies::{FLASH, Jar};
use crate::fields::Fields;

const ROWS: usize = 25;

#[derive(Clone)]
pub struct Visit(Arc<Request>);

pub struct Request {
    pub app: Arc<App>,
    pub session: Session,
    pub jar: Jar,
    pub path: String,
    /// Without `tenant`, which [`Visit::href`] adds.
    pub query: Fields,
    pub form: Fields,
    pub flash: Option<Flash>,
    named: Result<Option<TenantId>, Invalid>,
}

/// What an action has to say on the page that follows it. It is shown once.
#[derive(Serialize, Deserialize)]
pub struct Flash {
    pub message: String,
    pub secret: Option<String>,
    until: Time,
}

impl Deref for Visit {
    type Target = Request;

    fn deref(&self) -> &Request {
        &self.0
    }
}

impl<S: Sync> FromRequestParts<S> for Visit {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(request.extensions.remove().expect("every page is behind `admit`"))
    }
}

/// `text`, if it is one of the console's own paths, and so safe to redirect to.
pub fn local_path(text: &str) -> Option<&str> {
    let plain = text.bytes().all(|byte| byte.is_ascii_graphic());
    (plain && text.starts_with(links::OVERVIEW)).then_some(text)
}

/// Only the session that a flash was sealed for can open it.
fn flash_purpose(session: &Session) -> String {
    format!("flash {}", session.form_token)
}

impl Visit {
    pub async fn new(
        app: Arc<App>,
        session: Session,
        jar: Jar,
        head: &Parts,
        body: &[u8],
    ) -> Answer<Self> {
        let query = Fields::parse(head.uri.query().unwrap_or_default().as_bytes());
        let named = Some(query.get("tenant")).filter(|id| !id.is_empty()).map(str::parse);
        let flash: Option<Flash> = match jar.get(FLASH).filter(|_| head.method.is_safe()) {
            Some(held) => app.unseal(&flash_purpose(&session), &held).await?,
            None => None,
        };
        Ok(Self(Arc::new(Request {
            named: named.transpose().map_err(|reason| Invalid::new("tenant", reason)),
            flash: flash.filter(|flash| app.now() < flash.until),
            path: head.uri.path().into(),
            query: query.without("tenant"),
            form: Fields::parse(body),
            app,
            session,
            jar,
        })))
    }

    /// The visitor in the tenant that the page is about, if they hold `permission` there.
    pub fn needs(&self, permission: Permission) -> Answer<Actor> {
        let caller = self.session.caller.clone();
        Ok(Actor { tenant: caller.authorize(self.named.clone()?, permission)?, caller })
    }

    /// The same for what concerns the whole installation.
    pub fn needs_operator(&self) -> Answer<Actor> {
        let Actor { caller, .. } = self.needs(Permission::Admin)?;
        caller.require_platform("do this")?;
        Ok(Actor { caller, tenant: Scope::platform() })
    }

    pub fn can(&self, permission: Permission) -> bool {
        self.session.caller.require(permission).is_ok()
    }

    pub fn is_platform(&self) -> bool {
        self.session.caller.tenant.is_none()
    }

    pub fn is_operator(&self) -> bool {
        self.is_platform() && self.can(Permission::Admin)
    }

    pub fn tenant(&self) -> TenantId {
        self.session.caller.tenant.clone().or(self.named.clone().ok().flatten()).unwrap_or_default()
    }

    /// The address of a page in this tenant. That is in the URL, so two tabs can hold two tenants.
    pub fn href(&self, path: &str) -> String {
        match &self.named {
            Ok(Some(tenant)) if self.is_platform() => self.rooted(&links::in_tenant(path, tenant)),
            _ => self.rooted(path),
        }
    }

    pub fn rooted(&self, path: &str) -> String {
        self.app.config().public_url.rooted(path)
    }

    /// This page with another query.
    pub fn here_with(&self, query: &Fields) -> String {
        query
            .filled()
            .fold(self.path.clone(), |path, (name, value)| links::with(&path, name, value))
    }

    /// The part of a list that the URL asks for.
    pub fn window(&self) -> Window {
        let after = Some(self.query.get("after"))
            .filter(|it| it.is_ascii() && (1..=300).contains(&it.len()));
        Window { after: after.map(str::to_owned), hurried: true, ..Window::newest(ROWS) }
    }

    /// Ends an action, on the page that its form was on.
    pub async fn back(&self, message: impl Display) -> Answer {
        self.then(local_path(self.form.get("back")).unwrap_or(links::OVERVIEW), message).await
    }

    /// Ends an action on another page, so that reloading does not repeat it.
    pub async fn then(&self, path: &str, message: impl Display) -> Answer {
        self.reveal(path, message, None).await
    }

    pub async fn reveal(
        &self,
        path: &str,
        message: impl Display,
        secret: Option<String>,
    ) -> Answer {
        let flash = Flash { message: message.to_string(), secret, until: self.app.now() + MINUTE };
        let held = self.app.seal(&flash_purpose(&self.session), &flash).await?;
        Ok((self.jar.set(FLASH, Some(held)), Redirect::to(&self.href(path))).into_response())
    }
}
