//! Sources: the endpoints that providers send to.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::Scope;
use crate::event::EventType;
use crate::id::SourceId;
use crate::input::{Invalid, Patch, ensure, in_range, required};
use crate::sealed::{MASK, Sealed, check_unmasked};
use crate::time::{Time, Timer};

const DEFAULT_RATE_LIMIT: u32 = 30_000;

/// A provider's own settings, such as the header that holds its signature.
pub type SourceConfig = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    pub tenant: Scope,
    pub id: SourceId,
    pub profile: Profile,
    /// Its [`SourceSecrets`]. Deleting the source destroys them.
    pub secrets: Option<Sealed>,
    pub created_at: Time,
    pub updated_at: Time,
    /// For deleting the old secret.
    pub timer: Option<Timer>,
}

/// What a user chooses about a source, apart from its secrets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Profile {
    pub name: String,
    pub provider: String,
    pub rate_limit: Option<NonZeroU32>,
}

/// In the clear. They are stored only sealed, and have no `Debug`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceSecrets {
    pub secret: String,
    /// The secret before the last rotation, and when it stops being accepted.
    pub previous: Option<(String, Time)>,
    /// Sealed too, since it can hold a second secret.
    pub config: SourceConfig,
}

impl Source {
    pub fn is_deleted(&self) -> bool {
        self.secrets.is_none()
    }

    /// The type of an event that its provider calls `name`.
    pub fn event_type(&self, name: Option<&str>) -> EventType {
        let name = name.map(str::trim).filter(|name| !name.is_empty()).unwrap_or("received");
        let name: String = name.chars().take(160).collect();
        EventType::coerce(&format!("inbound.{}.{name}", self.profile.name))
            .expect("both parts are short")
    }
}

impl SourceSecrets {
    /// Newest first.
    pub fn accepted(&self, now: Time) -> impl Iterator<Item = &str> {
        let previous = self.previous.iter().filter(move |(_, until)| now < *until);
        [&*self.secret].into_iter().chain(previous.map(|(secret, _)| &**secret))
    }

    /// Repeating a rotation must not push out the secret that the provider still uses.
    pub fn rotate(&mut self, secret: &str, overlap: Duration, now: Time) {
        if self.secret != secret {
            self.previous =
                Some((std::mem::replace(&mut self.secret, secret.into()), now + overlap));
        }
        self.previous.take_if(|_| overlap.is_zero());
    }

    pub fn masked_config(&self) -> SourceConfig {
        let shown = |(name, value): (&String, &String)| {
            let secret = name.ends_with("Token") || name.ends_with("Secret");
            (name.clone(), if secret { MASK.to_owned() } else { value.clone() })
        };
        self.config.iter().map(shown).collect()
    }
}

/// A provider's secret as it was pasted, without the white space around it.
pub fn pasted_secret(text: &str) -> Result<&str, Invalid> {
    let secret = text.trim();
    ensure((1..=4096).contains(&secret.len()), "secret", "must be 1 to 4096 bytes")?;
    ensure(secret != MASK, "secret", "is masked; send the secret itself")?;
    Ok(secret)
}

/// A source's fields. A new one needs `name`, `provider` and `secret`. In a change, a field left
/// out stays, null restores its default, and `config` merges by key.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = SourceIn)]
pub struct SourcePatch {
    /// One segment of a type: its events are `inbound.<name>.<the provider's type>`.
    name: Option<String>,
    #[schema(example = "stripe")]
    provider: Option<String>,
    /// The provider's signing secret or public key. Changing it here ends the old one at once.
    secret: Option<String>,
    /// The provider's own settings. Those named `…Token` or `…Secret` are masked when read.
    #[serde(default)]
    #[schema(value_type = Option<BTreeMap<String, Option<String>>>)]
    config: Patch<BTreeMap<String, Option<String>>>,
    /// Verified requests in each minute, by default 30,000. 0 is no limit.
    #[serde(default)]
    #[schema(value_type = Option<u32>)]
    rate_limit_per_minute: Patch<u32>,

    #[serde(default, rename = "id")]
    #[schema(value_type = Value, read_only)]
    _id: IgnoredAny,
    #[serde(default, rename = "url")]
    #[schema(value_type = Value, read_only)]
    _url: IgnoredAny,
    #[serde(default, rename = "previousSecretExpiresAt")]
    #[schema(value_type = Value, read_only)]
    _previous_secret_expires_at: IgnoredAny,
    #[serde(default, rename = "createdAt")]
    #[schema(value_type = Value, read_only)]
    _created_at: IgnoredAny,
    #[serde(default, rename = "updatedAt")]
    #[schema(value_type = Value, read_only)]
    _updated_at: IgnoredAny,
}

impl SourcePatch {
    /// The source that results from applying this to `old`, or to nothing. Its provider has yet to
    /// check the secret and the config.
    pub fn apply(
        self,
        old: Option<(Profile, SourceSecrets)>,
    ) -> Result<(Profile, SourceSecrets), Invalid> {
        let (old, secrets) = old.unzip();
        let name = required("name", self.name.or(old.as_ref().map(|old| old.name.clone())))?;
        let one_segment =
            name.len() <= 64 && !name.contains('.') && name.parse::<EventType>().is_ok();
        ensure(one_segment, "name", "must be 1 to 64 letters, digits, `_` and `-`")?;
        let provider =
            required("provider", self.provider.or(old.as_ref().map(|old| old.provider.clone())))?;
        let limit = old.map(|old| old.rate_limit.map_or(0, NonZeroU32::get));
        let limit = self.rate_limit_per_minute.over(limit).unwrap_or(DEFAULT_RATE_LIMIT);
        let rate_limit = NonZeroU32::new(in_range("rateLimitPerMinute", limit, 0..=10_000_000)?);

        let mut secrets = match (self.secret.filter(|secret| secret != MASK), secrets) {
            (None, Some(kept)) => kept,
            (new, old) => SourceSecrets {
                secret: pasted_secret(&required("secret", new)?)?.into(),
                previous: None,
                config: old.map(|old| old.config).unwrap_or_default(),
            },
        };
        match self.config {
            Patch::Keep => {}
            Patch::Clear => secrets.config.clear(),
            Patch::Set(changes) => {
                changes.into_iter().try_for_each(|change| merge(&mut secrets.config, change))?
            }
        }
        Ok((Profile { name, provider: provider.trim().to_lowercase(), rate_limit }, secrets))
    }
}

fn merge(
    config: &mut SourceConfig,
    (name, value): (String, Option<String>),
) -> Result<(), Invalid> {
    let field = format!("config.{name}");
    match value.as_deref().map(str::trim) {
        None => drop(config.remove(&name)),
        Some(MASK) => {
            ensure(config.contains_key(&name), &field, "is masked, but no value is stored")?
        }
        Some(value) => {
            ensure((1..=1024).contains(&value.len()), &field, "must be 1 to 1024 bytes, or null")?;
            check_unmasked(&field, value)?;
            config.insert(name, value.into());
        }
    }
    Ok(())
}
