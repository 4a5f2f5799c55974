//! What may be sent at once: by one process, and under a webhook's rate limit.

use std::num::NonZeroU32;

use std::time::Duration;

use hookloft_backend::Key;
use hookloft_domain::access::Scope;
use hookloft_domain::backlog::MAX_IN_FLIGHT;
use hookloft_domain::id::WebhookId;
use hookloft_domain::rate::{HORIZON, Slots};
use hookloft_domain::time::Time;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use crate::parallel::Gates;
use crate::{App, Result};

/// The most bytes of large payloads that a process holds for sending.
const PAYLOAD_BUDGET: usize = 48 * 1024 * 1024;
/// How long a delivery waits for room before it is parked.
const PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct Admission {
    webhooks: Gates<(Scope, WebhookId), MAX_IN_FLIGHT>,
    bytes: Semaphore,
}

impl Default for Admission {
    fn default() -> Self {
        Self { webhooks: Gates::default(), bytes: Semaphore::new(PAYLOAD_BUDGET) }
    }
}

impl Admission {
    /// Room for one request that loads `bytes`, held until the permits are dropped.
    pub(super) async fn admit(
        &self,
        webhook: (Scope, WebhookId),
        bytes: usize,
    ) -> Option<(OwnedSemaphorePermit, SemaphorePermit<'_>)> {
        let room = async {
            let request = self.webhooks.enter(webhook).await;
            Some((request, self.bytes.acquire_many(bytes as u32).await.ok()?))
        };
        tokio::time::timeout(PATIENCE, room).await.ok()?
    }
}

impl App {
    /// Takes up to `wanted` slots that are close enough to wait for. Also gives the next free one.
    pub(super) async fn take_slots(
        &self,
        tenant: &Scope,
        webhook: WebhookId,
        limit: NonZeroU32,
        wanted: usize,
    ) -> Result<(Vec<Time>, Time)> {
        let mut row = self.store.row(Key::slots(tenant, webhook)).await?;
        let take = |slots: &mut Option<Slots>| {
            let (slots, now) =
                (slots.get_or_insert_with(|| Slots::new(tenant, webhook)), self.now());
            (slots.take(wanted, limit, now, now + HORIZON), slots.next(limit, now))
        };
        Ok(self.store.update(&mut row, take).await?)
    }
}
