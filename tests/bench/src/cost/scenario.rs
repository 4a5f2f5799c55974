//! The traffic that is metered.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use hookloft_domain::retention::Retention;
use hookloft_domain::time::{Clock, HOUR, SECOND};
use hookloft_local::Backend;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::assumptions::ITEM_OVERHEAD;
use super::meter::Usage;
use super::services::ATTEMPT;
use super::stack::Stack;
use crate::client::{Client, text};
use crate::dynamo;
use crate::embedded::{self, ScaledClock};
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

/// Bytes at rest.
#[derive(Clone, Copy, Default)]
pub struct Stored {
    pub tables: f64,
    pub indexes: f64,
}

pub struct Metered {
    pub deliveries: usize,
    pub usage: Usage,
    pub stored: Stored,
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
            Self { name: "outage", failing: true, events: events / 4, ..single },
        ]
    }

    /// The same scenario always gives the same counts.
    pub fn meter(self) -> Result<Metered> {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let folder = tempfile::tempdir()?;
        runtime.enable_time().start_paused(true).build()?.block_on(async {
            hookloft_domain::id::reseed(1);
            let clock = ScaledClock::new(1);
            let backend = embedded::open(folder.path(), clock.clone())?;
            let stack = Stack::start(backend, if self.failing { 503 } else { 200 });
            self.live_through(&stack, &clock).await
        })
    }

    async fn live_through(self, stack: &Arc<Stack>, clock: &ScaledClock) -> Result<Metered> {
        let meter = &stack.services.meter;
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
        let before = stored(&stack.backend)?;
        meter.take();

        let requests = self.events.div_ceil(per_request);
        traffic(warming..warming + requests).await?;
        let after = stored(&stack.backend)?;

        // An expiry is free in DynamoDB, but `fanout` is invoked for its stream record.
        stack.services.due.lock().clear();
        clock.jump_to(Retention::default().expiry(clock.now()));
        stack.backend.expire().await?;
        stack.services.stream.notify_one();
        sleep(SECOND * 30).await;

        let (usage, deliveries) = (meter.take(), requests * per_request * self.webhooks);
        let faults = stack.faults.lock().join("; ");
        ensure!(faults.is_empty(), "{}: {faults}", self.name);
        let expected = deliveries * if self.failing { 10 } else { 1 };
        let made = usage.calls.get(ATTEMPT).copied().unwrap_or(0);
        ensure!(made == expected, "{}: {made} attempts were made, and not {expected}", self.name);
        let stored = Stored {
            tables: after.tables - before.tables,
            indexes: after.indexes - before.indexes,
        };
        Ok(Metered { deliveries, usage, stored })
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

fn stored(backend: &Backend) -> Result<Stored> {
    let texts = |select: &str| {
        backend.database.sql(|connection| -> Result<Vec<String>, _> {
            connection.prepare(select)?.query_map([], |row| row.get(0))?.collect()
        })
    };
    let mut stored = Stored::default();
    for table in
        texts("SELECT name FROM sqlite_master WHERE type = 'table' AND sql LIKE '%item_json%'")?
    {
        let sum = if table.contains("::gsi::") { &mut stored.indexes } else { &mut stored.tables };
        for item in texts(&format!("SELECT item_json FROM \"{table}\""))? {
            *sum += (dynamo::size(&serde_json::from_str::<Value>(&item)?) + ITEM_OVERHEAD) as f64;
        }
    }
    Ok(stored)
}
