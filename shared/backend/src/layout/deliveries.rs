//! Deliveries, and what a webhook keeps about sending them.

use hookloft_domain::access::Scope;
use hookloft_domain::backlog::Backlog;
use hookloft_domain::delivery::{Delivery, Phase};
use hookloft_domain::health::Health;
use hookloft_domain::id::{DeliveryId, Token, WebhookId};
use hookloft_domain::rate::Slots;
use hookloft_domain::time::{Time, Timer};
use serde::{Deserialize, Serialize};

use super::{Key, Record};
use crate::{Group, Subject};

pub(crate) fn deliveries(tenant: &Scope, webhook: WebhookId, shard: u8) -> String {
    format!("d#{tenant}#{webhook}#{shard}")
}

/// A tenant's list does not tell scheduled from parked; a webhook's does.
pub(crate) fn tenant_list(tenant: &Scope, group: Group, shard: u8) -> String {
    let group = if group == Group::Parked { Group::Scheduled } else { group };
    format!("{}#{tenant}#{shard}", group.name())
}

pub(crate) fn webhook_list(tenant: &Scope, webhook: WebhookId, group: Group, shard: u8) -> String {
    format!("{}#{tenant}#{webhook}#{shard}", group.name())
}

fn group(delivery: &Delivery) -> Option<Group> {
    match delivery.phase {
        Phase::Failed { .. } | Phase::Resolved if delivery.test => None,
        Phase::Scheduled { .. } => Some(Group::Scheduled),
        Phase::Parked { .. } => Some(Group::Parked),
        Phase::Failed { .. } => Some(Group::Failed),
        Phase::Resolved => Some(Group::Resolved),
        Phase::Delivered => None,
    }
}

impl Key<Delivery> {
    pub fn delivery(tenant: &Scope, id: DeliveryId) -> Self {
        Self::new(deliveries(tenant, id.webhook, id.event.shard()), id.position())
    }
}

impl Record for Delivery {
    fn key(&self) -> Key<Self> {
        Key::delivery(&self.tenant, self.id)
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.expires_at)
    }

    fn list(&self) -> Option<String> {
        Some(tenant_list(&self.tenant, group(self)?, self.id.event.shard()))
    }

    fn sublist(&self) -> Option<String> {
        Some(webhook_list(&self.tenant, self.id.webhook, group(self)?, self.id.event.shard()))
    }

    fn timer(&self) -> Option<(&Scope, Subject, Timer)> {
        Some((&self.tenant, Subject::Delivery(self.id), self.timer?))
    }
}

/// Stands in place of a delivery that its webhook's filter did not want. It is kept apart from the
/// log, which a narrow filter would otherwise fill with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Excluded {
    pub tenant: Scope,
    pub id: DeliveryId,
    pub expires_at: Time,
}

impl Excluded {
    pub fn of(Delivery { tenant, id, expires_at, .. }: &Delivery) -> Self {
        Self { tenant: tenant.clone(), id: *id, expires_at: *expires_at }
    }
}

pub(crate) fn excluded(tenant: &Scope, webhook: WebhookId, shard: u8) -> String {
    format!("excluded#{tenant}#{webhook}#{shard}")
}

impl Key<Excluded> {
    pub fn excluded(tenant: &Scope, id: DeliveryId) -> Self {
        Self::new(excluded(tenant, id.webhook, id.event.shard()), id.position())
    }
}

impl Record for Excluded {
    fn key(&self) -> Key<Self> {
        Key::excluded(&self.tenant, self.id)
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.expires_at)
    }
}

/// The whole of a response that is too long for its delivery's row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LongResponse {
    pub tenant: Scope,
    pub delivery: DeliveryId,
    pub attempt: Token,
    pub text: String,
    pub expires_at: Time,
}

impl Key<LongResponse> {
    pub fn response(tenant: &Scope, delivery: DeliveryId, attempt: Token) -> Self {
        Self::new(format!("response#{tenant}#{delivery}"), attempt)
    }
}

impl Record for LongResponse {
    fn key(&self) -> Key<Self> {
        Key::response(&self.tenant, self.delivery, self.attempt)
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.expires_at)
    }
}

impl Key<Health> {
    pub fn health(tenant: &Scope, webhook: WebhookId) -> Self {
        Self::new(format!("health#{tenant}#{webhook}"), "-")
    }
}

impl Record for Health {
    fn key(&self) -> Key<Self> {
        Key::health(&self.tenant, self.webhook)
    }
}

impl Key<Slots> {
    pub fn slots(tenant: &Scope, webhook: WebhookId) -> Self {
        Self::new(format!("slots#{tenant}#{webhook}"), "-")
    }
}

impl Record for Slots {
    fn key(&self) -> Key<Self> {
        Key::slots(&self.tenant, self.webhook)
    }
}

pub(crate) const BACKLOGS: &str = "backlogs";

impl Key<Backlog> {
    pub fn backlog(tenant: &Scope, webhook: WebhookId) -> Self {
        Self::new(format!("backlog#{tenant}#{webhook}"), format_args!("{tenant}#{webhook}"))
    }
}

impl Record for Backlog {
    fn key(&self) -> Key<Self> {
        Key::backlog(&self.tenant, self.webhook)
    }

    fn list(&self) -> Option<String> {
        Some(BACKLOGS.into())
    }

    fn timer(&self) -> Option<(&Scope, Subject, Timer)> {
        Some((&self.tenant, Subject::Backlog(self.webhook), self.timer))
    }
}
