//! A tenant's whole configuration, cached by version.
//!
//! Each use reads the version consistently, usually in a call that was being made anyway. So a
//! change that was answered applies to everything that starts afterwards, in every process.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hookloft_domain::access::Scope;
use hookloft_domain::catalog::DeclaredType;
use hookloft_domain::event::EventType;
use hookloft_domain::id::{SourceId, WebhookId};
use hookloft_domain::settings::{Installation, TenantSettings};
use hookloft_domain::source::Source;
use hookloft_domain::time::Time;
use hookloft_domain::webhook::{Disposition, Webhook};
use quick_cache::Weighter;

use crate::item::{Attributes, text};
use crate::layout::{self, ConfigVersion};
use crate::{Found, Key, Reads, Record, Result, Row, Store};

/// Roughly how many webhooks are kept in memory.
const CACHED_WEBHOOKS: u64 = 20_000;

/// How long [`Store::recent_tenant`] goes without reading the version.
const LEASE: Duration = Duration::from_millis(250);

/// The same for [`Store::recent_catalog`] while no schema is enforced, so that an installation which
/// enforces none does not pay to find that out for each event.
const IDLE_CATALOG_LEASE: Duration = Duration::from_secs(3);

/// The revision at which each tenant was last loaded.
pub(crate) type Loaded = quick_cache::sync::Cache<Scope, Option<String>>;
pub(crate) type Recent = quick_cache::sync::Cache<Scope, (Time, Tenant)>;

pub(crate) struct Configuration {
    settings: TenantSettings,
    webhooks: BTreeMap<WebhookId, Arc<Webhook>>,
    sources: BTreeMap<SourceId, Source>,
    /// Only the platform has any.
    declared: BTreeMap<EventType, DeclaredType>,
    /// The earliest of their `enforced_since`.
    enforcing_since: Option<Time>,
}

/// A tenant as it was at one moment.
#[derive(Clone)]
pub struct Tenant {
    configuration: Arc<Configuration>,
    pub installation: Arc<Installation>,
    /// Whether both its own switch and the installation's are on.
    pub switched_on: bool,
}

impl Tenant {
    pub fn scope(&self) -> &Scope {
        &self.settings().tenant
    }

    pub fn settings(&self) -> &TenantSettings {
        &self.configuration.settings
    }

    /// Deleted webhooks are among them.
    pub fn webhooks(&self) -> impl Iterator<Item = &Arc<Webhook>> {
        self.configuration.webhooks.values()
    }

    pub fn webhook(&self, id: WebhookId) -> Option<&Arc<Webhook>> {
        self.configuration.webhooks.get(&id)
    }

    /// Deleted sources are among them.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.configuration.sources.values()
    }

    pub fn live_source(&self, id: SourceId) -> Option<&Source> {
        self.configuration.sources.get(&id).filter(|source| !source.is_deleted())
    }

    pub fn declared_types(&self) -> &BTreeMap<EventType, DeclaredType> {
        &self.configuration.declared
    }

    pub fn disposition(&self, id: WebhookId, now: Time) -> Disposition {
        self.webhook(id)
            .map_or(Disposition::Deleted, |webhook| webhook.disposition(self.switched_on, now))
    }
}

#[derive(Clone)]
pub(crate) struct ByWebhooks;

type Version = (Scope, Option<String>);

impl Weighter<Version, Arc<Configuration>> for ByWebhooks {
    fn weight(&self, _: &Version, configuration: &Arc<Configuration>) -> u64 {
        (1 + configuration.webhooks.len() + configuration.sources.len()) as u64
    }
}

pub(crate) type Cache = quick_cache::sync::Cache<Version, Arc<Configuration>, ByWebhooks>;

pub(crate) fn cache() -> Cache {
    // One shard, so that the largest tenant fits.
    let mut options = quick_cache::OptionsBuilder::new();
    let options =
        options.shards(1).estimated_items_capacity(1000).weight_capacity(CACHED_WEBHOOKS).build();
    Cache::with_options(
        options.expect("the options are complete"),
        ByWebhooks,
        Default::default(),
        Default::default(),
    )
}

fn version_key(tenant: &Scope) -> Key<ConfigVersion> {
    ConfigVersion { tenant: tenant.clone() }.key()
}

impl Reads {
    /// Adds what [`Store::tenant_from`] needs.
    pub fn add_tenant(&mut self, tenant: &Scope) {
        self.add(version_key(tenant));
        self.add(Key::installation());
    }
}

