//! The use cases that the API, the console and the workers share, as methods of [`App`].
//!
//! To follow one event, read `publish` or `inbound`, then `fanout`, then `dispatch`.

mod alerts;
mod audit;
mod catalog;
mod config;
mod deliveries;
mod dispatch;
mod error;
mod events;
mod fanout;
mod inbound;
mod intake;
mod jobs;
mod keys;
pub mod lambda;
pub mod links;
mod log;
mod maintenance;
mod metrics;
mod notifications;
mod parallel;
mod publish;
mod replay;
mod rescue;
mod sandbox;
mod sessions;
mod settings;
mod stats;
mod tallies;
mod tenants;
mod webhooks;

use std::sync::Arc;

pub use hookloft_backend::{Page, Window};
use hookloft_backend::{Parts, Store};
use hookloft_domain::access::Scope;
use hookloft_domain::time::Time;
use hookloft_egress::Transport;

pub use self::config::{Config, PublicUrl};
pub use self::deliveries::{DeliveryDetail, TestEvent};
pub use self::error::{Error, Result};
pub use self::events::EventDetail;
pub use self::inbound::{
    Call, ReceiptFilter, Reception, Refused, SourceRotation, SourceView, Visit,
};
pub use self::keys::NewKey;
pub use self::log::{DeliveryFilter, Logged};
pub use self::publish::Published;
pub use self::sandbox::{Preview, Trial};
pub use self::sessions::{NewPortalLink, Session};
pub use self::settings::{InstallationPatch, InstallationView, SettingsPatch, SettingsView};
pub use self::stats::{Stats, StatsFilter};
pub use self::tenants::TenantHealth;
pub use self::webhooks::{Idempotency, Overlap, Rotation, WebhookFilter, WebhookView};

/// One process's handle on an installation. Nothing in it but caches outlives a call.
pub struct App {
    store: Store,
    transport: Arc<dyn Transport>,
    config: Config,
    admission: dispatch::Admission,
    known_keys: keys::KnownKeys,
    catalog: catalog::Memory,
    grants: dispatch::Grants,
    /// Whose turn it is to run a filter, a template or a schema.
    sandboxes: parallel::Gates<Scope, 1>,
    inbound: inbound::Memory,
}

impl App {
    pub fn new(parts: Parts, transport: Arc<dyn Transport>, config: Config) -> Arc<Self> {
        Arc::new(Self {
            store: Store::new(parts),
            transport,
            config,
            admission: dispatch::Admission::default(),
            known_keys: keys::KnownKeys::default(),
            catalog: catalog::Memory::default(),
            grants: dispatch::Grants::default(),
            sandboxes: parallel::Gates::default(),
            inbound: inbound::Memory::default(),
        })
    }

    /// Fails unless the stored secrets can be opened.
    pub async fn check_master_key(&self) -> Result<()> {
        Ok(self.store.cipher().await.map(drop)?)
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn now(&self) -> Time {
        self.store.now()
    }
}
