//! One attempt: build the body, sign it, send it, and judge the answer.

use std::sync::Arc;
use std::time::Duration;

use hookloft_backend::{Key, Record, Row, Tenant};
use hookloft_domain::attempt::{Attempt, Failure, Outcome, Trigger};
use hookloft_domain::delivery::{Delivery, Step};
use hookloft_domain::event::{Content, Event, EventHead, Payload};
use hookloft_domain::id::WebhookId;
use hookloft_domain::redact::excerpt;
use hookloft_domain::time::Time;
use hookloft_domain::webhook::{Auth, Credentials, SignatureScheme, Webhook};
use hookloft_egress::{AwsContext, Request};
use hookloft_signing::Headers;

use super::Task;
use super::body::Body;
use super::oauth::Client;
use crate::{App, Result};

/// A test is answered within the request that asked for it, and API Gateway allows 30 s.
const TEST_TIMEOUT: Duration = Duration::from_secs(25);

impl App {
    /// Sends a stored test event to its webhook, once, and gives the finished delivery.
    pub(crate) async fn send_test(
        &self,
        tenant: &Tenant,
        webhook: WebhookId,
        event: Event,
    ) -> Result<Delivery> {
        let mut delivery =
            Delivery::new(&event.head, event.head.delivery_to(webhook), event.expires_at);
        let health = Arc::new(Row::vacant(Key::health(tenant.scope(), webhook)));
        let task = Task::new(0, tenant, Row::vacant(delivery.key()), delivery.clone(), health);
        let task = Task { event: Some(Arc::new(event)), trigger: Trigger::Test, ..task };
        let step = self.send(&task).await?;
        delivery.apply(&step, delivery.phase, self.now());
        match self.carry_out(Vec::new(), vec![(task, step)]).await.failed.pop() {
            Some((_, error)) => Err(error),
            None => Ok(delivery),
        }
    }

    /// Reads the events that the tasks' messages did not carry.
    pub(super) async fn attach_events(&self, tasks: &mut [Task]) -> Result<()> {
        let missing = tasks.iter().filter(|task| task.event.is_none());
        let ids: Vec<_> =
            missing.map(|task| (&task.delivery.tenant, task.delivery.id.event)).collect();
        let events = self.store.events(ids).await?.into_iter();
        let events: std::collections::BTreeMap<_, _> =
            events.map(|event| ((event.head.id, event.head.created_at), Arc::new(event))).collect();
        for task in tasks.iter_mut().filter(|task| task.event.is_none()) {
            task.event =
                events.get(&(task.delivery.id.event, task.delivery.id.created_at)).cloned();
        }
        Ok(())
    }

    pub(super) async fn send(&self, task: &Task) -> Result<Step> {
        let Some(webhook) = task.webhook() else { return Ok(Step::Resolve) };
        let Some(event) = &task.event else { return Ok(Step::Fail(Failure::PayloadMissing)) };
        let body = match self.store.content(event).await? {
            Some(content) => match self.sendable(task, webhook, &event.head, &content).await {
                Ok(body) => body,
                Err(step) => return Ok(step),
            },
            None if event.payload == Payload::Erased => return Ok(Step::Resolve),
            None => return Ok(Step::Fail(Failure::PayloadMissing)),
        };
        let credentials = self.credentials(webhook).await?;

        let (at, mut tokens) = (self.now(), Vec::new());
        let request = self.request(task, webhook, &credentials, body, at).await?;
        let outcome = match credentials.auth.as_ref().and_then(Client::of) {
            Some(client) => Box::pin(self.send_with_token(&client, request, &mut tokens)).await,
            None => self.transport.send(request).await,
        };
        let now = self.now();

        let waits_used =
            if task.delivery.test { usize::MAX } else { task.delivery.waits_used.into() };
        let verdict = webhook.config.retry.judge(&outcome, waits_used, now);
        let attempt =
            logged(task, &outcome, || [credentials.values(), tokens.clone()].concat(), at, now);
        tracing::info!(
            delivery = %task.delivery.id,
            r#type = event.head.event_type.as_str(),
            status = attempt.status,
            error = attempt.failure.map(tracing::field::display),
            ms = attempt.duration_ms,
            "attempt",
        );
        Ok(Step::Attempted(attempt, verdict))
    }

