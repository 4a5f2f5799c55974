//! A webhook's secrets in the clear. They are stored only sealed, and have no `Debug`.

use std::collections::BTreeMap;
use std::time::Duration;

use hookloft_signing::Secret;
use serde::{Deserialize, Serialize};

use super::Auth;
use crate::input::{Invalid, ensure};
use crate::sealed::MASK;
use crate::time::Time;

/// Each secret adds a signature to every request, and receivers limit their headers.
const MAX_OLD_SECRETS: usize = 9;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct OldSecret {
    secret: String,
    expires_at: Time,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Credentials {
    /// The newest signing secret, as `whsec_…`.
    pub secret: String,
    /// Newest first.
    old: Vec<OldSecret>,
    pub headers: BTreeMap<String, String>,
    pub auth: Option<Auth>,
}

impl Credentials {
    pub fn generate() -> Self {
        Self {
            secret: Secret::generate().reveal(),
            old: Vec::new(),
            headers: BTreeMap::new(),
            auth: None,
        }
    }

    /// Replaces the secret with one from another system.
    pub fn import(&mut self, text: &str) -> Result<(), Invalid> {
        let secret: Secret = text.parse().map_err(|error| Invalid::new("secret", error))?;
        let fits = (24..=75).contains(&secret.as_bytes().len());
        ensure(fits, "secret", "must be `whsec_` and 24 to 75 bytes in base64")?;
        self.secret = secret.reveal();
        Ok(())
    }

    /// Makes `secret` the newest. The one it replaces signs for `overlap` more; with no overlap,
    /// every old secret is revoked.
    pub fn rotate(&mut self, secret: &str, overlap: Duration, now: Time) -> Result<(), Invalid> {
        self.drop_expired(now);
        let replaced = std::mem::replace(&mut self.secret, secret.to_owned());
        self.old.insert(0, OldSecret { secret: replaced, expires_at: now + overlap });
        if overlap.is_zero() {
            self.old.clear();
        }
        let crowded =
            "ten secrets are signing already; wait for one to expire, or send 0 to revoke them";
        ensure(self.old.len() <= MAX_OLD_SECRETS, "overlapSeconds", crowded)
    }

    pub fn drop_expired(&mut self, now: Time) {
        self.old.retain(|old| old.expires_at > now);
    }

    /// When the next old secret is to be deleted.
    pub fn next_expiry(&self) -> Option<Time> {
        self.old.iter().map(|old| old.expires_at).min()
    }

    /// The secrets that sign at `now`, newest first.
    pub fn signing(&self, now: Time) -> Vec<Secret> {
        let old = self.old.iter().filter(|old| old.expires_at > now).map(|old| &old.secret);
        [&self.secret].into_iter().chain(old).filter_map(|text| text.parse().ok()).collect()
    }

    /// Enough of the secret to tell which one a receiver has.
    pub fn masked_secret(&self) -> String {
        let key = self.secret.trim_end_matches('=');
        format!("whsec_{MASK}{}", &key[key.len() - 4..])
    }

    /// Every value that must not be stored if a receiver repeats it.
    pub fn values(&self) -> Vec<String> {
        let signing = [&self.secret].into_iter().chain(self.old.iter().map(|old| &old.secret));
        let keys =
            signing.map(|text| text.trim_start_matches("whsec_").trim_end_matches('=').to_owned());
        let auth = self
            .auth
            .iter()
            .flat_map(|auth| auth.header().into_iter().chain([auth.secret().to_owned()]));
        keys.chain(self.headers.values().cloned()).chain(auth).collect()
    }
}
