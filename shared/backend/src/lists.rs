//! The state table's lists.

use std::collections::BTreeSet;

use aws_sdk_dynamodb::types::Select;
use futures_util::future::try_join_all;
use hookloft_domain::access::{ApiKey, Scope};
use hookloft_domain::audit::AuditEntry;
use hookloft_domain::backlog::Backlog;
use hookloft_domain::delivery::Delivery;
use hookloft_domain::id::{DeliveryId, SHARDS, WebhookId};
use hookloft_domain::notification::Notification;
use hookloft_domain::receipt::Rejection;
use hookloft_domain::retention::LONGEST;
use hookloft_domain::stats::{Hour, Topic};
use hookloft_domain::time::{DAY, HOUR};

use crate::item::{Attributes, Item};
use crate::layout::{self, KnownTenant, SeenType};
use crate::paging::{Range, position};
use crate::{Error, Key, Page, Record, Result, Row, Store, Window};

/// The deliveries that are in an index. Delivered ones are not: that would double their cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Scheduled,
    Parked,
    Failed,
    Resolved,
}

impl Group {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Scheduled => "waiting",
            Self::Parked => "parked",
            Self::Failed => "failed",
            Self::Resolved => "resolved",
        }
    }
}

const BY_LIST: Option<(&str, &str)> = Some(("byList", "list"));
const BY_SUBLIST: Option<(&str, &str)> = Some(("bySublist", "sublist"));

impl Store {
    async fn scan_state(
        &self,
        index: Option<(&str, &str)>,
        partitions: Vec<String>,
        window: &Window,
    ) -> Result<Page<Item>> {
        self.scan(Range { table: &self.parts.state_table, index, partitions }, window).await
    }

    /// Records straight from the table.
    async fn records<T: Record>(
        &self,
        partitions: Vec<String>,
        window: &Window,
    ) -> Result<Page<T>> {
        let page = self.scan_state(None, partitions, window).await?;
        let Page { items, next } = page.try_map(|item| Row::<T>::decode(&item, self.now()))?;
        Ok(Page { items: items.into_iter().filter_map(|row| row.value).collect(), next })
    }

    /// The keys in `byList`, which holds nothing more and may lag.
    pub(crate) async fn listed<T>(
        &self,
        partitions: Vec<String>,
        window: &Window,
    ) -> Result<Page<Key<T>>> {
        let page = self.scan_state(BY_LIST, partitions, window).await?;
        page.try_map(|item| Ok(Key::new(item.required("pk")?, item.required("sk")?)))
    }

    /// Every delivery to one webhook.
    pub async fn webhook_log(
        &self,
        tenant: &Scope,
        webhook: WebhookId,
        window: &Window,
    ) -> Result<Page<Delivery>> {
        self.records(
            (0..SHARDS).map(|shard| layout::deliveries(tenant, webhook, shard)).collect(),
            window,
        )
        .await
    }

    /// Deliveries that were lately in one of `groups`. The index lags, so read them before acting.
    pub async fn delivery_ids(
        &self,
        tenant: &Scope,
        webhook: Option<WebhookId>,
        groups: &[Group],
        window: &Window,
    ) -> Result<Page<DeliveryId>> {
        let page = self.scan(self.groups(tenant, webhook, groups), window).await?;
        let mut page = page.try_map(|item| {
            DeliveryId::from_position(position(&item))
                .ok_or_else(|| Error::Unreadable("a delivery's key".into()))
        })?;
        // A delivery that is changing group can be seen in both.
        page.items.dedup();
        Ok(page)
    }

