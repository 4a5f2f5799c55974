//! Webhooks: where a tenant's events go, and whether they may go now.

mod auth;
mod config;
mod credentials;
mod headers;
mod patch;

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::auth::{Auth, basic};
pub use self::config::{
    HeaderPrefix, HttpMethod, PayloadFormat, SignatureScheme, Strategy, Target, WebhookConfig,
};
pub use self::credentials::Credentials;
pub use self::patch::{Rules, StrategyConfig, WebhookPatch, written};
use crate::access::Scope;
use crate::event::{EventHead, EventType};
use crate::id::{Token, WebhookId};
use crate::pattern::Pattern;
use crate::sealed::Sealed;
use crate::time::{HOUR, SECOND, Time, Timer};

/// How long a failing webhook is probed before it is given up.
const PROBING: Duration = HOUR.saturating_mul(72);
/// Past this many patterns, a webhook's history is taken to cover every type.
const MAX_PATTERN_HISTORY: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum WebhookStatus {
    Active,
    Paused,
    Disabled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum DisabledReason {
    Manual,
    /// The receiver answered 410.
    Gone,
    /// Too many attempts in a row failed.
    Failures,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Active,
    Paused,
    Disabled { reason: DisabledReason, since: Time },
    Deleted { since: Time },
}

/// What happens to a webhook's deliveries at this moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    Send,
    /// They wait, because of a pause or a switch.
    Hold,
    /// They wait, and one at a time is tried.
    Probe {
        since: Time,
    },
    /// Waiting ones become dead letters, and no more are routed.
    Disabled,
    /// Waiting ones are resolved, and no more are routed.
    Deleted,
}

impl Disposition {
    pub fn holds(self) -> bool {
        matches!(self, Self::Hold | Self::Probe { .. })
    }

    pub fn takes_events(self) -> bool {
        self == Self::Send || self.holds()
    }
}

/// A change that is published as a `webhooks.*` event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum News {
    Disabled(DisabledReason),
    Recovered,
    SecretRotated,
}

/// News that is stored with the change it tells of, until it has been published.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Announcement {
    pub news: News,
    pub at: Time,
    pub token: Token,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Webhook {
    pub tenant: Scope,
    pub id: WebhookId,
    pub config: WebhookConfig,
    /// Its [`Credentials`]. Deleting the webhook destroys them.
    pub credentials: Option<Sealed>,
    pub state: State,
    /// Patterns that it once had, by which its old deliveries are found. `None` is any type.
    former_patterns: Option<BTreeSet<Pattern>>,
    /// A digest of the request that made it, if that had an idempotency key.
    pub created_by: Option<String>,
    pub created_at: Time,
    pub updated_at: Time,
    pub outbox: Vec<Announcement>,
    pub timer: Option<Timer>,
}

impl Webhook {
    pub fn new(tenant: &Scope, id: WebhookId, config: WebhookConfig, now: Time) -> Self {
        Self {
            tenant: tenant.clone(),
            id,
            config,
            credentials: None,
            state: State::Active,
            former_patterns: Some(BTreeSet::new()),
            created_by: None,
            created_at: now,
            updated_at: now,
            outbox: Vec::new(),
            timer: None,
        }
    }

    pub fn is_deleted(&self) -> bool {
        matches!(self.state, State::Deleted { .. })
    }

    pub fn status(&self) -> WebhookStatus {
        match self.state {
            State::Active => WebhookStatus::Active,
            State::Paused => WebhookStatus::Paused,
            State::Disabled { .. } | State::Deleted { .. } => WebhookStatus::Disabled,
        }
    }

    pub fn disabled_reason(&self) -> Option<DisabledReason> {
        let State::Disabled { reason, .. } = self.state else { return None };
        Some(reason)
    }

    pub fn disposition(&self, switched_on: bool, now: Time) -> Disposition {
        match self.state {
            State::Deleted { .. } => Disposition::Deleted,
            State::Disabled { .. } if self.probing_ends().is_none_or(|end| end <= now) => {
                Disposition::Disabled
            }
            State::Disabled { since, .. } if switched_on => Disposition::Probe { since },
            State::Active if switched_on => Disposition::Send,
            _ => Disposition::Hold,
        }
    }

