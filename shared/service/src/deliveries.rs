//! What a user does with one delivery: look at it, retry it, resolve it, or make one as a test.

use std::time::Duration;

use hookloft_backend::{Key, Message, Tenant};
use hookloft_domain::access::{Actor, Scope};
use hookloft_domain::audit::Changes;
use hookloft_domain::delivery::{Delivery, Phase};
use hookloft_domain::event::{Content, EventType, NewEvent, Payload};
use hookloft_domain::id::{DeliveryId, Token, WebhookId};
use hookloft_domain::input::Patch;
use hookloft_domain::webhook::Disposition;
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::{App, Error, Logged, Result};

pub struct DeliveryDetail {
    /// Its attempts hold their whole responses.
    pub logged: Logged,
    /// The body that is sent; `None` once erased.
    pub body: Option<String>,
}

/// What a test sends.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TestEvent {
    /// Defaults to `webhooks.test`. The webhook need not subscribe to it.
    #[serde(rename = "type")]
    pub event_type: Option<EventType>,
    /// Defaults to the catalog's example of the type, or else `{"test":true}`.
    #[serde(default)]
    #[schema(value_type = Value)]
    pub data: Patch<Box<RawValue>>,
}

pub(crate) fn not_active() -> Error {
    Error::conflict(
        "webhook_not_active",
        "the webhook is not active; set its `status` to `active` first",
    )
}

fn require_switched_on(tenant: &Tenant) -> Result<()> {
    let detail = "deliveries are switched off; set `enabled` in the tenant's and the installation's settings";
    tenant.switched_on.then_some(()).ok_or_else(|| Error::conflict("switched_off", detail))
}

impl App {
    pub async fn delivery(&self, scope: &Scope, id: DeliveryId) -> Result<DeliveryDetail> {
        let (tenant, mut delivery) = self.stored_delivery(scope, id).await?;
        let long = delivery.attempts.iter().filter(|attempt| attempt.long);
        for response in self
            .store
            .get_all(long.map(|attempt| Key::response(scope, id, attempt.token)).collect())
            .await?
        {
            if let Some(attempt) =
                delivery.attempts.iter_mut().find(|attempt| attempt.token == response.attempt)
            {
                attempt.response = response.text;
            }
        }
        let mut body = None;
        if let Some(event) = self
            .store
            .event(scope, id.event)
            .await?
            .filter(|event| event.head.created_at == id.created_at)
            && let Some(content) = self.store.content(&event).await?
        {
            body = Some(self.shown_body(&tenant, id.webhook, &event.head, &content).await);
        }
        Ok(DeliveryDetail { logged: self.logged(&tenant, delivery), body })
    }

    /// Queues one more attempt, whatever the delivery's status.
    pub async fn retry(&self, actor: &Actor, id: DeliveryId) -> Result<Logged> {
        let scope = &actor.tenant;
        let (tenant, delivery) = self.stored_delivery(scope, id).await?;
        require_switched_on(&tenant)?;
        match tenant.disposition(id.webhook, self.now()) {
            Disposition::Send => {}
            Disposition::Deleted => {
                return Err(Error::conflict("webhook_not_active", "its webhook has been deleted"));
            }
            _ => return Err(not_active()),
        }
        if self
            .store
            .event(scope, id.event)
            .await?
            .is_none_or(|event| event.payload == Payload::Erased)
        {
            return Err(Error::conflict(
                "payload_erased",
                "the event's payload is gone, so nothing can be sent",
            ));
        }
        let message =
            Message::Retry { tenant: scope.clone(), delivery: id, token: Token::random() };
        self.store.send(vec![(message, Duration::ZERO)]).await?;
        self.audit(actor, "delivery.retried", id, Changes::default()).await;
        Ok(self.logged(&tenant, delivery))
    }

    /// Dismisses a dead letter.
    pub async fn resolve(&self, actor: &Actor, id: DeliveryId) -> Result<Logged> {
        let scope = &actor.tenant;
        let mut row = self.store.row(Key::delivery(scope, id)).await?;
        let resolve = |slot: &mut Option<Delivery>| {
            let delivery = slot.as_mut().ok_or(Error::NotFound("delivery"))?;
            if !matches!(delivery.phase, Phase::Failed { .. } | Phase::Resolved) {
                return Err(Error::conflict(
                    "not_a_dead_letter",
                    "only a delivery whose status is `failed` can be resolved",
                ));
            }
            delivery.resolve(self.now());
            Ok(delivery.clone())
        };
        let delivery = self.store.try_update(&mut row, resolve).await?;
        self.audit(actor, "delivery.resolved", id, Changes::default()).await;
        self.rouse_watch(scope).await?;
        Ok(self.logged(&self.store.tenant(scope).await?, delivery))
    }

    /// Sends one event to one webhook, whatever its status, and waits for the answer.
    pub async fn test_webhook(
        &self,
        scope: &Scope,
        id: WebhookId,
        test: TestEvent,
    ) -> Result<DeliveryDetail> {
        let tenant = self.store.tenant(scope).await?;
        tenant
            .webhook(id)
            .filter(|webhook| !webhook.is_deleted())
            .ok_or(Error::NotFound("webhook"))?;
        require_switched_on(&tenant)?;
        let new = self.sample(test).await?;
        let mut event = self.event_from(scope, &new);
        event.head.test_of = Some(id);
        self.store.accept(&event).await?;
        let body =
            Some(self.shown_body(&tenant, id, &event.head, &Content::of(new.data.get())).await);
        Ok(DeliveryDetail {
            logged: self.logged(&tenant, self.send_test(&tenant, id, event).await?),
            body,
        })
    }

    /// The event that a test or a preview is made with.
    pub(crate) async fn sample(&self, test: TestEvent) -> Result<NewEvent> {
        let plain = NewEvent::own("test", "", &serde_json::json!({ "test": true }));
        let event_type = test.event_type.unwrap_or(plain.event_type);
        let example = match test.data {
            Patch::Keep => self.declared_type(&event_type).await?.and_then(|it| it.example),
            _ => None,
        };
        let example = example.and_then(|json| RawValue::from_string(json.to_string()).ok());
        let data = test.data.over(example.or(Some(plain.data))).unwrap_or_default();
        Ok(NewEvent { event_type, data, timestamp: None, idempotency_key: None })
    }

    async fn stored_delivery(&self, scope: &Scope, id: DeliveryId) -> Result<(Tenant, Delivery)> {
        let delivery =
            self.store.get(Key::delivery(scope, id)).await?.ok_or(Error::NotFound("delivery"))?;
        Ok((self.store.tenant(scope).await?, delivery))
    }
}
