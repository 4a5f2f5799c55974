//! Where each record lives in the state table. The architecture page gives the reasons.
//!
//! An item is its keys, a format version, a revision, and the record as one JSON document. `#`
//! separates the parts of a key, and no tenant ID can hold one.

mod configuration;
mod deliveries;
mod inbound;
mod operations;

use std::marker::PhantomData;

use hookloft_domain::access::Scope;
use hookloft_domain::time::{Time, Timer};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::configuration::KnownTenant;
pub(crate) use self::configuration::{
    ConfigVersion, DECLARED_TYPE, SETTINGS, TENANTS, api_keys, configuration, portal_links,
};
pub(crate) use self::deliveries::{BACKLOGS, deliveries, excluded, tenant_list, webhook_list};
pub use self::deliveries::{Excluded, LongResponse};
pub use self::inbound::{Endpoint, Unrouted};
pub(crate) use self::inbound::{rejections, unrouted};
pub use self::operations::SeenType;
pub(crate) use self::operations::{audit, jobs, notifications, seen_types, stats};
use crate::Subject;

/// The address of one record of type `T`.
#[derive(Clone, Debug)]
pub struct Key<T> {
    pub(crate) pk: String,
    pub(crate) sk: String,
    record: PhantomData<fn() -> T>,
}

impl<T> Key<T> {
    pub(crate) fn new(pk: impl Into<String>, sk: impl ToString) -> Self {
        Self { pk: pk.into(), sk: sk.to_string(), record: PhantomData }
    }
}

/// Something that the state table stores.
pub trait Record: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync {
    fn key(&self) -> Key<Self>;

    fn expires_at(&self) -> Option<Time> {
        None
    }

    /// Its partition in the `byList` index.
    fn list(&self) -> Option<String> {
        None
    }

    /// Its partition in the `bySublist` index.
    fn sublist(&self) -> Option<String> {
        None
    }

    /// The store sees to it that a message comes when this timer ends.
    fn timer(&self) -> Option<(&Scope, Subject, Timer)> {
        None
    }

    /// The tenant whose cached configuration it is part of.
    fn configures(&self) -> Option<&Scope> {
        None
    }
}
