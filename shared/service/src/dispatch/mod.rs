//! The delivery worker: from a batch of messages to recorded attempts.
//!
//! This file decides what each message calls for. `filter` drops what is not wanted, `send` makes
//! an attempt, `record` stores what came of it, `round` works through a webhook's backlog, and
//! `tend` does a row's housekeeping.

mod admission;
mod body;
mod filter;
mod oauth;
mod record;
mod round;
mod send;
mod tend;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::future::{join, join_all};
use hookloft_backend::{Found, Key, Message, Reads, Row, Subject, Tenant};
use hookloft_domain::access::Scope;
use hookloft_domain::attempt::Trigger;
use hookloft_domain::delivery::{Delivery, Phase, Step};
use hookloft_domain::event::Event;
use hookloft_domain::health::Health;
use hookloft_domain::id::{DeliveryId, Token, WebhookId};
use hookloft_domain::time::Time;
use hookloft_domain::webhook::{Disposition, Webhook};

pub(crate) use self::admission::Admission;
use self::filter::Sifted;
pub(crate) use self::oauth::Grants;
use crate::lambda::Received;
use crate::{App, Error, Result};

/// One delivery in a worker's hands.
struct Task {
    /// The index of the message that fails if this does.
    message: usize,
    tenant: Tenant,
    row: Row<Delivery>,
    /// The row's value, or a new delivery if there was none.
    delivery: Delivery,
    health: Arc<Row<Health>>,
    /// Set if the message carried it; otherwise read before the attempt.
    event: Option<Arc<Event>>,
    trigger: Trigger,
    /// The token that its attempt will have.
    token: Token,
    not_before: Time,
    /// Its filter has let it through.
    sifted: bool,
}

impl Task {
    fn new(
        message: usize,
        tenant: &Tenant,
        row: Row<Delivery>,
        delivery: Delivery,
        health: Arc<Row<Health>>,
    ) -> Self {
        Self {
            message,
            tenant: tenant.clone(),
            trigger: delivery.trigger(),
            row,
            delivery,
            health,
            event: None,
            token: Token::random(),
            not_before: Time::default(),
            sifted: false,
        }
    }

    fn webhook(&self) -> Option<&Arc<Webhook>> {
        self.tenant.webhook(self.delivery.id.webhook)
    }

    /// Names its webhook among those of all tenants.
    fn destination(&self) -> (Scope, WebhookId) {
        (self.delivery.tenant.clone(), self.delivery.id.webhook)
    }

    /// How it waits when it cannot go now.
    fn wait(&self) -> Step {
        if self.trigger == Trigger::Manual { Step::Replay } else { Step::Park }
    }

    /// What to do in place of an attempt, if anything.
    fn instead(&self, now: Time) -> Option<Step> {
        let disposition = self.tenant.disposition(self.delivery.id.webhook, now);
        let slow = self.health.value.as_ref().is_some_and(|health| health.is_slow(now));
        match disposition {
            Disposition::Send if !slow || self.trigger == Trigger::Manual => None,
            _ => Some(Step::closing(disposition).unwrap_or(self.wait())),
        }
    }
}

/// The deliveries that a message is about.
fn subjects(message: &Message) -> Vec<DeliveryId> {
    match message {
        Message::Deliver { event, webhooks } => {
            webhooks.iter().map(|id| event.head.delivery_to(*id)).collect()
        }
        Message::Retry { delivery, .. }
        | Message::Wake { subject: Subject::Delivery(delivery), .. } => vec![*delivery],
        Message::Wake { .. } | Message::Tally { .. } => Vec::new(),
    }
}

impl App {
    /// Handles a batch from the deliveries or the retries queue. One result for each message.
    pub async fn dispatch(&self, batch: &[Received]) -> Vec<Result<()>> {
        let mut results: Vec<Result<()>> = vec![Ok(()); batch.len()];
        let (mut messages, mut rounds) = (Vec::new(), Vec::new());
        for (index, received) in batch.iter().enumerate() {
            match Message::decode(&received.body) {
                Ok(Message::Wake { tenant, subject: Subject::Backlog(webhook), token }) => {
                    rounds.push(Box::pin(async move {
                        (index, self.run_round(&tenant, webhook, token, received.receives).await)
                    }));
                }
                Ok(message) => messages.push((index, message, received.receives)),
                Err(error) => results[index] = Err(error.into()),
            }
        }
        let (failed, rounds) = join(self.deliver(&messages), join_all(rounds)).await;
        for (index, result) in failed.into_iter().chain(rounds) {
            results[index] = results[index].clone().and(result);
        }
        results
    }

