//! Reading the delivery log.
//!
//! Delivered rows are in no index, which saves a write on every delivery. A webhook's log is its
//! own partitions. A tenant's is found by walking its events, and reading the rows that each could
//! have, since a delivery's key follows from its event and its webhook.

use hookloft_backend::{Group, Tenant};
use hookloft_domain::access::Scope;
use hookloft_domain::attempt::Failure;
use hookloft_domain::delivery::{Delivery, DeliveryStatus};
use hookloft_domain::event::{EventHead, EventType};
use hookloft_domain::id::{DeliveryId, EventId, WebhookId};
use hookloft_domain::time::Time;
use hookloft_domain::webhook::Webhook;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{App, Page, Result, Window};

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DeliveryFilter {
    pub webhook_id: Option<WebhookId>,
    pub event_id: Option<EventId>,
    pub event_type: Option<EventType>,
    pub status: Option<DeliveryStatus>,
    pub failure_reason: Option<Failure>,
    /// Of events accepted at or after this time.
    pub since: Option<Time>,
    /// Of events accepted at or before this time.
    pub until: Option<Time>,
}

impl DeliveryFilter {
    pub fn dead_letters() -> Self {
        Self { status: Some(DeliveryStatus::Failed), ..Self::default() }
    }

    fn matches(&self, Logged { delivery, status }: &Logged) -> bool {
        self.status.is_none_or(|wanted| wanted == *status)
            && self.event_type.as_ref().is_none_or(|wanted| *wanted == delivery.event_type)
            && self.failure_reason.is_none_or(|wanted| Some(wanted) == delivery.failure())
    }
}

/// A delivery, with the status that its webhook gives it.
#[derive(Clone, Debug)]
pub struct Logged {
    pub delivery: Delivery,
    pub status: DeliveryStatus,
}

/// Fills a page from a list that is filtered after it is read, within a bounded amount of reading.
pub(crate) struct Pager<T> {
    window: Window,
    wanted: usize,
    page: Page<T>,
    reads: u32,
}

impl<T> Pager<T> {
    pub fn new(window: Window) -> Self {
        Self {
            wanted: window.limit,
            window,
            page: Page { items: Vec::new(), next: None },
            reads: 0,
        }
    }

    /// What to read next. One item past the page shows whether the list goes on.
    pub fn window(&self) -> Option<Window> {
        let unfilled = self.page.next.is_some() && self.page.items.len() <= self.wanted;
        let limit = ((self.wanted + 1) << (2 * self.reads)).min(1000);
        let most = if self.window.hurried { 4 } else { 10 };
        (self.reads == 0 || (unfilled && self.reads < most))
            .then(|| Window { limit, ..self.window.clone() })
    }

    pub fn add(&mut self, items: impl IntoIterator<Item = T>, next: Option<String>) {
        self.page.items.extend(items);
        self.window.after.clone_from(&next);
        (self.page.next, self.reads) = (next, self.reads + 1);
    }

    pub fn finish(self, position: impl Fn(&T) -> String) -> Page<T> {
        self.page.cut(self.wanted, position)
    }
}

impl App {
    pub async fn deliveries(
        &self,
        scope: &Scope,
        filter: &DeliveryFilter,
        window: Window,
    ) -> Result<Page<Logged>> {
        let tenant = self.store.tenant(scope).await?;
        let mut pager = Pager::new(Window { since: filter.since, until: filter.until, ..window });
        while let Some(window) = pager.window() {
            let Page { items, next } = self.read_log(&tenant, filter, &window).await?;
            let logged = items.into_iter().map(|delivery| self.logged(&tenant, delivery));
            pager.add(logged.filter(|logged| filter.matches(logged)), next);
        }
        Ok(pager.finish(|logged| logged.delivery.id.position()))
    }

    pub(crate) fn logged(&self, tenant: &Tenant, delivery: Delivery) -> Logged {
        Logged {
            status: delivery.status(tenant.disposition(delivery.id.webhook, self.now())),
            delivery,
        }
    }

    /// Reads from whichever list is narrowest for `filter`.
    async fn read_log(
        &self,
        tenant: &Tenant,
        filter: &DeliveryFilter,
        window: &Window,
    ) -> Result<Page<Delivery>> {
        let scope = tenant.scope();
        let groups: &[Group] = match filter.status {
            Some(DeliveryStatus::Pending | DeliveryStatus::Held) => {
                &[Group::Scheduled, Group::Parked]
            }
            Some(DeliveryStatus::Failed) => &[Group::Failed],
            Some(DeliveryStatus::Resolved) => &[Group::Resolved],
            Some(DeliveryStatus::Delivered) | None => &[],
        };
        let possible = |event: &EventHead, webhook: &Webhook| {
            filter.webhook_id.is_none_or(|id| id == webhook.id)
                && filter.event_type.as_ref().is_none_or(|wanted| *wanted == event.event_type)
                && webhook.may_have_received(event)
        };
        let Page { items: ids, next } = match (filter.event_id, filter.webhook_id) {
            (Some(id), _) => {
                let heads = self.store.event(scope, id).await?.map(|event| event.head);
                pair(
                    tenant,
                    Page { items: heads.into_iter().collect(), next: None },
                    window,
                    possible,
                )
            }
            (None, webhook) if !groups.is_empty() => {
                self.store.delivery_ids(scope, webhook, groups, window).await?
            }
            (None, Some(webhook)) => {
                return Ok(self.store.webhook_log(scope, webhook, window).await?);
            }
            (None, None) => self.pairings(tenant, window, possible).await?,
        };
        let rows = self.delivery_rows(scope, &ids).await?;
        Ok(Page { items: rows.into_iter().filter_map(|row| row.value).collect(), next })
    }

    /// Walks a tenant's events, and gives the ID for each event and webhook that `keep` accepts.
    pub(crate) async fn pairings(
        &self,
        tenant: &Tenant,
        window: &Window,
        keep: impl Fn(&EventHead, &Webhook) -> bool,
    ) -> Result<Page<DeliveryId>> {
        // A delivery's position extends its event's, so going forward must start just before it.
        let mut events = window.clone();
        if let Some(after) = events.after.as_mut().filter(|_| window.oldest_first) {
            after.truncate(DeliveryId::EVENT_POSITION_LEN - 1);
        }
        let mut heads = self.store.event_heads(tenant.scope(), &events).await?;
        if let Some(next) = heads.next.as_mut().filter(|_| window.oldest_first) {
            next.push('~');
        }
        Ok(pair(tenant, heads, window, keep))
    }
}

fn pair(
    tenant: &Tenant,
    events: Page<EventHead>,
    window: &Window,
    keep: impl Fn(&EventHead, &Webhook) -> bool,
) -> Page<DeliveryId> {
    let mut webhooks: Vec<_> = tenant.webhooks().collect();
    if !window.oldest_first {
        webhooks.reverse();
    }
    let keep = &keep;
    let ids = events
        .items
        .iter()
        .flat_map(|event| {
            webhooks
                .iter()
                .filter(move |webhook| keep(event, webhook))
                .map(|webhook| event.delivery_to(webhook.id))
        })
        .filter(|id| window.contains(&id.position()));
    Page { items: ids.take(window.limit + 1).collect(), next: events.next }
        .cut(window.limit, |id| id.position())
}