    /// The body, unless the filter or the template stops the delivery.
    async fn sendable(
        &self,
        task: &Task,
        webhook: &Webhook,
        event: &EventHead,
        content: &Content,
    ) -> Result<Body, Step> {
        if task.delivery.is_filterable()
            && !task.sifted
            && let Some(step) = self.refusal(webhook, event, content).await
        {
            return Err(step);
        }
        let body = self.body(&webhook.config, event, content).await;
        body.map_err(|fault| Step::Unsendable(Failure::TransformFailed, fault))
    }

    async fn request<'a>(
        &self,
        task: &Task,
        webhook: &'a Webhook,
        credentials: &Credentials,
        body: Body,
        now: Time,
    ) -> Result<Request<'a>> {
        let Delivery { id, event_type, .. } = &task.delivery;
        let config = &webhook.config;
        let by_http = config.target.http().is_some();

        let (event, seconds) = (id.event.to_string(), now.seconds());
        let signed = match config.scheme {
            SignatureScheme::V1 => {
                Headers::sign(&credentials.signing(now), &event, seconds, &body.bytes)
            }
            SignatureScheme::V2a => {
                let key = self.store.cipher().await?.signing_key();
                Headers::sign_v2a(key, &webhook.id.to_string(), &event, seconds, &body.bytes)
            }
        };

        let arrival =
            task.event.as_ref().and_then(|event| event.head.arrival.as_ref()).filter(|_| by_http);
        let mut headers = arrival.map(|arrival| arrival.headers.clone()).unwrap_or_default();
        headers.extend(body.content_type.map(|value| ("content-type".into(), value)));
        headers.extend(credentials.headers.clone());
        let authorization = credentials.auth.as_ref().and_then(Auth::header);
        headers.extend(authorization.map(|value| ("authorization".into(), value)));
        headers.extend(signed.pairs().map(|(name, value)| (name.into(), value.into())));
        if config.header_prefix.is_some() {
            headers.extend(
                signed
                    .pairs()
                    .map(|(name, value)| (name.replace("webhook-", "svix-"), value.into())),
            );
        }
        let replayed = task.trigger == Trigger::Manual || task.delivery.replayed_at.is_some();
        if replayed {
            headers.push(("webhook-replay".into(), "true".into()));
        }

        let mut aws = None;
        if !by_http {
            headers.push(("webhook-type".into(), event_type.to_string()));
            // A FIFO target drops our accidental repeats, but not one that was asked for.
            let repeat = if replayed { task.token.to_string() } else { String::new() };
            aws = Some(AwsContext {
                external_id: self.store.cipher().await?.external_id(&webhook.tenant),
                group: webhook.id.to_string(),
                deduplication_id: format!("{id}{repeat}"),
            });
        }
        let timeout = Duration::from_millis(config.timeout_ms.into());
        let timeout =
            if task.trigger == Trigger::Test { timeout.min(TEST_TIMEOUT) } else { timeout };
        Ok(Request {
            tenant: &webhook.tenant,
            target: &config.target,
            headers,
            body: body.bytes.into(),
            timeout,
            aws,
        })
    }
}

fn logged(
    task: &Task,
    outcome: &Outcome,
    secrets: impl Fn() -> Vec<String>,
    at: Time,
    now: Time,
) -> Attempt {
    let redacted = |text: &[u8]| {
        if text.is_empty() { String::new() } else { excerpt(text, &secrets()) }
    };
    Attempt {
        token: task.token,
        number: 0,
        at,
        trigger: task.trigger,
        duration_ms: now.since(at).as_millis() as u32,
        status: outcome.status,
        failure: outcome.failure,
        detail: outcome
            .detail
            .as_ref()
            .map(|detail| redacted(detail.as_bytes()).chars().take(300).collect()),
        response: redacted(&outcome.body),
        long: false,
    }
}
