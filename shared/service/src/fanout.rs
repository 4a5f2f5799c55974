//! Routing: from the events table's stream to the deliveries queue.

use std::collections::BTreeMap;
use std::mem::take;
use std::time::Duration;

use aws_lambda_events::dynamodb::EventRecord;

use hookloft_backend::layout::Unrouted;
use hookloft_backend::{EventChange, Message, Reads, Tenant};
use hookloft_domain::access::Scope;
use hookloft_domain::event::{Event, EventHead};
use hookloft_domain::id::WebhookId;
use hookloft_domain::receipt::Arrival;
use hookloft_domain::stats::{Counts, Tally};

use crate::parallel::try_side_by_side;
use crate::{App, Error, Result};

/// Webhooks share a message, and so its cost. Ten such messages make one worker's batch.
const WEBHOOKS_PER_MESSAGE: usize = 10;
/// Bounds the memory that a wide fan-out takes, and what a failure repeats.
const MESSAGES_PER_SEND: usize = 500;

impl App {
    /// Routes a batch of stream records. On failure, gives the index of the first to try again.
    pub async fn fan_out(&self, records: Vec<EventRecord>) -> Result<(), (usize, Error)> {
        let (mut accepted, mut orphans, mut unreadable) = (Vec::new(), Vec::new(), Ok(()));
        let mut tally = Tally::default();
        for (index, record) in records.into_iter().enumerate() {
            match EventChange::between(record.change.old_image, record.change.new_image) {
                Ok(change) => {
                    accepted.extend(change.accepted.map(|event| (index, event)));
                    orphans.extend(change.orphan);
                    if let Some((estimate, head)) = change.retimed {
                        count_arrival(&mut tally, &head, |counts, arrival| {
                            counts.inbound_latency.add(estimate.into(), -1);
                            counts.inbound_latency.add(arrival.response_ms.into(), 1);
                        });
                    }
                }
                Err(error) => {
                    unreadable = Err((index, error.into()));
                    break;
                }
            }
        }
        let deletions =
            try_side_by_side(orphans.iter().map(|name| self.store.delete_blob(name)).collect());
        deletions.await.map_err(|error| (0, error.into()))?;
        self.route(&accepted, &mut tally).await?;
        self.report(tally).await;
        self.note_types(accepted.iter().map(|(_, event)| &event.head).collect()).await;
        unreadable
    }

    async fn route(
        &self,
        events: &[(usize, Event)],
        tally: &mut Tally,
    ) -> Result<(), (usize, Error)> {
        let Some(&(mut unsent, _)) = events.first() else { return Ok(()) };
        let tenants = self.tenants_of(events).await.map_err(|error| (unsent, error))?;
        let (now, mut messages, mut unrouted) = (self.now(), Vec::new(), Vec::new());
        for (index, event) in events {
            if messages.len() >= MESSAGES_PER_SEND {
                self.hand_on(take(&mut messages), take(&mut unrouted))
                    .await
                    .map_err(|error| (unsent, error))?;
                unsent = *index;
            }
            let matched = tenants[&event.head.tenant]
                .webhooks()
                .filter(|webhook| webhook.receives(&event.head, now));
            let matched: Vec<WebhookId> = matched.map(|webhook| webhook.id).collect();
            count_arrival(tally, &event.head, |counts, arrival| {
                counts.received += 1;
                counts.inbound_latency.add(arrival.response_ms.into(), arrival.sampled.into());
                if matched.is_empty() {
                    counts.unrouted += 1;
                    unrouted.push(Unrouted::of(event));
                }
            });
            messages.extend(matched.chunks(WEBHOOKS_PER_MESSAGE).map(|webhooks| {
                (
                    Message::Deliver { event: event.clone(), webhooks: webhooks.to_vec() },
                    Duration::ZERO,
                )
            }));
        }
        self.hand_on(messages, unrouted).await.map_err(|error| (unsent, error))
    }

    /// The marks go first: writing those twice does no harm.
    async fn hand_on(
        &self,
        messages: Vec<(Message, Duration)>,
        unrouted: Vec<Unrouted>,
    ) -> Result<()> {
        self.store.put_all(&unrouted).await?;
        Ok(self.store.send(messages).await?)
    }

    async fn tenants_of(&self, events: &[(usize, Event)]) -> Result<BTreeMap<Scope, Tenant>> {
        let mut reads = Reads::default();
        events.iter().for_each(|(_, event)| reads.add_tenant(&event.head.tenant));
        let found = self.store.read(reads).await?;
        let mut tenants = BTreeMap::new();
        for (_, Event { head, .. }) in events {
            if !tenants.contains_key(&head.tenant) {
                tenants.insert(
                    head.tenant.clone(),
                    self.store.tenant_from(&found, &head.tenant).await?,
                );
            }
        }
        Ok(tenants)
    }
}

/// Counts an event if it came from a provider.
fn count_arrival(tally: &mut Tally, event: &EventHead, count: impl FnOnce(&mut Counts, &Arrival)) {
    if let Some(arrival) = &event.arrival {
        count(tally.of(&event.tenant, None, Some(arrival.source)), arrival);
    }
}
