//! The life of one event on its way to one webhook.
//!
//! Every change of phase goes through [`Delivery::enter`], which sets the timer. So no delivery
//! rests unfinished without something that will wake it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::Scope;
use crate::attempt::{Attempt, Failure, Trigger};
use crate::event::{EventHead, EventType};
use crate::id::{DeliveryId, SourceId, Token};
use crate::retention;
use crate::retry::Verdict;
use crate::sparse::is_default;
use crate::time::{DAY, MINUTE, Time, Timer};
use crate::webhook::Disposition;

/// Manual retries are unbounded, and a row is not.
const MAX_LOGGED_ATTEMPTS: usize = 100;
/// How often a delivery may come back from a dead-letter queue before it is given up.
const MAX_RESCUES: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    /// Its next attempt has a time.
    Scheduled {
        at: Time,
    },
    /// It waits for its turn in the webhook's backlog.
    Parked {
        since: Time,
    },
    Delivered,
    /// A dead letter. `announce` is set until its event and notification are out.
    Failed {
        reason: Failure,
        announce: bool,
    },
    Resolved,
}

/// A phase as users see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum DeliveryStatus {
    Pending,
    Held,
    Delivered,
    Failed,
    Resolved,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    pub tenant: Scope,
    pub id: DeliveryId,
    pub event_type: EventType,
    pub phase: Phase,
    pub attempts: Vec<Attempt>,
    pub expires_at: Time,
    /// Set if its event came from a provider.
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Option<SourceId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub first_replay: FirstReplay,
    /// How much of the retry schedule is spent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub waits_used: u8,
    #[serde(default, skip_serializing_if = "is_default")]
    pub replayed_at: Option<Time>,
    /// A replay made this row, and fan-out is not known to need it. Only then may cancelling the
    /// replay delete it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub provisional: bool,
    /// A test send: logged, but never a dead letter.
    #[serde(default, skip_serializing_if = "is_default")]
    pub test: bool,
    /// What its filter or its template said on failing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fault: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub rescues: u8,
    #[serde(default, skip_serializing_if = "is_default")]
    pub timer: Option<Timer>,
}

/// The replay success rate counts each dead letter's first replay, and no other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FirstReplay {
    #[default]
    NotNeeded,
    Awaited,
    Made,
}

/// What a worker did about a delivery.
#[derive(Clone, Debug)]
pub enum Step {
    Attempted(Attempt, Verdict),
    /// It could not go now.
    Park,
    /// A manual retry could not go now, so it joins the backlog as a replay.
    Replay,
    /// It will not be sent, and is a dead letter.
    Fail(Failure),
    /// The same, because its filter or its template failed with these words.
    Unsendable(Failure, String),
    /// The webhook's filter does not want it.
    Exclude,
    /// It will not be sent, and nobody need care.
    Resolve,
}

impl Step {
    /// What becomes of a waiting delivery whose webhook takes no more; `None` if it does.
    pub fn closing(disposition: Disposition) -> Option<Self> {
        match disposition {
            Disposition::Disabled => Some(Self::Fail(Failure::WebhookDisabled)),
            Disposition::Deleted => Some(Self::Resolve),
            Disposition::Send | Disposition::Hold | Disposition::Probe { .. } => None,
        }
    }
}

