//! Tenants, API keys, and the [`Scope`] without which nothing stored can be reached.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::{KeyId, base32, digest, random_bytes};
use crate::sparse::is_default;
use crate::text::text_type;
use crate::time::Time;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TenantId(Arc<str>);

text_type!(TenantId, "1 to 128 letters, digits and `_-.:@`.", "acme");

impl Default for TenantId {
    fn default() -> Self {
        Self("default".into())
    }
}

impl FromStr for TenantId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.:@".contains(&byte);
        if (1..=128).contains(&text.len()) && text.bytes().all(allowed) {
            Ok(Self(text.into()))
        } else {
            Err("a tenant ID is 1 to 128 letters, digits and `_-.:@`")
        }
    }
}

impl fmt::Display for TenantId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The right to touch one tenant's data. Every stored key is built from one.
///
/// It cannot be made from a [`TenantId`]. It comes from [`Caller::authorize`], or out of a message
/// or record that Hookloft wrote itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Scope(pub(crate) TenantId);

impl Scope {
    /// The operator's own tenant, for what belongs to no customer.
    pub fn platform() -> Self {
        Self(TenantId("_platform".into()))
    }

    /// Any tenant, for a platform key.
    pub fn for_operator(caller: &Caller, tenant: TenantId) -> Result<Self, Denied> {
        caller.require_platform("act on another tenant").map(|()| Self(tenant))
    }

    pub fn tenant(&self) -> &TenantId {
        &self.0
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.0.as_bytes()
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub enum Permission {
    #[serde(rename = "webhooks.view")]
    View,
    #[serde(rename = "webhooks.manage")]
    Manage,
    #[serde(rename = "webhooks.secrets")]
    Secrets,
    #[serde(rename = "webhooks.test")]
    Test,
    #[serde(rename = "webhooks.admin")]
    Admin,
    #[serde(rename = "events.publish")]
    Publish,
    #[serde(rename = "keys.manage")]
    Keys,
}

impl Permission {
    pub const ALL: [Self; 7] = [
        Self::View,
        Self::Manage,
        Self::Secrets,
        Self::Test,
        Self::Admin,
        Self::Publish,
        Self::Keys,
    ];
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// An API key as it is stored: the key itself is not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApiKey {
    pub id: KeyId,
    pub name: String,
    pub hash: KeyHash,
    pub caller: Caller,
    pub created_at: Time,
    /// A portal link, which signs a browser in and is no use at the API.
    #[serde(default, skip_serializing_if = "is_default")]
    pub portal: bool,
}

impl ApiKey {
    /// A new key, and the text that its holder presents.
    pub fn issue(name: String, mut caller: Caller, now: Time) -> (Self, String) {
        let id = KeyId::new(now);
        let text = format!("hl_{id}_{}", base32(&random_bytes::<30>()));
        caller.key = Some(id);
        (Self { id, name, hash: KeyHash::of(&text), caller, created_at: now, portal: false }, text)
    }

    /// The key that `text` claims to be.
    pub fn claimed_id(text: &str) -> Option<KeyId> {
        text.strip_prefix("hl_")?.rsplit_once('_')?.0.parse().ok()
    }
}

/// Timing a comparison of two of these reveals something of a hash, and so nothing of a key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyHash(String);

impl KeyHash {
    pub fn of(text: &str) -> Self {
        Self(base32(&digest(&[text.as_bytes()])))
    }
}

/// What the holder of a key may do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Caller {
    /// `None` for the key that the installation was started with.
    pub key: Option<KeyId>,
    /// `None` for a platform key.
    pub tenant: Option<TenantId>,
    pub permissions: BTreeSet<Permission>,
    pub expires_at: Option<Time>,
}

/// A caller, authorised in one tenant.
#[derive(Clone, Debug)]
pub struct Actor {
    pub caller: Caller,
    pub tenant: Scope,
}

/// Why a known key may not do what it asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Denied {
    #[error("this key lacks the permission `{0}`")]
    Permission(Permission),
    #[error("this key belongs to another tenant than Hookloft-Tenant names; leave the header out")]
    OtherTenant,
    #[error("only a platform key may {0}")]
    PlatformOnly(&'static str),
    #[error("expiresAt: a key cannot outlive the key that makes it, which expires at {0}")]
    Outlives(Time),
}

impl Caller {
    /// A platform key with every permission.
    pub fn administrator() -> Self {
        Self { key: None, tenant: None, permissions: Permission::ALL.into(), expires_at: None }
    }

    /// The tenant to act in, if this caller holds `permission` there.
    pub fn authorize(
        &self,
        named: Option<TenantId>,
        permission: Permission,
    ) -> Result<Scope, Denied> {
        self.require(permission)?;
        match (&self.tenant, named) {
            (Some(own), Some(named)) if *own != named => Err(Denied::OtherTenant),
            (own, named) => Ok(Scope(own.clone().or(named).unwrap_or_default())),
        }
    }

    pub fn require(&self, permission: Permission) -> Result<(), Denied> {
        self.permissions.contains(&permission).then_some(()).ok_or(Denied::Permission(permission))
    }

    pub fn require_platform(&self, action: &'static str) -> Result<(), Denied> {
        self.tenant.is_none().then_some(()).ok_or(Denied::PlatformOnly(action))
    }

    /// Checks that `other` holds nothing that this caller does not.
    pub fn covers(&self, other: &Self) -> Result<(), Denied> {
        if other.tenant.is_none() {
            self.require_platform("make a platform key")?;
        }
        if let Some(own) =
            self.expires_at.filter(|own| other.expires_at.is_none_or(|other| other > *own))
        {
            return Err(Denied::Outlives(own));
        }
        other.permissions.iter().try_for_each(|permission| self.require(*permission))
    }
}
