//! Statistics. Workers put a [`Tally`] on a queue, and `maintenance` adds tallies up by the hour,
//! so no request waits for them and no key takes a write for each delivery.

use serde::{Deserialize, Serialize};

use crate::access::Scope;
use crate::attempt::Attempt;
use crate::delivery::{Delivery, FirstReplay, Phase};
use crate::histogram::Histogram;
use crate::id::{SourceId, WebhookId};
use crate::sparse::is_default;
use crate::time::{DAY, HOUR, Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Counts {
    #[serde(skip_serializing_if = "is_default")]
    pub delivered: u64,
    /// Deliveries that became dead letters.
    #[serde(skip_serializing_if = "is_default")]
    pub failed: u64,
    /// Attempts that failed, whether or not they were the last.
    #[serde(skip_serializing_if = "is_default")]
    pub failed_attempts: u64,
    /// Dead letters that were sent again for the first time.
    #[serde(skip_serializing_if = "is_default")]
    pub replayed: u64,
    /// Those of them that got through.
    #[serde(skip_serializing_if = "is_default")]
    pub recovered: u64,
    /// Events from providers.
    #[serde(skip_serializing_if = "is_default")]
    pub received: u64,
    /// Those of them that matched no webhook.
    #[serde(skip_serializing_if = "is_default")]
    pub unrouted: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub rejected: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub inbound_latency: Histogram,
    /// From an event's acceptance to the end of the attempt that delivered it.
    #[serde(skip_serializing_if = "is_default")]
    pub delivery_latency: Histogram,
}

impl Counts {
    pub fn merge(&mut self, other: &Self) {
        self.delivered += other.delivered;
        self.failed += other.failed;
        self.failed_attempts += other.failed_attempts;
        self.replayed += other.replayed;
        self.recovered += other.recovered;
        self.received += other.received;
        self.unrouted += other.unrouted;
        self.rejected += other.rejected;
        self.inbound_latency.merge(&other.inbound_latency);
        self.delivery_latency.merge(&other.delivery_latency);
    }

    pub fn replay_success_rate(&self) -> Option<f64> {
        (self.replayed > 0).then(|| self.recovered as f64 / self.replayed as f64)
    }
}

/// What happened to one webhook or one source, or to one source's events at one webhook.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub tenant: Scope,
    #[serde(default, skip_serializing_if = "is_default")]
    pub webhook: Option<WebhookId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Option<SourceId>,
    pub counts: Counts,
}

/// What one worker saw in one go.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally(pub Vec<Entry>);

impl Tally {
    pub fn of(
        &mut self,
        tenant: &Scope,
        webhook: Option<WebhookId>,
        source: Option<SourceId>,
    ) -> &mut Counts {
        let same = |entry: &Entry| {
            (entry.webhook, entry.source, &entry.tenant) == (webhook, source, tenant)
        };
        let index = self.0.iter().position(same).unwrap_or_else(|| {
            self.0.push(Entry {
                tenant: tenant.clone(),
                webhook,
                source,
                counts: Counts::default(),
            });
            self.0.len() - 1
        });
        &mut self.0[index].counts
    }

    pub fn add(&mut self, entry: Entry) {
        self.of(&entry.tenant, entry.webhook, entry.source).merge(&entry.counts);
    }

    /// Counts what changed when a delivery was written. `before` is `None` for its first write.
    pub fn note(&mut self, before: Option<&Delivery>, after: &Delivery) {
        let became =
            |is: fn(&Delivery) -> bool| is(after) && !before.is_some_and(is) && !after.test;
        let delivered = became(|it| it.phase == Phase::Delivered);
        let failed = became(Delivery::is_dead_letter);
        let replayed = became(|it| it.first_replay == FirstReplay::Made);
        let tried =
            after.attempt_count() > before.map_or(0, Delivery::attempt_count) && !after.test;
        let missed =
            tried && after.attempts.last().is_some_and(|attempt| attempt.failure.is_some());
        if !(delivered || failed || replayed || missed) {
            return;
        }
        let counts = self.of(&after.tenant, Some(after.id.webhook), after.source);
        counts.delivered += u64::from(delivered);
        counts.failed += u64::from(failed);
        counts.failed_attempts += u64::from(missed);
        counts.replayed += u64::from(replayed);
        counts.recovered += u64::from(replayed && delivered);
        // The age of what someone chose to send again says nothing about the pipeline.
        let unaided = delivered
            && after.replayed_at.is_none()
            && after.first_replay == FirstReplay::NotNeeded;
        if let Some(end) = after.attempts.last().map(Attempt::ended_at).filter(|_| unaided) {
            counts.delivery_latency.add(end.since(after.id.created_at).as_millis() as u64, 1);
        }
    }
}

/// What statistics are kept for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Topic {
    Tenant,
    Webhook(WebhookId),
    Source(SourceId),
}

impl Entry {
    pub fn topics(&self) -> impl Iterator<Item = Topic> {
        [Topic::Tenant]
            .into_iter()
            .chain(self.webhook.map(Topic::Webhook))
            .chain(self.source.map(Topic::Source))
    }
}

/// One hour of one topic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hour {
    pub tenant: Scope,
    pub topic: Topic,
    pub start: Time,
    pub counts: Counts,
}

impl Hour {
    /// When the last of it is more than 24 hours old.
    pub fn expires_at(&self) -> Time {
        self.start + HOUR + DAY
    }
}