    async fn deliver(&self, messages: &[(usize, Message, u32)]) -> Vec<(usize, Result<()>)> {
        // One call reads all that the batch needs. It is also what keeps a repeated message from
        // repeating an attempt.
        let mut reads = Reads::default();
        for (_, message, _) in messages {
            reads.add_tenant(message.tenant());
            for id in subjects(message) {
                reads.add(Key::delivery(message.tenant(), id));
                reads.add(Key::health(message.tenant(), id.webhook));
            }
        }
        let found = match self.store.read(reads).await {
            Ok(found) => found,
            Err(error) => {
                return messages
                    .iter()
                    .map(|(index, ..)| (*index, Err(error.clone().into())))
                    .collect();
            }
        };
        let (mut tasks, mut results) = (Vec::new(), Vec::new());
        for (index, message, receives) in messages {
            match self.tasks_of(&found, *index, message, *receives).await {
                Ok(more) => tasks.extend(more),
                Err(error) => results.push((*index, Err(error))),
            }
        }
        let mut seen = BTreeSet::new();
        tasks.retain(|task| {
            seen.insert((
                task.destination(),
                task.delivery.id,
                (task.trigger == Trigger::Manual).then_some(task.token),
            ))
        });

        // No other delivery waits for a tenant's filters.
        let mut filtered = BTreeMap::<Scope, Vec<Task>>::new();
        for task in tasks.extract_if(.., |task| task.needs_sifting()) {
            filtered.entry(task.delivery.tenant.clone()).or_default().push(task);
        }
        let filtered =
            join_all(filtered.into_values().map(|tasks| Box::pin(self.sift_and_work(tasks))));
        let (plain, filtered) = join(self.work(tasks, Vec::new()), filtered).await;
        let failed = plain.into_iter().chain(filtered.into_iter().flatten());
        results.extend(failed.map(|(index, error)| (index, Err(error))));
        results
    }

    async fn sift_and_work(&self, tasks: Vec<Task>) -> Vec<(usize, Error)> {
        let messages: Vec<usize> = tasks.iter().map(|task| task.message).collect();
        match self.sift(tasks).await {
            Ok(Sifted { wanted, unsendable }) => self.work(wanted, unsendable).await,
            Err(error) => messages.into_iter().map(|index| (index, error.clone())).collect(),
        }
    }

    /// Sends what can go now, has the rest wait, and gives the messages that failed.
    async fn work(&self, tasks: Vec<Task>, mut steps: Vec<(Task, Step)>) -> Vec<(usize, Error)> {
        let (mut sends, now) = (Vec::new(), self.now());
        for task in tasks {
            match task.instead(now) {
                Some(step) => steps.push((task, step)),
                None => sends.push(task),
            }
        }
        let sends = self.within_rate_limits(sends, &mut steps).await;
        self.carry_out(sends, steps).await.failed
    }

    /// The attempts that a message still calls for. Anything else that it calls for is done here.
    async fn tasks_of(
        &self,
        found: &Found,
        index: usize,
        message: &Message,
        receives: u32,
    ) -> Result<Vec<Task>> {
        let scope = message.tenant();
        let tenant = self.store.tenant_from(found, scope).await?;
        let event = if let Message::Deliver { event, .. } = message {
            Some(Arc::new(event.clone()))
        } else {
            None
        };
        let mut tasks = Vec::new();
        for id in subjects(message) {
            let mut row = found.row(Key::delivery(scope, id))?;
            // A replay got here before the first attempt, and may yet be cancelled.
            if event.is_some() && row.value.as_ref().is_some_and(|it| it.provisional) {
                row = Row::vacant(Key::delivery(scope, id));
            }
            let health = Arc::new(found.row(Key::health(scope, id.webhook))?);
            match (message, row.value.clone()) {
                // Its tenant has been erased.
                (Message::Deliver { .. }, None) if tenant.webhook(id.webhook).is_none() => {}
                (Message::Deliver { event: carried, .. }, None) => {
                    let delivery = Delivery::new(&carried.head, id, carried.expires_at);
                    tasks.push(Task {
                        event: event.clone(),
                        ..Task::new(index, &tenant, row, delivery, health)
                    });
                }
                (Message::Retry { token, .. }, Some(delivery)) if !delivery.has_attempt(*token) => {
                    tasks.push(Task {
                        trigger: Trigger::Manual,
                        token: *token,
                        ..Task::new(index, &tenant, row, delivery, health)
                    });
                }
                (Message::Wake { token, .. }, Some(delivery))
                    if delivery.timer.is_some_and(|timer| timer.token == *token) =>
                {
                    if delivery.wakes_to_send() {
                        tasks.push(Task::new(index, &tenant, row, delivery, health));
                    } else {
                        Box::pin(self.tend_delivery(&tenant, row, &delivery)).await?;
                    }
                }
                // The worker that had this message first wrote the row, and died before what follows.
                (_, Some(delivery)) if receives > 1 => {
                    self.store.arm(&delivery, self.now()).await;
                    if let Phase::Parked { .. } = delivery.phase {
                        self.nudge_backlog(scope, id.webhook).await?;
                    }
                }
                _ => {}
            }
        }
        Ok(tasks)
    }

    /// Gives each rate-limited task a slot, or moves it to `steps` to wait.
    async fn within_rate_limits(
        &self,
        tasks: Vec<Task>,
        steps: &mut Vec<(Task, Step)>,
    ) -> Vec<Task> {
        let (mut sends, mut limited) = (Vec::new(), BTreeMap::<_, Vec<Task>>::new());
        for task in tasks {
            match task.webhook().and_then(|webhook| webhook.config.rate_limit) {
                Some(limit) => limited.entry((task.destination(), limit)).or_default().push(task),
                None => sends.push(task),
            }
        }
        for (((tenant, webhook), limit), tasks) in limited {
            // If the slots are contended or out of reach, the backlog will get to them.
            let slots = self.take_slots(&tenant, webhook, limit, tasks.len()).await;
            let mut slots = slots.map(|(slots, _)| slots).unwrap_or_default().into_iter();
            for task in tasks {
                match (slots.next(), task.wait()) {
                    (Some(not_before), _) => sends.push(Task { not_before, ..task }),
                    (None, wait) => steps.push((task, wait)),
                }
            }
        }
        sends
    }
}
