//! The traffic that is metered.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hookloft_domain::retention::Retention;
use hookloft_domain::time::{Clock, DAY, HOUR, MINUTE, SECOND};
use serde_json::json;
use tokio::time::sleep;

use super::meter::Usage;
use super::services::ATTEMPT;
use super::stack::Stack;
use super::storage;
use crate::client::{Client, text};
use crate::clock::ScaledClock;
use crate::embedded;
use crate::load::paced;
use crate::payload::KB;
use crate::provider::Provider;

#[derive(Clone, Copy, PartialEq)]
enum Entry {
    Publish,
    Batch(usize),
    Provider,
}

#[derive(Clone, Copy)]
pub struct Scenario {
    pub name: &'static str,
    /// Events a second.
    pub rate: f64,
    pub events: usize,
    entry: Entry,
    webhooks: usize,
    failing: bool,
}

pub struct Metered {
    pub deliveries: usize,
    pub usage: Usage,
    /// For keeping what they added to the tables.
    pub tables_usd_per_month: f64,
}

impl Scenario {
    pub fn single(rate: f64, events: usize) -> Self {
        Self { name: "single", rate, events, entry: Entry::Publish, webhooks: 1, failing: false }
    }

    pub fn all(rate: f64, events: usize) -> [Self; 6] {
        let single = Self::single(rate, events);
        [
            single,
            Self { name: "fanout10", webhooks: 10, ..single },
            Self { name: "batch100", entry: Entry::Batch(100), ..single },
            Self { name: "inbound", entry: Entry::Provider, ..single },
            Self { name: "trickle", rate: 1.0, events: events / 5, ..single },
            Self { name: "outage", failing: true, events: events / 10, ..single },
        ]
    }

    pub fn meter(self) -> Result<Metered> {
        let status = if self.failing { 503 } else { 200 };
        on_a_stack(status, async |stack, clock| self.live_through(stack, clock).await)
            .context(self.name)
    }

    async fn live_through(self, stack: &Arc<Stack>, clock: &ScaledClock) -> Result<Metered> {
        let (publisher, provider) = self.set_up(Client::of(stack.gateway())).await?;
        let per_request = if let Entry::Batch(size) = self.entry { size } else { 1 };
        let send = async |number: usize| match self.entry {
            Entry::Publish => publisher.publish(number, KB).await.map(drop),
            Entry::Batch(size) => {
                publisher.publish_batch(number * size..(number + 1) * size).await.map(drop)
            }
            Entry::Provider => provider.send(provider.sign(number, KB, clock.now())).await,
        };
        let traffic = async |requests: Range<usize>| {
            let rate = self.rate / per_request as f64;
            let sent = paced(rate, requests.len(), |index, _| send(requests.start + index)).await;
            sleep(self.time_to_settle()).await;
            sent.into_iter().collect::<Result<()>>()
        };

        // Enough to start the processes that the traffic keeps warm. Retries come in a crowd.
        let warming = (self.events / if self.failing { 1 } else { 5 }).div_ceil(per_request);
        traffic(0..warming).await?;
        let before = storage::usd_per_month(&stack.backend)?;
        stack.take_usage()?;

        let requests = self.events.div_ceil(per_request);
        traffic(warming..warming + requests).await?;
        let tables_usd_per_month = storage::usd_per_month(&stack.backend)? - before;

        // An expiry is free in DynamoDB, but `fanout` is invoked for its stream record.
        stack.services.due.lock().clear();
        clock.jump_to(Retention::default().expiry(clock.now()));
        stack.backend.expire().await?;
        stack.services.stream.notify_one();
        sleep(SECOND * 30).await;

        let (usage, deliveries) = (stack.take_usage()?, requests * per_request * self.webhooks);
        let expected = deliveries * if self.failing { 10 } else { 1 };
        let made = usage.calls.get(ATTEMPT).copied().unwrap_or(0) as usize;
        ensure!(made == expected, "{made} attempts were made, and not {expected}");
        Ok(Metered { deliveries, usage, tables_usd_per_month })
    }

    async fn set_up(self, admin: Client) -> Result<(Client, Provider)> {
        for index in 0..self.webhooks {
            let mut fields = json!({ "subscribedEvents": ["*", "inbound.*"] });
            if self.failing {
                fields["autoDisableThreshold"] = 0.into();
            }
            admin.webhook(&format!("https://receiver-{index}.example.invalid/"), fields).await?;
        }
        let key = json!({ "name": "Publisher", "permissions": ["events.publish"] });
        let key = text(&admin.post("/api/keys", key).await?["key"])?;
        // The default limit is 500 a second, and a faster run must not be refused.
        let limit = (self.rate > 450.0).then_some(self.rate as usize * 120);
        let provider = Provider::open(&admin, "stripe", limit).await?;
        sleep(SECOND * 5).await;
        Ok((admin.with_key(&key), provider))
    }

    /// Past the last retry, or the tallies' window.
    fn time_to_settle(self) -> Duration {
        if self.failing { HOUR * 84 } else { SECOND * 30 }
    }
}

/// A day of a stack that has had traffic, and now has none.
pub fn idle_day() -> Result<Usage> {
    on_a_stack(200, async |stack, _| {
        let (publisher, _) = Scenario::single(1.0, 1).set_up(Client::of(stack.gateway())).await?;
        publisher.publish(0, KB).await?;
        sleep(DAY).await;
        stack.take_usage()?;
        sleep(DAY).await;
        let mut usage = stack.take_usage()?;
        usage.add(&stack.empty_sweep, DAY.div_duration_f64(MINUTE) as i32);
        Ok(usage)
    })
}

/// Runs `work` on a new stack with a paused clock. The same work always gives the same counts.
fn on_a_stack<T>(
    receiver_status: u16,
    work: impl AsyncFnOnce(&Arc<Stack>, &ScaledClock) -> Result<T>,
) -> Result<T> {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let folder = tempfile::tempdir()?;
    runtime.enable_time().start_paused(true).build()?.block_on(async {
        hookloft_domain::id::reseed(1);
        let clock = ScaledClock::new(1);
        let backend = embedded::open(folder.path(), clock.clone())?;
        work(&Stack::start(backend, receiver_status).await, &clock).await
    })
}
