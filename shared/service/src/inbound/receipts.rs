//! Receipts: recording a refusal, and listing what became of everything that arrived.

use hookloft_backend::{Counted, Key, Reads, Tenant};
use hookloft_domain::access::Scope;
use hookloft_domain::event::EventHead;
use hookloft_domain::id::{ReceiptId, SourceId};
use hookloft_domain::receipt::{Receipt, ReceiptStatus, Rejection, Routing};
use hookloft_domain::stats::Tally;
use hookloft_domain::time::Time;
use serde::Deserialize;
use utoipa::IntoParams;

use super::Visit;
use crate::log::Pager;
use crate::{App, Page, Result, Window};

/// Strangers cause rejections, so only this many of a source's are recorded in each minute.
const REJECTIONS_KEPT: u32 = 20;
/// Up to this many sources are read each from its own index. More are found among all events.
const SOURCES_MERGED: usize = 4;
const ROWS_IN_A_READ: usize = 1000;

#[derive(Clone, Default, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ReceiptFilter {
    pub source_id: Option<SourceId>,
    pub status: Option<ReceiptStatus>,
    /// Received at or after this time.
    pub since: Option<Time>,
    /// Received at or before this time.
    pub until: Option<Time>,
}

impl App {
    /// Records why a request was refused, if this minute has room for it.
    pub async fn reject(&self, visit: &Visit, reason: &str) {
        if let Err(error) = Box::pin(self.record_rejection(visit, reason)).await {
            tracing::warn!(%error, source = %visit.source.id, reason, "a rejection was not recorded");
        }
    }

    async fn record_rejection(&self, visit: &Visit, reason: &str) -> Result<()> {
        let (tenant, source, at) = (visit.source.tenant.clone(), visit.source.id, self.now());
        if !self.store.allow(source, Counted::Rejections, REJECTIONS_KEPT).await? {
            return Ok(());
        }
        let (id, ms) = (ReceiptId::new(at), visit.elapsed_ms(at));
        tracing::info!(receipt = %id, %source, status = "rejected", reason, ms, "receipt");
        let mut tally = Tally::default();
        tally.of(&tenant, None, Some(source)).rejected = 1;
        let expires_at = self.config.retention.expiry(at);
        self.store
            .put_all(&[Rejection {
                tenant,
                id,
                source,
                at,
                response_ms: ms,
                reason: reason.into(),
                expires_at,
            }])
            .await?;
        self.report(tally).await;
        Ok(())
    }

    pub async fn receipts(
        &self,
        scope: &Scope,
        filter: &ReceiptFilter,
        window: Window,
    ) -> Result<Page<Receipt>> {
        let tenant = self.store.tenant(scope).await?;
        let nothing = || Page { items: Vec::new(), next: None };
        let mut pager = Pager::new(Window { since: filter.since, until: filter.until, ..window });
        while let Some(window) = pager.window() {
            let accepted = match filter.status {
                Some(ReceiptStatus::Rejected) => nothing(),
                _ => self.accepted(&tenant, filter.source_id, &window).await?,
            };
            let rejected = match filter.status {
                None | Some(ReceiptStatus::Rejected) => {
                    self.store.rejections(scope, &window).await?.map(Receipt::from)
                }
                _ => nothing(),
            };
            let Page { mut items, next } = accepted.merge(rejected, Receipt::position);
            items.retain(|it| {
                filter.status.is_none_or(|status| status == it.status)
                    && filter.source_id.is_none_or(|id| id == it.source_id)
            });
            pager.add(items, next);
        }
        Ok(pager.finish(Receipt::position))
    }

    async fn accepted(
        &self,
        tenant: &Tenant,
        source: Option<SourceId>,
        window: &Window,
    ) -> Result<Page<Receipt>> {
        let scope = tenant.scope();
        let sources: Vec<SourceId> =
            source.map_or_else(|| tenant.sources().map(|it| it.id).collect(), |id| vec![id]);
        let Page { items: mut heads, next } = match sources.len() {
            ..=SOURCES_MERGED => self.store.source_heads(scope, &sources, window).await?,
            _ => self.store.event_heads(scope, window).await?,
        };
        heads.retain(|head| head.arrival.is_some());

        let mark = |head: &EventHead| Key::unrouted(scope, head.id, head.created_at);
        let possible = |head: &EventHead| {
            tenant.webhooks().filter(|webhook| webhook.may_have_received(head)).collect::<Vec<_>>()
        };
        // An event costs a read for each of its webhooks, so a wide fan-out shortens the page.
        let mut rows = 0;
        let affordable = heads.iter().take_while(|head| {
            let room = rows < ROWS_IN_A_READ;
            rows += 1 + possible(head).len();
            room
        });
        let affordable = affordable.count();
        let Page { items: heads, next } =
            Page { items: heads, next }.cut(affordable, EventHead::position);
        let mut reads = Reads::default();
        for head in &heads {
            reads.add(mark(head));
            for webhook in possible(head) {
                let id = head.delivery_to(webhook.id);
                reads.add(Key::delivery(scope, id));
                if webhook.may_have_filtered(head) {
                    reads.add(Key::excluded(scope, id));
                }
            }
        }
        let found = self.store.read(reads).await?;
        let mut items = Vec::new();
        for head in &heads {
            let mut routing = Routing {
                deliveries: Vec::new(),
                incomplete: false,
                filtered: false,
                unrouted: found.row(mark(head))?.value.is_some(),
            };
            for webhook in possible(head) {
                let id = head.delivery_to(webhook.id);
                match found.row(Key::delivery(scope, id))?.value {
                    Some(delivery) => routing.deliveries.push(delivery),
                    None if found.row(Key::excluded(scope, id))?.value.is_some() => {
                        routing.filtered = true
                    }
                    // One that has changed since may not have matched at the time.
                    None => {
                        routing.incomplete |= webhook.updated_at <= head.created_at
                            && webhook.receives(head, self.now())
                    }
                }
            }
            items.extend(head.arrival.as_ref().map(|arrival| Receipt::of(head, arrival, &routing)));
        }
        Ok(Page { items, next })
    }
}
