//! Signing a browser in to the console, with a key or a portal link.
//!
//! A session is not stored. The browser holds the key, sealed, and each request checks that key as
//! the API would, so revoking it ends the session.

use std::collections::BTreeSet;
use std::time::Duration;

use hookloft_domain::access::{Actor, ApiKey, Caller, Permission, Scope};
use hookloft_domain::id::{KeyId, base32};
use hookloft_domain::input::in_range;
use hookloft_domain::sealed::Sealed;
use hookloft_domain::time::{HOUR, SECOND, Time};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::keys::Holder;
use crate::{App, Error, NewKey, Page, Result, Window, links};

const LONGEST_SESSION: Duration = HOUR.saturating_mul(12);
const SESSION: &str = "session";
const OPERATOR_LINK: &str = "operator link";
const ENDED: Error = Error::Unauthenticated("the session has ended");

/// A link that signs a browser in to the acting tenant's console.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewPortalLink {
    /// No more than the key that makes it holds.
    pub permissions: BTreeSet<Permission>,
    /// Up to 30 days, by default an hour. It never outlives the key that makes it.
    pub expires_in_seconds: Option<u32>,
}

/// What a browser holds.
#[derive(Serialize, Deserialize)]
struct Pass {
    /// `None` is the operator at the machine that `hookloft dev` runs on.
    key: Option<String>,
    until: Time,
}

pub struct Session {
    pub caller: Caller,
    /// It came from a portal link.
    pub portal: bool,
    /// The sites that may show it in a frame.
    pub frame_origins: Vec<String>,
    /// What each of its forms must carry, and another site cannot know.
    pub form_token: String,
}

impl App {
    /// Gives the link, and its URL this once.
    pub async fn create_portal_link(
        &self,
        actor: &Actor,
        new: NewPortalLink,
    ) -> Result<(ApiKey, String)> {
        let seconds =
            in_range("expiresInSeconds", new.expires_in_seconds.unwrap_or(3600), 1..=30 * 86_400)?;
        let expiry = self.now() + SECOND * seconds;
        let key = NewKey {
            name: "Portal link".into(),
            permissions: new.permissions,
            platform: false,
            expires_at: Some(actor.caller.expires_at.map_or(expiry, |own| own.min(expiry))),
        };
        let (link, token) = self.issue(actor, key, true).await?;
        Ok((link, self.url(&links::enter(&token))))
    }

    /// Those that have not expired.
    pub async fn portal_links(&self, tenant: &Scope, window: Window) -> Result<Page<ApiKey>> {
        Ok(self.store.portal_links(tenant, &window).await?)
    }

    pub async fn revoke_portal_link(&self, actor: &Actor, id: KeyId) -> Result<()> {
        self.revoke(actor, id, true).await
    }

    /// A URL that signs in with every permission, for twelve hours.
    pub async fn operator_link(&self) -> Result<String> {
        let Sealed(token) = self.seal(OPERATOR_LINK, &self.pass(None)).await?;
        Ok(self.url(&links::enter(&token)))
    }

    /// Starts a session with an API key, and gives what the browser is to hold.
    pub async fn sign_in(&self, key: &str) -> Result<Sealed> {
        self.authenticate(key).await?;
        self.seal(SESSION, &self.pass(Some(key))).await
    }

    /// The same with a link's token. An API key is refused: it must not be put in a URL.
    pub async fn enter(&self, token: &str) -> Result<Sealed> {
        let pass = match self.unseal(OPERATOR_LINK, &Sealed(token.into())).await? {
            Some(pass) => pass,
            None if self.recognise(token).await?.portal => self.pass(Some(token)),
            None => return Err(ENDED),
        };
        self.seal(SESSION, &pass).await
    }

    pub async fn resume(&self, held: &Sealed) -> Result<Session> {
        let pass: Option<Pass> = self.unseal(SESSION, held).await?;
        let Holder { caller, portal } =
            match pass.filter(|pass| self.now() < pass.until).ok_or(ENDED)?.key {
                Some(key) => self.recognise(&key).await?,
                None => Holder { caller: Caller::administrator(), portal: false },
            };
        Ok(Session {
            caller,
            portal,
            frame_origins: if portal { self.portal_origins().await? } else { Vec::new() },
            form_token: base32(&self.store.cipher().await?.mark(held.0.as_bytes())),
        })
    }

    pub async fn portal_origins(&self) -> Result<Vec<String>> {
        Ok(self.store.recent_tenant(&Scope::platform()).await?.installation.portal_origins.clone())
    }

    /// Encrypts something for a browser to hold.
    pub async fn seal(&self, purpose: &str, value: &impl Serialize) -> Result<Sealed> {
        Ok(self.store.cipher().await?.seal_for(&format!("browser {purpose}"), value))
    }

    /// `None` unless it was sealed for this `purpose`.
    pub async fn unseal<T: DeserializeOwned>(
        &self,
        purpose: &str,
        held: &Sealed,
    ) -> Result<Option<T>> {
        Ok(self.store.cipher().await?.open_for(&format!("browser {purpose}"), held).ok())
    }

    fn pass(&self, key: Option<&str>) -> Pass {
        Pass { key: key.map(str::to_owned), until: self.now() + LONGEST_SESSION }
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("{}{path}", self.config.public_url)
    }
}
