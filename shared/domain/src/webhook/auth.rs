//! How Hookloft authenticates to a receiver.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::headers::{NOTHING_MASKED, SEND_AGAIN, check_header_value};
use crate::input::{Invalid, Patch, ensure};
use crate::sealed::{MASK, check_unmasked};

/// How Hookloft authenticates to the receiver. The secret part is masked when read.
#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "camelCase", deny_unknown_fields)]
pub enum Auth {
    Basic {
        username: String,
        password: String,
    },
    Bearer {
        token: String,
    },
    /// Client credentials. A token is reused until it expires, or the receiver answers 401.
    #[serde(rename_all = "camelCase")]
    Oauth2 {
        token_url: String,
        client_id: String,
        client_secret: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        scope: Option<String>,
    },
}

/// The value of an `Authorization` header.
pub fn basic(username: &str, password: &str) -> String {
    format!("Basic {}", STANDARD.encode(format!("{username}:{password}")))
}

impl Auth {
    /// The value of the `Authorization` header, unless a token must be fetched for it.
    pub fn header(&self) -> Option<String> {
        match self {
            Self::Basic { username, password } => Some(basic(username, password)),
            Self::Bearer { token } => Some(format!("Bearer {token}")),
            Self::Oauth2 { .. } => None,
        }
    }

    pub fn secret(&self) -> &str {
        let (Self::Basic { password: secret, .. }
        | Self::Bearer { token: secret }
        | Self::Oauth2 { client_secret: secret, .. }) = self;
        secret
    }

    pub fn with_secret(mut self, value: &str) -> Self {
        let (Self::Basic { password: secret, .. }
        | Self::Bearer { token: secret }
        | Self::Oauth2 { client_secret: secret, .. }) = &mut self;
        value.clone_into(secret);
        self
    }

    /// Where its secret goes, if that is not the receiver.
    fn token_origin(&self) -> Option<url::Origin> {
        let Self::Oauth2 { token_url, .. } = self else { return None };
        Some(Url::parse(token_url).ok()?.origin())
    }

    /// Applies a change. `moved` says that the receiver has moved to another origin, and `accept`
    /// is the rule for URLs.
    pub(super) fn merge(
        patch: Patch<Self>,
        old: Option<Self>,
        moved: bool,
        accept: impl Fn(&str) -> Result<Url, String>,
    ) -> Result<Option<Self>, Invalid> {
        let kept = patch.is_keep();
        let Some(auth) = patch.over(old.clone()) else { return Ok(None) };
        check_unmasked("auth", auth.secret())?;
        let masked = auth.secret() == MASK;
        ensure(!(moved && (kept || masked)), "auth", SEND_AGAIN)?;
        let mut auth = match old {
            _ if !masked => auth,
            Some(old) if std::mem::discriminant(&old) == std::mem::discriminant(&auth) => {
                let send_again = "`tokenUrl` moved to another origin, so send the secret again";
                ensure(old.token_origin() == auth.token_origin(), "auth.clientSecret", send_again)?;
                auth.with_secret(old.secret())
            }
            _ => return Err(Invalid::new("auth", NOTHING_MASKED)),
        };
        match &mut auth {
            Self::Basic { username, .. } => {
                ensure(!username.contains(':'), "auth.username", "must not hold `:`")?
            }
            Self::Bearer { token } => pasted("auth.token", token)?,
            Self::Oauth2 { token_url, client_id, client_secret, scope } => {
                *token_url =
                    accept(token_url).map_err(|why| Invalid::new("auth.tokenUrl", why))?.into();
                pasted("auth.clientId", client_id)?;
                pasted("auth.clientSecret", client_secret)?;
                scope.take_if(|scope| scope.trim().is_empty());
                scope.iter_mut().try_for_each(|scope| pasted("auth.scope", scope))?;
            }
        }
        auth.header().iter().try_for_each(|header| check_header_value("auth", header))?;
        Ok(Some(auth))
    }
}

/// Drops the white space that came with a value when it was copied.
fn pasted(field: &str, value: &mut String) -> Result<(), Invalid> {
    *value = value.trim().to_owned();
    ensure(!value.is_empty(), field, "must not be empty")?;
    ensure(value.len() <= 8192, field, "must be at most 8192 bytes")
}
