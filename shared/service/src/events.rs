//! Looking at events, and erasing one.

use hookloft_backend::{Key, Row, Tenant};
use hookloft_domain::access::{Actor, Scope};
use hookloft_domain::audit::Changes;
use hookloft_domain::delivery::Delivery;
use hookloft_domain::event::{Content, Event, EventHead, EventType, Payload};
use hookloft_domain::id::{DeliveryId, EventId, WebhookId};
use hookloft_domain::job::{Job, SETTLING, Work};
use hookloft_domain::time::Timer;

use crate::log::Pager;
use crate::parallel::try_side_by_side;
use crate::{App, Error, Logged, Page, Result, Window};

pub struct EventDetail {
    pub head: EventHead,
    /// `None` once erased.
    pub content: Option<Content>,
    pub deliveries: Vec<Logged>,
    /// The webhooks whose filters left it out.
    pub filtered_out: Vec<WebhookId>,
}

impl App {
    /// Test events are left out.
    pub async fn events(
        &self,
        tenant: &Scope,
        event_type: Option<EventType>,
        window: Window,
    ) -> Result<Page<EventHead>> {
        let mut pager = Pager::new(window);
        while let Some(window) = pager.window() {
            let Page { mut items, next } = self.store.event_heads(tenant, &window).await?;
            items.retain(|head| {
                head.test_of.is_none()
                    && event_type.as_ref().is_none_or(|wanted| *wanted == head.event_type)
            });
            pager.add(items, next);
        }
        Ok(pager.finish(EventHead::position))
    }

    pub async fn event(&self, scope: &Scope, id: EventId) -> Result<EventDetail> {
        let event = self.store.event(scope, id).await?.ok_or(Error::NotFound("event"))?;
        let (tenant, rows) = self.possible_rows(&event.head).await?;
        let unsent = rows.iter().filter(|(id, row)| {
            row.value.is_none()
                && tenant.webhook(id.webhook).is_some_and(|it| it.may_have_filtered(&event.head))
        });
        let excluded =
            self.store.get_all(unsent.map(|(id, _)| Key::excluded(scope, *id)).collect()).await?;
        let filtered_out = excluded.iter().map(|excluded| excluded.id.webhook).collect();
        let deliveries = rows
            .into_iter()
            .filter_map(|(_, row)| Some(self.logged(&tenant, row.value?)))
            .collect();
        Ok(EventDetail {
            content: self.store.content(&event).await?,
            head: event.head,
            deliveries,
            filtered_out,
        })
    }

    /// Erases an event's payload and every response to it. What has not been sent never will be.
    pub async fn erase_event(&self, actor: &Actor, id: EventId) -> Result<()> {
        let event = self.store.event(&actor.tenant, id).await?.ok_or(Error::NotFound("event"))?;
        self.store.erase_payload(&event).await?;
        self.erase_responses(&actor.tenant, id).await?;
        let mut again = Job::new(&actor.tenant, Work::EraseResponses(id), self.now());
        again.timer = Some(Timer::at(self.now() + SETTLING));
        self.store.insert(&again).await?;
        self.audit(actor, "event.erased", id, Changes::default()).await;
        self.rouse_watch(&actor.tenant).await
    }

    pub(crate) async fn erase_responses(&self, scope: &Scope, id: EventId) -> Result<()> {
        let erased = |event: &Event| event.payload == Payload::Erased;
        let Some(event) = self.store.event(scope, id).await?.filter(erased) else { return Ok(()) };
        let (tenant, rows) = self.possible_rows(&event.head).await?;
        let erasing =
            rows.into_iter().map(|(id, row)| self.erase_delivery(&tenant, &event, id, row));
        try_side_by_side(erasing.collect()).await.map(drop)
    }

    async fn erase_delivery(
        &self,
        tenant: &Tenant,
        event: &Event,
        id: DeliveryId,
        mut row: Row<Delivery>,
    ) -> Result<()> {
        let long =
            row.value.iter().flat_map(|delivery| &delivery.attempts).filter(|attempt| attempt.long);

        try_side_by_side(
            long.map(|attempt| self.store.remove(Key::response(tenant.scope(), id, attempt.token)))
                .collect(),
        )
        .await?;
        // A first attempt may still be queued, with its own copy of the payload. A row stops it.
        let routed = tenant
            .webhook(id.webhook)
            .is_some_and(|webhook| webhook.receives(&event.head, self.now()));
        let erase = |slot: &mut Option<Delivery>| {
            if routed || slot.is_some() {
                slot.get_or_insert_with(|| Delivery::new(&event.head, id, event.expires_at))
                    .erase(self.now());
            }
        };
        Ok(self.store.update(&mut row, erase).await?)
    }

    /// The row of each delivery that an event could have.
    async fn possible_rows(
        &self,
        event: &EventHead,
    ) -> Result<(Tenant, Vec<(DeliveryId, Row<Delivery>)>)> {
        let tenant = self.store.tenant(&event.tenant).await?;
        let possible = tenant.webhooks().filter(|webhook| webhook.may_have_received(event));
        let ids: Vec<DeliveryId> = possible.map(|webhook| event.delivery_to(webhook.id)).collect();
        let rows = self.delivery_rows(&event.tenant, &ids).await?;
        Ok((tenant, ids.into_iter().zip(rows).collect()))
    }
}