    fn groups(&self, tenant: &Scope, webhook: Option<WebhookId>, groups: &[Group]) -> Range<'_> {
        let partition = |group: Group, shard: u8| match webhook {
            Some(webhook) => layout::webhook_list(tenant, webhook, group, shard),
            None => layout::tenant_list(tenant, group, shard),
        };
        let partitions: BTreeSet<String> = groups
            .iter()
            .flat_map(|group| (0..SHARDS).map(|shard| partition(*group, shard)))
            .collect();
        let index = if webhook.is_some() { BY_SUBLIST } else { BY_LIST };
        Range {
            table: &self.parts.state_table,
            index,
            partitions: partitions.into_iter().collect(),
        }
    }

    /// How many dead letters there are, counting no further than `enough`.
    pub async fn count_dead_letters(
        &self,
        tenant: &Scope,
        webhook: Option<WebhookId>,
        enough: u64,
    ) -> Result<u64> {
        let range = &self.groups(tenant, webhook, &[Group::Failed]);
        // The index does not say what has expired, but a dead letter's age does.
        let window = &Window { since: Some(self.now() - LONGEST), ..Window::default() };
        // Shards fill evenly, so a large count need not be reached in each.
        let share = enough.min(enough / 8 + 100);
        let count = |partition: &String| {
            let query = self
                .query(range, partition, window)
                .select(Select::Count)
                .limit(share.min(2000) as i32);
            async move {
                let (mut pages, mut count) = (query.into_paginator().send(), 0);
                while count < share
                    && let Some(page) = pages.try_next().await?
                {
                    count += page.count as u64;
                }
                Ok::<u64, Error>(count)
            }
        };
        Ok(try_join_all(range.partitions.iter().map(count))
            .await?
            .into_iter()
            .sum::<u64>()
            .min(enough))
    }

    /// The hours that overlap the last 24, oldest first.
    pub async fn hours(&self, tenant: &Scope, topic: Topic) -> Result<Vec<Hour>> {
        let window = Window { since: Some((self.now() - DAY).floor(HOUR)), ..Window::oldest(26) };
        Ok(self.records(vec![layout::stats(tenant, topic)], &window).await?.items)
    }

    pub async fn rejections(&self, tenant: &Scope, window: &Window) -> Result<Page<Rejection>> {
        self.records(vec![layout::rejections(tenant)], window).await
    }

    pub async fn audit_log(&self, tenant: &Scope, window: &Window) -> Result<Page<AuditEntry>> {
        self.records(vec![layout::audit(tenant)], window).await
    }

    pub async fn known_tenants(&self, window: &Window) -> Result<Page<KnownTenant>> {
        self.records(vec![layout::TENANTS.into()], window).await
    }

    /// The backlogs of one tenant, or of all, after a position.
    pub async fn backlogs(
        &self,
        tenant: Option<&Scope>,
        after: Option<String>,
    ) -> Result<Page<Key<Backlog>>> {
        let prefix = tenant.map(|tenant| format!("{tenant}#"));
        let window = Window { after: after.or(prefix.clone()), ..Window::oldest(100) };
        let mut page = self.listed::<Backlog>(vec![layout::BACKLOGS.into()], &window).await?;
        let prefix = prefix.unwrap_or_default();
        page.items.retain(|key| key.sk.starts_with(&prefix));
        page.next.take_if(|next| !next.starts_with(&prefix));
        Ok(page)
    }

    /// A tenant's keys, with the platform's if asked for.
    pub async fn api_keys(
        &self,
        tenant: &Scope,
        platform: bool,
        window: &Window,
    ) -> Result<Page<ApiKey>> {
        let mut partitions = vec![layout::api_keys(Some(tenant.tenant()))];
        partitions.extend(platform.then(|| layout::api_keys(None)));
        let Page { items, next } = self.listed(partitions, window).await?;
        Ok(Page { items: self.get_all(items).await?, next })
    }

    /// Those that have not expired.
    pub async fn portal_links(&self, tenant: &Scope, window: &Window) -> Result<Page<ApiKey>> {
        let Page { items, next } =
            self.listed(vec![layout::portal_links(tenant.tenant())], window).await?;
        Ok(Page { items: self.get_all(items).await?, next })
    }

    pub async fn notifications(
        &self,
        tenant: &Scope,
        window: &Window,
    ) -> Result<Page<Notification>> {
        self.records(vec![layout::notifications(tenant)], window).await
    }

    pub async fn seen_types(&self, tenant: &Scope, window: &Window) -> Result<Page<SeenType>> {
        self.records(vec![layout::seen_types(tenant)], window).await
    }
}
