//! Replay. A job counts what matches, then feeds it to the webhooks' backlogs a batch at a time, no
//! faster than they send. So progress means "tried", and cancelling stops it.

use std::collections::{BTreeMap, BTreeSet};

use hookloft_backend::{Group, Key, Row, Tenant};
use hookloft_domain::access::{Actor, Scope};
use hookloft_domain::audit::Changes;
use hookloft_domain::delivery::{Delivery, Step};
use hookloft_domain::event::{Event, EventHead, EventType, Payload};
use hookloft_domain::id::{DeliveryId, EventId};
use hookloft_domain::input::ensure;
use hookloft_domain::job::{Job, Pick, Replay, ReplayMode, Work};
use hookloft_domain::time::{SECOND, Timer};
use hookloft_domain::webhook::{Disposition, Webhook};

use crate::deliveries::not_active;
use crate::parallel::try_side_by_side;
use crate::{App, Page, Result, Window};

/// How many deliveries a slice picks. It picks again when no more than this are still untried.
/// Twice this keeps a backlog at its top pace, and still fits in the job's item.
const BATCH: usize = 1000;
const PAGES_COUNTED_PER_SLICE: usize = 5;

impl App {
    pub async fn replay(&self, actor: &Actor, mut replay: Replay) -> Result<Job> {
        let (scope, dry_run) = (&actor.tenant, replay.dry_run);
        let until = *replay.until.get_or_insert(self.now());
        ensure(
            replay.since.is_none_or(|since| since <= until),
            "since",
            "must not be after `until`, or now",
        )?;
        let by_cause = replay.failure_reason.is_some();
        ensure(
            !by_cause || replay.mode == ReplayMode::Failed,
            "failureReason",
            "is only for the mode `failed`",
        )?;
        if let Some(id) = replay.webhook_id {
            let webhook = self.live_webhook(scope, id).await?;
            if !webhook.disposition(true, self.now()).takes_events() {
                return Err(not_active());
            }
        }
        let job = self.start_job(scope, Work::Count(replay)).await?;
        if !dry_run {
            self.audit(actor, "replay.started", job.id, Changes::default()).await;
        }
        Ok(job)
    }

    pub(crate) async fn count_slice(&self, job: &mut Job, replay: Replay) -> Result<()> {
        let tenant = self.store.tenant(&job.tenant).await?;
        for _ in 0..PAGES_COUNTED_PER_SLICE {
            let page = self.pick(&tenant, &replay, job.cursor.take()).await?;
            (job.total, job.cursor) = (job.total + page.items.len() as u64, page.next);
            if job.cursor.is_none() {
                if replay.dry_run {
                    job.finish();
                } else {
                    job.work = Work::Replay { replay, batch: Vec::new(), last: false };
                }
                break;
            }
        }
        Ok(())
    }

    pub(crate) async fn replay_slice(
        &self,
        job: &mut Job,
        replay: Replay,
        batch: Vec<Pick>,
        mut last: bool,
    ) -> Result<()> {
        let tenant = self.store.tenant(&job.tenant).await?;
        let picked = batch.len();
        let mut batch = self.park(&tenant, job, batch).await?;
        job.done += (picked - batch.len()) as u64;

        if !last && batch.len() <= BATCH {
            // Picks are stored before they are parked, so a crash can lose none of them.
            let page = self.pick(&tenant, &replay, job.cursor.take()).await?;
            batch.extend(page.items);
            (last, job.cursor) = (page.next.is_none(), page.next);
        } else {
            job.timer = Some(Timer::at(self.now() + SECOND));
        }
        // The log goes on changing after it was counted.
        let known = job.done + batch.len() as u64;
        job.total = if last { known } else { job.total.max(known) };
        if last && batch.is_empty() {
            job.finish();
        }
        job.work = Work::Replay { replay, batch, last };
        Ok(())
    }

    /// The next deliveries that `replay` covers, oldest first.
    async fn pick(
        &self,
        tenant: &Tenant,
        replay: &Replay,
        after: Option<String>,
    ) -> Result<Page<Pick>> {
        let (scope, now) = (tenant.scope(), self.now());
        let window =
            Window { since: replay.since, until: replay.until, after, ..Window::oldest(BATCH) };
        let of_type = |event_type: &EventType| {
            replay.event_type.as_ref().is_none_or(|wanted| wanted == event_type)
        };
        let covers = |event: &EventHead, webhook: &Webhook| {
            replay.webhook_id.is_none_or(|id| id == webhook.id)
                && (replay.since.is_some()
                    || replay.mode == ReplayMode::Logged
                    || webhook.created_at <= event.created_at)
                && event.test_of.is_none()
                && of_type(&event.event_type)
                && match replay.mode {
                    ReplayMode::Logged => webhook.may_have_received(event),
                    _ => webhook.subscribes_to(&event.event_type),
                }
        };
        let Page { items: mut ids, next } = match replay.mode {
            ReplayMode::Failed => {
                self.store.delivery_ids(scope, replay.webhook_id, &[Group::Failed], &window).await?
            }
            _ => self.pairings(tenant, &window, covers).await?,
        };
        ids.retain(|id| tenant.disposition(id.webhook, now).takes_events());
        let rows = self.delivery_rows(scope, &ids).await?;
        let wanted = |delivery: Option<&Delivery>| match replay.mode {
            ReplayMode::Failed => delivery.is_some_and(|it| {
                it.is_dead_letter()
                    && of_type(&it.event_type)
                    && replay.failure_reason.is_none_or(|cause| it.failure() == Some(cause))
            }),
            ReplayMode::Missing => delivery.is_none(),
            ReplayMode::Logged => delivery.is_some(),
            ReplayMode::All => true,
        };
        let picks = ids.into_iter().zip(rows).filter(|(_, row)| wanted(row.value.as_ref()));
        let picks = picks.map(|(id, row)| Pick { id, was: row.value.map(|it| it.phase) }).collect();
        Ok(Page { items: self.without_excluded(tenant, picks).await?, next })
    }

