//! Counting: workers report tallies, and `maintenance` adds them to the hours that they belong to.

use std::collections::BTreeMap;
use std::time::Duration;

use hookloft_backend::{Key, Message, Reads, Row};
use hookloft_domain::access::Scope;
use hookloft_domain::alert::Watch;
use hookloft_domain::delivery::Delivery;
use hookloft_domain::stats::{Counts, Entry, Hour, Tally, Topic};
use hookloft_domain::time::{HOUR, Time};

use crate::parallel::side_by_side;
use crate::{App, Result};

impl App {
    /// Statistics are not worth repeating a delivery for, so this cannot fail.
    pub(crate) async fn report(&self, tally: Tally) {
        if !tally.0.is_empty()
            && let Err(error) = self
                .store
                .send(vec![(Message::Tally { at: self.now(), tally }, Duration::ZERO)])
                .await
        {
            tracing::warn!(%error, "a tally was lost, so statistics will be short");
        }
    }

    /// Changes a delivery if it exists, and counts what came of that.
    pub(crate) async fn edit_counted(
        &self,
        row: &mut Row<Delivery>,
        mut change: impl FnMut(&mut Delivery),
    ) -> Result<()> {
        let count = |slot: &mut Option<Delivery>| {
            let (before, mut tally) = (slot.clone(), Tally::default());
            if let Some(delivery) = slot {
                change(delivery);
                tally.note(before.as_ref(), delivery);
            }
            tally
        };
        self.report(self.store.update(row, count).await?).await;
        Ok(())
    }

    /// Adds up a batch from the tallies queue. Each record is written once, however many name it.
    pub(crate) async fn add_up(&self, mut tallies: Vec<(Time, Tally)>) -> Result<()> {
        tallies.sort_by_key(|(at, _)| *at);
        let (mut tenants, mut total) =
            (BTreeMap::<&Scope, Vec<(Time, &Entry)>>::new(), Counts::default());
        for (at, Tally(entries)) in &tallies {
            for entry in entries {
                tenants.entry(&entry.tenant).or_default().push((*at, entry));
                total.merge(&entry.counts);
            }
        }
        let adding: Vec<_> =
            tenants.iter().map(|(tenant, entries)| self.add_tenant(tenant, entries)).collect();
        let results = side_by_side(adding).await;

        // Failing the batch would count the other tenants twice, so only these go round again.
        let mut again = Vec::new();
        for (entries, result) in tenants.values().zip(results) {
            if let Err(error) = result {
                tracing::warn!(%error, "a tenant's tallies were put back");
                let message = |(at, entry): &(Time, &Entry)| Message::Tally {
                    at: *at,
                    tally: Tally(vec![(*entry).clone()]),
                };
                again.extend(entries.iter().map(|entry| (message(entry), Duration::from_secs(15))));
            }
        }
        self.store.send(again).await?;
        self.measure_traffic(&total);
        Ok(())
    }

    /// Fails only while nothing has been counted.
    async fn add_tenant(&self, scope: &Scope, entries: &[(Time, &Entry)]) -> Result<()> {
        let mut hours = BTreeMap::<(Topic, Time), Counts>::new();
        for (at, entry) in entries {
            entry.topics().for_each(|topic| {
                hours.entry((topic, at.floor(HOUR))).or_default().merge(&entry.counts)
            });
        }
        let mut reads = Reads::default();
        reads.add_tenant(scope);
        reads.add(Key::watch(scope));
        hours.keys().for_each(|(topic, start)| reads.add(Key::hour(scope, *topic, *start)));
        let found = &self.store.read(reads).await?;
        let limits = self.store.tenant_from(found, scope).await?.settings().alerts;

        let entries: Vec<&Entry> = entries.iter().map(|(_, entry)| *entry).collect();
        let observe = |slot: &mut Option<Watch>| Watch::observe(slot, &entries, limits, self.now());
        self.store.update(&mut found.row(Key::watch(scope))?, observe).await?;

        let writes = hours.into_iter().map(|((topic, start), counts)| async move {
            let add = |slot: &mut Option<Hour>| {
                let hour = slot.get_or_insert_with(|| Hour {
                    tenant: scope.clone(),
                    topic,
                    start,
                    counts: Counts::default(),
                });
                hour.counts.merge(&counts);
            };
            self.store.update(&mut found.row(Key::hour(scope, topic, start))?, add).await
        });
        let results = side_by_side(writes.collect()).await;
        if let Some(error) = results.into_iter().find_map(Result::err) {
            tracing::warn!(%error, tenant = %scope, "counts were lost, so statistics will be short");
        }
        Ok(())
    }
}