    fn probing_ends(&self) -> Option<Time> {
        match self.state {
            State::Disabled { reason: DisabledReason::Failures, since } => Some(since + PROBING),
            _ => None,
        }
    }

    pub fn subscribes_to(&self, event_type: &EventType) -> bool {
        self.config.patterns.iter().any(|pattern| pattern.matches(event_type))
    }

    /// Whether fan-out sends `event` here.
    pub fn receives(&self, event: &EventHead, now: Time) -> bool {
        // The second's grace is for clocks that differ: an extra delivery beats a lost one.
        event.test_of.is_none()
            && self.created_at <= event.created_at + SECOND
            && self.disposition(true, now).takes_events()
            && self.subscribes_to(&event.event_type)
    }

    /// Whether a delivery of `event` to this webhook can exist. Finished deliveries are in no
    /// index, so the log is read by trying these.
    pub fn may_have_received(&self, event: &EventHead) -> bool {
        let formerly =
            |former: &BTreeSet<Pattern>| former.iter().any(|old| old.matches(&event.event_type));
        match (event.test_of, self.state) {
            (Some(tested), _) => tested == self.id,
            (None, State::Deleted { since }) if since + SECOND < event.created_at => false,
            _ => {
                self.subscribes_to(&event.event_type)
                    || self.former_patterns.as_ref().is_none_or(formerly)
            }
        }
    }

    /// Whether it had a filter when `event` was routed, as far as can be told now.
    pub fn may_have_filtered(&self, event: &EventHead) -> bool {
        self.config.filter.is_some() || self.updated_at >= event.created_at
    }

    pub fn reconfigure(&mut self, config: WebhookConfig, now: Time) {
        let old = std::mem::replace(&mut self.config, config);
        if let Some(former) = &mut self.former_patterns {
            former
                .extend(old.patterns.into_iter().filter(|old| !self.config.patterns.contains(old)));
        }
        self.former_patterns.take_if(|former| former.len() > MAX_PATTERN_HISTORY);
        self.changed(None, now);
    }

    /// Sets the status that a user asked for. Asking for the present one changes nothing.
    pub fn set_status(&mut self, status: WebhookStatus, now: Time) {
        match status {
            _ if status == self.status() => {}
            WebhookStatus::Active => self.enter(State::Active, None, now),
            WebhookStatus::Paused => self.enter(State::Paused, None, now),
            WebhookStatus::Disabled => self.disable(DisabledReason::Manual, now),
        }
    }

    /// Why its latest attempts should disable it, if they should.
    pub fn reason_to_disable(
        &self,
        gone: bool,
        consecutive_failures: u32,
    ) -> Option<DisabledReason> {
        let failing =
            self.config.auto_disable.is_some_and(|limit| consecutive_failures >= limit.get());
        match self.state {
            State::Active | State::Disabled { reason: DisabledReason::Failures, .. } if gone => {
                Some(DisabledReason::Gone)
            }
            State::Active if failing => Some(DisabledReason::Failures),
            _ => None,
        }
    }

    pub fn disable(&mut self, reason: DisabledReason, now: Time) {
        self.enter(State::Disabled { reason, since: now }, Some(News::Disabled(reason)), now);
    }

    /// Makes it active after a probe succeeded, unless a user has stepped in.
    pub fn recover(&mut self, now: Time) {
        if self.probing_ends().is_some() {
            self.enter(State::Active, Some(News::Recovered), now);
        }
    }

    pub fn delete(&mut self, now: Time) {
        self.credentials = None;
        self.enter(State::Deleted { since: now }, None, now);
    }

    fn enter(&mut self, state: State, news: Option<News>, now: Time) {
        self.state = state;
        self.changed(news, now);
    }

    /// Sets the timer that carries a change on to the backlog and to subscribers.
    pub fn changed(&mut self, news: Option<News>, now: Time) {
        self.outbox.extend(news.map(|news| Announcement { news, at: now, token: Token::random() }));
        self.updated_at = now;
        self.timer = Some(Timer::at(now));
    }

    /// Ends a wake: all is announced, and the next is for an old secret or the end of probing.
    pub fn tended(&mut self, secret_expires_at: Option<Time>, now: Time) {
        self.outbox.clear();
        let probing_ends = self.probing_ends().filter(|end| *end > now);
        self.timer = secret_expires_at.into_iter().chain(probing_ends).min().map(Timer::at);
    }
}