    /// Leaves out what was never routed and its webhook's filter does not want. This function may not
    /// read large payloads, so those are left for the delivery worker to filter.
    async fn without_excluded(&self, tenant: &Tenant, picks: Vec<Pick>) -> Result<Vec<Pick>> {
        let filtering = |pick: &Pick| {
            tenant
                .webhook(pick.id.webhook)
                .filter(|it| pick.was.is_none() && it.config.filter.is_some())
        };
        let to_read = picks.iter().filter(|pick| filtering(pick).is_some());
        let events = self
            .store
            .events(to_read.map(|pick| (tenant.scope(), pick.id.event)).collect::<Vec<_>>())
            .await?;
        let inline = events.iter().filter(|event| matches!(event.payload, Payload::Inline(_)));
        let inline: BTreeMap<EventId, &Event> =
            inline.map(|event| (event.head.id, event)).collect();

        let mut wanted = Vec::new();
        for pick in picks {
            if let (Some(webhook), Some(event)) = (filtering(&pick), inline.get(&pick.id.event))
                && let Some(content) = self.store.content(event).await?
                && let Some(Step::Exclude) = self.refusal(webhook, &event.head, &content).await
            {
                continue;
            }
            wanted.push(pick);
        }
        Ok(wanted)
    }

    /// Parks the picks that are not parked yet, and gives those that still wait for their turn.
    async fn park(&self, tenant: &Tenant, job: &Job, batch: Vec<Pick>) -> Result<Vec<Pick>> {
        let ids: Vec<DeliveryId> = batch.iter().map(|pick| pick.id).collect();
        let rows = self.delivery_rows(&job.tenant, &ids).await?;
        let is_parked = |slot: &Option<Delivery>| {
            slot.as_ref().is_some_and(|it| it.replayed_at >= Some(job.created_at))
        };
        let unparked = ids.iter().zip(&rows).filter(|(_, row)| !is_parked(&row.value));
        let unparked: Vec<_> = unparked.map(|(id, _)| (&job.tenant, id.event)).collect();
        let events = self
            .store
            .events(unparked)
            .await?
            .into_iter()
            .filter(|event| event.payload != Payload::Erased);
        let events: BTreeMap<EventId, Event> = events.map(|event| (event.head.id, event)).collect();

        let parking = batch.into_iter().zip(rows).map(|(pick, mut row)| {
            let event = events
                .get(&pick.id.event)
                .filter(|event| event.head.created_at == pick.id.created_at);
            let replay = move |slot: &mut Option<Delivery>| {
                if let Some(event) = event.filter(|_| !is_parked(slot)) {
                    let delivery = slot.get_or_insert_with(|| Delivery {
                        provisional: true,
                        ..Delivery::new(&event.head, pick.id, event.expires_at)
                    });
                    delivery.replay(self.now().max(job.created_at));
                }
                slot.as_ref().is_some_and(|it| it.awaits_replay(job.created_at)).then_some(pick)
            };
            async move { self.store.update(&mut row, replay).await }
        });

        let mut waiting: Vec<Pick> =
            try_side_by_side(parking.collect()).await?.into_iter().flatten().collect();
        for webhook in waiting.iter().map(|pick| pick.id.webhook).collect::<BTreeSet<_>>() {
            self.nudge_backlog(&job.tenant, webhook).await?;
        }
        // What is held may wait for days, and must not hold up the other webhooks.
        waiting.retain(|pick| tenant.disposition(pick.id.webhook, self.now()) == Disposition::Send);
        Ok(waiting)
    }

    /// Puts what a cancelled job parked, and that has not been tried, back as it was.
    pub(crate) async fn take_back(&self, job: &Job, batch: &[Pick]) -> Result<()> {
        let ids: Vec<DeliveryId> = batch.iter().map(|pick| pick.id).collect();
        let rows = self.delivery_rows(&job.tenant, &ids).await?;
        let restoring = batch.iter().zip(rows).map(|(pick, mut row)| async move {
            let restore = |slot: &mut Option<Delivery>| match (slot.as_mut(), pick.was) {
                (Some(delivery), _) if !delivery.awaits_replay(job.created_at) => {}
                (Some(delivery), Some(was)) => delivery.restore(was, self.now()),
                _ => _ = slot.take_if(|delivery| delivery.provisional),
            };
            self.store.update(&mut row, restore).await
        });
        Ok(try_side_by_side(restoring.collect()).await.map(drop)?)
    }

    pub(crate) async fn delivery_rows(
        &self,
        tenant: &Scope,
        ids: &[DeliveryId],
    ) -> Result<Vec<Row<Delivery>>> {
        Ok(self.store.rows(ids.iter().map(|id| Key::delivery(tenant, *id)).collect()).await?)
    }
}
