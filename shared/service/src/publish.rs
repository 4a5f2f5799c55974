//! Accepting events. Once one is stored, the table's stream takes it on to `fanout`.

use std::collections::BTreeMap;

use futures_util::future::try_join;
use hookloft_backend::Accepted;
use hookloft_domain::access::Scope;
use hookloft_domain::event::{Event, NewEvent};
use hookloft_domain::id::EventId;
use hookloft_domain::input::ensure;
use serde::Serialize;
use utoipa::ToSchema;

use crate::parallel::try_side_by_side;
use crate::{App, Error, Result};

const MAX_BATCH: usize = 100;

/// An event that is safely stored.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct Published {
    /// The `webhook-id` of every attempt to deliver it.
    pub id: EventId,
    /// Whether it had been published before, under the same idempotency key.
    pub duplicate: bool,
}

impl App {
    pub async fn publish(&self, tenant: &Scope, new: &NewEvent) -> Result<Published> {
        self.admit(tenant, new).await?;
        self.publish_own(tenant, new).await
    }

    /// The rules for events from outside.
    async fn admit(&self, tenant: &Scope, new: &NewEvent) -> Result<()> {
        new.validate()?;
        self.enforce(tenant, new).await
    }

    /// Publishes without the rules for outsiders.
    pub(crate) async fn publish_own(&self, tenant: &Scope, new: &NewEvent) -> Result<Published> {
        self.accept(&self.event_from(tenant, new), "idempotencyKey").await
    }

    /// Publishes all of `batch`, or none if one is bad.
    pub async fn publish_batch(
        &self,
        tenant: &Scope,
        batch: &[NewEvent],
    ) -> Result<Vec<Published>> {
        ensure(
            (1..=MAX_BATCH).contains(&batch.len()),
            "events",
            format_args!("must hold 1 to {MAX_BATCH} events"),
        )?;
        for (index, new) in batch.iter().enumerate() {
            self.admit(tenant, new).await.map_err(|error| match error {
                Error::Invalid(invalid) => invalid.within(format_args!("events[{index}]")).into(),
                other => other,
            })?;
        }
        let events: Vec<Event> = batch.iter().map(|new| self.event_from(tenant, new)).collect();
        let field = |index: usize| format!("events[{index}].idempotencyKey");

        // Keys are settled before anything is written, so that a conflict refuses the whole batch.
        let keyed: Vec<_> = events
            .iter()
            .filter(|event| event.fingerprint.is_some())
            .map(|event| (tenant, event.head.id))
            .collect();
        let stored = self.store.events(keyed).await?;
        let mut firsts: BTreeMap<EventId, &Event> =
            stored.iter().map(|event| (event.head.id, event)).collect();
        let mut answers = Vec::with_capacity(events.len());
        for (index, event) in events.iter().enumerate() {
            let first = *firsts.entry(event.head.id).or_insert(event);
            if !event.repeats(first) {
                return Err(Error::key_reused(&field(index)));
            }
            answers.push(Published {
                id: event.head.id,
                duplicate: first.head.write != event.head.write,
            });
        }

        let unkeyed: Vec<&Event> =
            events.iter().filter(|event| event.fingerprint.is_none()).collect();
        let keyed = answers.into_iter().zip(&events).enumerate().map(
            |(index, (answer, event))| async move {
                if answer.duplicate || event.fingerprint.is_none() {
                    Ok(answer)
                } else {
                    self.accept(event, &field(index)).await
                }
            },
        );
        let unkeyed = async { Ok(self.store.accept_all(&unkeyed).await?) };
        Ok(try_join(try_side_by_side(keyed.collect()), unkeyed).await?.0)
    }

    pub(crate) fn event_from(&self, tenant: &Scope, new: &NewEvent) -> Event {
        let now = self.now();
        Event::new(tenant, new, now, self.config.retention.expiry(now))
    }

    async fn accept(&self, event: &Event, key_field: &str) -> Result<Published> {
        let duplicate = match self.store.accept(event).await? {
            Accepted::Stored => false,
            Accepted::Taken(first)
                if event.repeats(&first) || event.head.event_type.is_reserved() =>
            {
                true
            }
            Accepted::Taken(_) => return Err(Error::key_reused(key_field)),
        };
        Ok(Published { id: event.head.id, duplicate })
    }
}