impl Delivery {
    /// A delivery that has not been tried or stored.
    pub fn new(event: &EventHead, id: DeliveryId, expires_at: Time) -> Self {
        Self {
            tenant: event.tenant.clone(),
            id,
            event_type: event.event_type.clone(),
            phase: Phase::Scheduled { at: event.created_at },
            attempts: Vec::new(),
            expires_at,
            source: event.arrival.as_ref().map(|arrival| arrival.source),
            first_replay: FirstReplay::NotNeeded,
            waits_used: 0,
            replayed_at: None,
            provisional: false,
            test: event.test_of.is_some(),
            fault: None,
            rescues: 0,
            timer: None,
        }
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.phase, Phase::Scheduled { .. } | Phase::Parked { .. })
    }

    pub fn is_dead_letter(&self) -> bool {
        matches!(self.phase, Phase::Failed { .. }) && !self.test
    }

    /// `held` is not stored. It follows from the webhook, so pausing one rewrites no rows.
    pub fn status(&self, webhook: Disposition) -> DeliveryStatus {
        match self.phase {
            Phase::Delivered => DeliveryStatus::Delivered,
            Phase::Failed { .. } => DeliveryStatus::Failed,
            Phase::Resolved => DeliveryStatus::Resolved,
            _ if webhook.holds() => DeliveryStatus::Held,
            _ => DeliveryStatus::Pending,
        }
    }

    /// Why it is a dead letter or, short of that, why its last attempt failed.
    pub fn failure(&self) -> Option<Failure> {
        match self.phase {
            Phase::Failed { reason, .. } => Some(reason),
            Phase::Delivered => None,
            _ => self.attempts.last()?.failure,
        }
    }

    /// [`Self::failure`] in words.
    pub fn error_message(&self) -> Option<String> {
        let failure = self.failure()?;
        let last = self.attempts.last().filter(|attempt| attempt.failure == Some(failure));
        let fault = self
            .fault
            .as_ref()
            .filter(|_| matches!(failure, Failure::FilterFailed | Failure::TransformFailed));
        let fault = fault.map(|fault| format!(": {fault}")).unwrap_or_default();
        last.and_then(Attempt::error_message)
            .or_else(|| Some(failure.explanation().to_owned() + &fault))
    }

    pub fn attempt_count(&self) -> u32 {
        self.attempts.last().map_or(0, |attempt| attempt.number)
    }

    /// Whether a filter has a say in it. Once a receiver has been tried, it has none.
    pub fn is_filterable(&self) -> bool {
        self.attempts.is_empty() && !self.test
    }

    pub fn has_attempt(&self, token: Token) -> bool {
        self.attempts.iter().any(|attempt| attempt.token == token)
    }

    /// The trigger of its next attempt, unless that is manual or a probe.
    pub fn trigger(&self) -> Trigger {
        if self.replayed_at.is_some() { Trigger::Replay } else { Trigger::Scheduled }
    }

    /// Whether its timer is for an attempt, and not for housekeeping.
    pub fn wakes_to_send(&self) -> bool {
        matches!((self.phase, self.timer), (Phase::Scheduled { at }, Some(timer)) if at <= timer.at)
    }

    /// Records a step that was taken while the delivery was in phase `seen`.
    ///
    /// If another worker has moved it on since, an attempt is still logged and a success still
    /// counts, but nothing more is scheduled. That is why repeats cannot multiply.
    pub fn apply(&mut self, step: &Step, seen: Phase, now: Time) {
        let current = self.phase == seen && self.is_waiting();
        self.provisional = false;
        match step {
            Step::Attempted(attempt, _) if self.has_attempt(attempt.token) => {}
            Step::Attempted(attempt, verdict) => {
                self.log(attempt);
                if *verdict == Verdict::Delivered || (current && attempt.trigger != Trigger::Manual)
                {
                    self.follow(*verdict, attempt.trigger, now);
                }
            }
            Step::Replay => self.replay(now),
            // A manual retry of a dead letter can end in either of these too.
            Step::Unsendable(reason, fault) if current || self.is_dead_letter() => {
                self.fault = Some(fault.clone());
                self.fail(*reason, now);
            }
            Step::Exclude if current || self.is_dead_letter() => self.resolve(now),
            Step::Unsendable(..) | Step::Exclude => {}
            _ if !current => {}
            Step::Park if matches!(self.phase, Phase::Parked { .. }) => {}
            Step::Park => self.enter(Phase::Parked { since: now }, now),
            Step::Fail(reason) => self.fail(*reason, now),
            Step::Resolve => self.enter(Phase::Resolved, now),
        }
    }

    fn log(&mut self, attempt: &Attempt) {
        if self.first_replay == FirstReplay::Awaited && attempt.trigger != Trigger::Scheduled {
            self.first_replay = FirstReplay::Made;
        }
        self.attempts.push(Attempt { number: self.attempt_count() + 1, ..attempt.clone() });
        if self.attempts.len() > MAX_LOGGED_ATTEMPTS {
            self.attempts.remove(0);
        }
    }

    fn follow(&mut self, verdict: Verdict, trigger: Trigger, now: Time) {
        match verdict {
            Verdict::Delivered => self.enter(Phase::Delivered, now),
            Verdict::Refused(reason) => self.fail(reason, now),
            // A probe tests the receiver, so it spends none of the delivery's schedule.
            _ if trigger == Trigger::Probe => {}
            Verdict::Exhausted(reason) => self.fail(reason, now),
            Verdict::RetryIn(wait) => {
                self.waits_used += 1;
                self.enter(Phase::Scheduled { at: now + wait }, now);
            }
        }
    }

    fn fail(&mut self, reason: Failure, now: Time) {
        if self.first_replay == FirstReplay::NotNeeded {
            self.first_replay = FirstReplay::Awaited;
        }
        // Disabling a webhook is announced once, not once for each delivery behind it.
        let announce = !self.test && reason != Failure::WebhookDisabled;
        self.enter(Phase::Failed { reason, announce }, now);
    }

    /// Starts the retry schedule again, from the webhook's backlog.
    pub fn replay(&mut self, now: Time) {
        (self.replayed_at, self.waits_used, self.rescues) = (Some(now), 0, 0);
        self.enter(Phase::Parked { since: now }, now);
    }

    /// Whether a replay at or after `time` has parked it, and it has not been tried since.
    pub fn awaits_replay(&self, time: Time) -> bool {
        matches!(self.phase, Phase::Parked { since } if since >= time && self.replayed_at == Some(since))
    }

    /// Takes back a replay that was cancelled.
    pub fn restore(&mut self, phase: Phase, now: Time) {
        self.enter(phase, now);
    }

    pub fn resolve(&mut self, now: Time) {
        self.enter(Phase::Resolved, now);
    }

    /// Brings it back after its message failed too often, or gives it up.
    pub fn rescue(&mut self, now: Time) {
        if self.rescues < MAX_RESCUES {
            self.rescues += 1;
            self.enter(Phase::Scheduled { at: now + MINUTE }, now);
        } else {
            self.fail(Failure::InternalError, now);
        }
    }

    /// Forgets what the receiver said, and stops waiting for a payload that is gone.
    pub fn erase(&mut self, now: Time) {
        for attempt in &mut self.attempts {
            (attempt.response, attempt.long) = (String::new(), false);
        }
        self.fault = None;
        if self.needs_payload() {
            self.resolve(now);
        }
    }

    fn needs_payload(&self) -> bool {
        self.is_waiting() || self.is_dead_letter()
    }

    /// The expiry that its event must be given now, if the lease on it is due.
    pub fn lease_due(&self, now: Time) -> Option<Time> {
        let until = retention::lease(self.id.created_at, now);
        let due = self.needs_payload() && retention::renewal_due(self.expires_at) <= now;
        (due && until > self.expires_at).then_some(until)
    }

    /// Ends a housekeeping wake: it is announced, and its event is kept until `leased`.
    pub fn tended(&mut self, leased: Option<Time>, now: Time) {
        self.expires_at = self.expires_at.max(leased.unwrap_or_default());
        match self.phase {
            Phase::Failed { reason, .. } => {
                self.enter(Phase::Failed { reason, announce: false }, now)
            }
            _ if self.is_waiting()
                && self.on_last_lease()
                && retention::renewal_due(self.expires_at) <= now =>
            {
                self.fail(Failure::HeldTooLong, now);
            }
            phase => self.enter(phase, now),
        }
    }

    fn on_last_lease(&self) -> bool {
        self.expires_at >= self.id.created_at + retention::LONGEST
    }

    fn enter(&mut self, phase: Phase, now: Time) {
        self.phase = phase;
        let own = match phase {
            Phase::Scheduled { at } => Some(at),
            // The backlog's own timer sends it. This one is for when the backlog has missed it, and
            // doubles, so that a long pause costs few writes.
            Phase::Parked { since } => Some(now + now.since(since).clamp(MINUTE * 30, DAY * 7)),
            Phase::Failed { announce, .. } => announce.then_some(now),
            Phase::Delivered | Phase::Resolved => None,
        };
        let watches_lease = self.is_waiting() || (self.is_dead_letter() && !self.on_last_lease());
        let lease = watches_lease.then(|| retention::renewal_due(self.expires_at));
        self.timer = own.into_iter().chain(lease).min().map(Timer::at);
    }
}
