//! Jobs, notifications, the catalog, statistics, alerts and the audit log.

use hookloft_domain::access::Scope;
use hookloft_domain::alert::Watch;
use hookloft_domain::audit::AuditEntry;
use hookloft_domain::event::EventType;
use hookloft_domain::id::{JobId, NotificationId, position, time_position};
use hookloft_domain::job::Job;
use hookloft_domain::notification::Notification;
use hookloft_domain::retention::LONGEST;
use hookloft_domain::stats::{Hour, Topic};
use hookloft_domain::time::{DAY, Time, Timer};
use serde::{Deserialize, Serialize};

use super::{Key, Record};
use crate::Subject;

pub(crate) fn jobs(tenant: &Scope) -> String {
    format!("jobs#{tenant}")
}

impl Key<Job> {
    pub fn job(tenant: &Scope, id: JobId) -> Self {
        Self::new(jobs(tenant), id)
    }
}

impl Record for Job {
    fn key(&self) -> Key<Self> {
        Key::job(&self.tenant, self.id)
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.created_at + LONGEST)
    }

    fn timer(&self) -> Option<(&Scope, Subject, Timer)> {
        Some((&self.tenant, Subject::Job(self.id), self.timer?))
    }
}

pub(crate) fn notifications(tenant: &Scope) -> String {
    format!("notifications#{tenant}")
}

impl Key<Notification> {
    pub fn notification(tenant: &Scope, id: NotificationId) -> Self {
        Self::new(notifications(tenant), id)
    }
}

impl Record for Notification {
    fn key(&self) -> Key<Self> {
        Key::notification(&self.tenant, self.id)
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.expires_at)
    }

    fn timer(&self) -> Option<(&Scope, Subject, Timer)> {
        Some((&self.tenant, Subject::Notification(self.id), self.timer?))
    }
}

/// An event type that a tenant has published.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SeenType {
    pub tenant: Scope,
    #[serde(rename = "type")]
    pub event_type: EventType,
    pub expires_at: Time,
}

pub(crate) fn seen_types(tenant: &Scope) -> String {
    format!("types#{tenant}")
}

impl Record for SeenType {
    fn key(&self) -> Key<Self> {
        Key::new(seen_types(&self.tenant), &self.event_type)
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.expires_at)
    }
}

pub(crate) fn stats(tenant: &Scope, topic: Topic) -> String {
    match topic {
        Topic::Tenant => format!("stats#{tenant}"),
        Topic::Webhook(id) => format!("stats#{tenant}#{id}"),
        Topic::Source(id) => format!("stats#{tenant}#{id}"),
    }
}

impl Key<Hour> {
    pub fn hour(tenant: &Scope, topic: Topic, start: Time) -> Self {
        Self::new(stats(tenant, topic), time_position(start))
    }
}

impl Record for Hour {
    fn key(&self) -> Key<Self> {
        Key::hour(&self.tenant, self.topic, self.start)
    }

    fn expires_at(&self) -> Option<Time> {
        Some(Hour::expires_at(self))
    }
}

impl Key<Watch> {
    pub fn watch(tenant: &Scope) -> Self {
        Self::new(format!("watch#{tenant}"), "-")
    }
}

impl Record for Watch {
    fn key(&self) -> Key<Self> {
        Key::watch(&self.tenant)
    }

    fn timer(&self) -> Option<(&Scope, Subject, Timer)> {
        Some((&self.tenant, Subject::Watch, self.timer))
    }
}

pub(crate) fn audit(tenant: &Scope) -> String {
    format!("audit#{tenant}")
}

impl Record for AuditEntry {
    fn key(&self) -> Key<Self> {
        Key::new(audit(&self.tenant), position(self.at, self.id))
    }

    fn expires_at(&self) -> Option<Time> {
        Some(self.at + DAY * 365)
    }
}