impl Store {
    pub async fn tenant(&self, tenant: &Scope) -> Result<Tenant> {
        let mut reads = Reads::default();
        reads.add_tenant(tenant);
        self.tenant_from(&self.read(reads).await?, tenant).await
    }

    /// A tenant as it was a moment ago, for paths that have no other read to share. Whoever changes
    /// what those depend on calls [`Self::outlast_readers`] before answering, so the promise holds.
    pub async fn recent_tenant(&self, scope: &Scope) -> Result<Tenant> {
        self.leased(scope, |_| LEASE).await
    }

    /// The platform's configuration, for the schemas that it enforces.
    pub async fn recent_catalog(&self) -> Result<Tenant> {
        let lease = |platform: &Tenant| {
            platform.configuration.enforcing_since.map_or(IDLE_CATALOG_LEASE, |_| LEASE)
        };
        self.leased(&Scope::platform(), lease).await
    }

    /// Waits until every [`Self::recent_catalog`] has the changes made so far.
    pub async fn outlast_catalog_readers(&self) -> Result<()> {
        let since = self.tenant(&Scope::platform()).await?.configuration.enforcing_since;
        let idle_leases = since.map(|since| (since + IDLE_CATALOG_LEASE).since(self.now()));
        tokio::time::sleep(LEASE + idle_leases.unwrap_or_default()).await;
        Ok(())
    }

    async fn leased(&self, scope: &Scope, lease: impl Fn(&Tenant) -> Duration) -> Result<Tenant> {
        let now = self.now();
        if let Some((_, tenant)) = self
            .recent
            .get(scope)
            .filter(|(read_at, tenant)| (*read_at..*read_at + lease(tenant)).contains(&now))
        {
            return Ok(tenant);
        }
        let tenant = Box::pin(self.tenant(scope)).await?;
        self.recent.insert(scope.clone(), (now, tenant.clone()));
        Ok(tenant)
    }

    pub async fn outlast_readers(&self) {
        tokio::time::sleep(LEASE).await;
    }

    pub async fn tenant_from(&self, found: &Found, tenant: &Scope) -> Result<Tenant> {
        let version = (tenant.clone(), found.row(version_key(tenant))?.revision);
        let configuration = match self.tenants.get(&version) {
            Some(cached) => cached,
            None => {
                let loading = Box::pin(self.load(tenant));
                let loaded = self.tenants.get_or_insert_async(&version, loading).await?;
                self.forget_all_but(version);
                loaded
            }
        };
        let installation = found.row(Key::installation())?.value.unwrap_or_default();
        let switched_on = installation.enabled && configuration.settings.enabled;
        Ok(Tenant { switched_on, configuration, installation: Arc::new(installation) })
    }

    /// Drops the version of a tenant that was loaded before this one.
    fn forget_all_but(&self, (tenant, revision): Version) {
        if let Some(old) = self.loaded.get(&tenant).filter(|old| *old != revision) {
            self.tenants.remove(&(tenant.clone(), old));
        }
        self.loaded.insert(tenant, revision);
    }

    async fn load(&self, tenant: &Scope) -> Result<Arc<Configuration>> {
        let query =
            self.parts.dynamo.query().table_name(&self.parts.state_table).consistent_read(true);
        let query = query
            .key_condition_expression("pk = :partition")
            .expression_attribute_values(":partition", text(layout::configuration(tenant)));
        let mut loaded = Configuration {
            settings: TenantSettings::new(tenant),
            webhooks: BTreeMap::new(),
            sources: BTreeMap::new(),
            declared: BTreeMap::new(),
            enforcing_since: None,
        };
        let mut items = query.into_paginator().items().send();
        while let Some(item) = items.try_next().await? {
            if item.text("sk") == Some(layout::SETTINGS) {
                loaded.settings = Row::decode(&item, self.now())?.value.unwrap_or(loaded.settings);
            } else if item.required("sk")?.starts_with(layout::DECLARED_TYPE) {
                let declared = Row::<DeclaredType>::decode(&item, self.now())?.value;
                loaded.declared.extend(declared.map(|it| (it.event_type.clone(), it)));
            } else if let Ok(id) = item.required("sk")?.parse::<SourceId>() {
                loaded
                    .sources
                    .extend(Row::decode(&item, self.now())?.value.map(|source| (id, source)));
            } else if let Some(webhook) = Row::<Webhook>::decode(&item, self.now())?.value {
                loaded.webhooks.insert(webhook.id, Arc::new(webhook));
            }
        }
        loaded.enforcing_since = loaded.declared.values().filter_map(|it| it.enforced_since).min();
        Ok(Arc::new(loaded))
    }
}
