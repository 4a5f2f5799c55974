//! Reading the statistics of the last 24 hours.

use hookloft_domain::access::Scope;

use hookloft_domain::histogram::Histogram;
use hookloft_domain::id::{SourceId, WebhookId};
use hookloft_domain::input::Invalid;
use hookloft_domain::stats::{Counts, Hour, Topic};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::parallel::try_side_by_side;
use crate::{App, DeliveryFilter, Result, Window};

const DEEPEST: u64 = 100_000;
/// No index has a source's dead letters, so they are looked for among the tenant's newest.
const SEARCHED_FOR_A_SOURCE: usize = 5000;

#[derive(Default, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct StatsFilter {
    pub webhook_id: Option<WebhookId>,
    pub source_id: Option<SourceId>,
}

/// In milliseconds, within 3.2%. Null if nothing was measured.
#[derive(Serialize, ToSchema)]
pub struct Percentiles {
    pub p50: Option<u64>,
    pub p95: Option<u64>,
    pub p99: Option<u64>,
}

/// The last 24 hours, back to the start of the hour. At most a minute behind.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stats {
    /// How long providers waited for their answers.
    pub inbound_latency_ms: Percentiles,
    /// From an event's acceptance to its delivery, retries included.
    pub delivery_latency_ms: Percentiles,
    pub delivered: u64,
    /// Deliveries that became dead letters.
    pub failed: u64,
    /// Events from providers.
    pub received: u64,
    /// Events from providers that matched no webhook.
    pub unrouted: u64,
    /// Refused requests that have a receipt.
    pub rejected: u64,
    /// Dead letters that are open now, whatever their age, up to 100,000.
    pub dead_letter_depth: u64,
    /// The share of dead letters that got through at their first replay. Null if there was none.
    pub replay_success_rate: Option<f64>,
}

impl From<&Histogram> for Percentiles {
    fn from(histogram: &Histogram) -> Self {
        let [p50, p95, p99] = [50, 95, 99].map(|percent| histogram.percentile(percent));
        Self { p50, p95, p99 }
    }
}

impl App {
    pub async fn stats(&self, scope: &Scope, filter: &StatsFilter) -> Result<Stats> {
        let (topic, dead_letter_depth) = match (filter.webhook_id, filter.source_id) {
            (Some(_), Some(_)) => {
                return Err(Invalid::new("sourceId", "cannot be used with `webhookId`").into());
            }
            (None, Some(id)) => (Topic::Source(id), self.dead_letters_from(scope, id).await?),
            (webhook, None) => (
                webhook.map_or(Topic::Tenant, Topic::Webhook),
                self.dead_letter_depth(scope, webhook, DEEPEST).await?,
            ),
        };
        let counts = self.last_day(scope, topic).await?;
        Ok(Stats {
            inbound_latency_ms: (&counts.inbound_latency).into(),
            delivery_latency_ms: (&counts.delivery_latency).into(),
            delivered: counts.delivered,
            failed: counts.failed,
            received: counts.received,
            unrouted: counts.unrouted,
            rejected: counts.rejected,
            dead_letter_depth,
            replay_success_rate: counts.replay_success_rate(),
        })
    }

    /// The hours that overlap the last 24 and in which something happened, oldest first, for each topic.
    pub async fn hours(&self, scope: &Scope, topics: &[Topic]) -> Result<Vec<Vec<Hour>>> {
        Ok(try_side_by_side(topics.iter().map(|topic| self.store.hours(scope, *topic)).collect())
            .await?)
    }

    /// Counts no further than `enough`.
    pub async fn dead_letter_depth(
        &self,
        scope: &Scope,
        webhook: Option<WebhookId>,
        enough: u64,
    ) -> Result<u64> {
        Ok(self.store.count_dead_letters(scope, webhook, enough).await?)
    }

    pub(crate) async fn last_day(&self, scope: &Scope, topic: Topic) -> Result<Counts> {
        let mut counts = Counts::default();
        self.store.hours(scope, topic).await?.iter().for_each(|hour| counts.merge(&hour.counts));
        Ok(counts)
    }

    async fn dead_letters_from(&self, scope: &Scope, source: SourceId) -> Result<u64> {
        let failed = DeliveryFilter::dead_letters();
        let page = self.deliveries(scope, &failed, Window::newest(SEARCHED_FOR_A_SOURCE)).await?;
        Ok(page.items.iter().filter(|logged| logged.delivery.source == Some(source)).count() as u64)
    }
}
