//! What users set up: webhooks, sources, event types, settings and keys.

use hookloft_domain::access::{ApiKey, Scope, TenantId};
use hookloft_domain::catalog::DeclaredType;
use hookloft_domain::event::EventType;
use hookloft_domain::id::{KeyId, SourceId, WebhookId};
use hookloft_domain::retention::LONGEST;
use hookloft_domain::settings::{Installation, TenantSettings};
use hookloft_domain::source::Source;
use hookloft_domain::time::{SECOND, Time, Timer};
use hookloft_domain::webhook::{State, Webhook};
use serde::{Deserialize, Serialize};

use super::{Key, Record};
use crate::Subject;

/// The partition that one query reads a tenant's whole configuration from.
pub(crate) fn configuration(tenant: &Scope) -> String {
    format!("config#{tenant}")
}

impl Key<Webhook> {
    pub fn webhook(tenant: &Scope, id: WebhookId) -> Self {
        Self::new(configuration(tenant), id)
    }
}

impl Record for Webhook {
    fn key(&self) -> Key<Self> {
        Key::webhook(&self.tenant, self.id)
    }

    /// A deleted webhook stays for as long as its log can.
    fn expires_at(&self) -> Option<Time> {
        let State::Deleted { since } = self.state else { return None };
        Some(since + LONGEST)
    }

    fn timer(&self) -> Option<(&Scope, Subject, Timer)> {
        Some((&self.tenant, Subject::Webhook(self.id), self.timer?))
    }

    fn configures(&self) -> Option<&Scope> {
        Some(&self.tenant)
    }
}

impl Key<Source> {
    pub fn source(tenant: &Scope, id: SourceId) -> Self {
        Self::new(configuration(tenant), id)
    }
}

impl Record for Source {
    fn key(&self) -> Key<Self> {
        Key::source(&self.tenant, self.id)
    }

    /// A deleted source stays for as long as its receipts can.
    fn expires_at(&self) -> Option<Time> {
        self.is_deleted().then(|| self.updated_at + LONGEST)
    }

    fn timer(&self) -> Option<(&Scope, Subject, Timer)> {
        Some((&self.tenant, Subject::Source(self.id), self.timer?))
    }

    fn configures(&self) -> Option<&Scope> {
        Some(&self.tenant)
    }
}

pub(crate) const DECLARED_TYPE: &str = "type#";

impl Key<DeclaredType> {
    pub fn declared_type(event_type: &EventType) -> Self {
        Self::new(configuration(&Scope::platform()), format_args!("{DECLARED_TYPE}{event_type}"))
    }
}

impl Record for DeclaredType {
    fn key(&self) -> Key<Self> {
        Key::declared_type(&self.event_type)
    }

    fn configures(&self) -> Option<&Scope> {
        Some(&self.tenant)
    }
}

pub(crate) const SETTINGS: &str = "settings";

impl Key<TenantSettings> {
    pub fn settings(tenant: &Scope) -> Self {
        Self::new(configuration(tenant), SETTINGS)
    }
}

impl Record for TenantSettings {
    fn key(&self) -> Key<Self> {
        Key::settings(&self.tenant)
    }

    fn configures(&self) -> Option<&Scope> {
        Some(&self.tenant)
    }
}

/// Its item's revision changes with every change to the tenant's configuration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ConfigVersion {
    pub tenant: Scope,
}

impl Record for ConfigVersion {
    fn key(&self) -> Key<Self> {
        Key::new(format!("tenant#{}", self.tenant), &self.tenant)
    }
}

impl Key<Installation> {
    pub fn installation() -> Self {
        Self::new("installation", SETTINGS)
    }
}

impl Record for Installation {
    fn key(&self) -> Key<Self> {
        Key::installation()
    }
}

/// A tenant that has changed something, or has had an event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownTenant {
    pub tenant: Scope,
}

pub(crate) const TENANTS: &str = "tenants";

impl Record for KnownTenant {
    fn key(&self) -> Key<Self> {
        Key::new(TENANTS, &self.tenant)
    }
}

/// `None` is the list of platform keys.
pub(crate) fn api_keys(tenant: Option<&TenantId>) -> String {
    tenant.map_or_else(|| "keys".to_owned(), |tenant| format!("keys#{tenant}"))
}

pub(crate) fn portal_links(tenant: &TenantId) -> String {
    format!("links#{tenant}")
}

impl Key<ApiKey> {
    /// A key is found before its tenant is known, so this takes no scope.
    pub fn api_key(id: KeyId) -> Self {
        Self::new(format!("key#{id}"), id)
    }
}

impl Record for ApiKey {
    fn key(&self) -> Key<Self> {
        Key::api_key(self.id)
    }

    fn list(&self) -> Option<String> {
        Some(match &self.caller.tenant {
            Some(tenant) if self.portal => portal_links(tenant),
            tenant => api_keys(tenant.as_ref()),
        })
    }

    /// A key that has expired stays, so that its holder can be told so. Links are too many for that.
    fn expires_at(&self) -> Option<Time> {
        self.caller.expires_at.filter(|_| self.portal).map(|expiry| expiry + SECOND)
    }
}
