//! Hookloft's tables, blobs, queues and keys.
//!
//! There is one [`Store`], written against the DynamoDB SDK; the local runtime gives it a client
//! that talks to an embedded engine. Queues, blobs and the master key are traits, with their AWS
//! forms in [`aws`]. [`layout`] says where every record lives.

mod allowance;
pub mod aws;
mod blobs;
mod erasure;
mod error;
mod events;
mod item;
pub mod layout;
mod lists;
mod paging;
mod queue;
mod rows;
mod tenants;
mod timers;
mod vault;

use std::sync::Arc;

use hookloft_domain::time::Clock;

pub use self::allowance::Counted;
pub use self::blobs::Blobs;
pub use self::erasure::Holding;
pub use self::error::{Error, Result};
pub use self::events::{Accepted, EventChange};
pub use self::layout::{Key, Record};
pub use self::lists::Group;
pub use self::paging::{Page, Window};
pub use self::queue::{MAX_DELAY, Message, Outgoing, QueueName, Queues, Subject};
pub use self::rows::{Found, Reads, Row};
pub use self::tenants::Tenant;
pub use self::vault::{Cipher, KeyService};

/// The outside services that a [`Store`] is made of.
#[derive(Clone)]
pub struct Parts {
    pub dynamo: aws_sdk_dynamodb::Client,
    pub events_table: String,
    pub state_table: String,
    pub queues: Arc<dyn Queues>,
    pub payloads: Arc<dyn Blobs>,
    /// Where Lambda puts stream batches that it has given up on.
    pub stream_failures: Arc<dyn Blobs>,
    pub keys: Arc<dyn KeyService>,
    pub clock: Arc<dyn Clock>,
}

pub struct Store {
    parts: Parts,
    tenants: tenants::Cache,
    loaded: tenants::Loaded,
    recent: tenants::Recent,
    leases: allowance::Leases,
    cipher: tokio::sync::OnceCell<Cipher>,
}

impl Store {
    pub fn new(parts: Parts) -> Self {
        Self {
            parts,
            tenants: tenants::cache(),
            loaded: tenants::Loaded::new(2000),
            recent: tenants::Recent::new(2000),
            leases: allowance::Leases::default(),
            cipher: tokio::sync::OnceCell::new(),
        }
    }

    pub fn now(&self) -> hookloft_domain::time::Time {
        self.parts.clock.now()
    }

    pub fn stream_failures(&self) -> &dyn Blobs {
        &*self.parts.stream_failures
    }
}
