//! Work that is too long for one request. A job runs in slices, and stores its place after each.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::Scope;
use crate::attempt::Failure;
use crate::delivery::Phase;
use crate::event::EventType;
use crate::id::{DeliveryId, EventId, JobId, SourceId, WebhookId};
use crate::time::{MINUTE, Time, Timer};

/// How long an erasure waits before its second pass. By then every attempt and tally that was under
/// way has been written.
pub const SETTLING: Duration = MINUTE.saturating_mul(3);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum ReplayMode {
    /// Dead letters.
    #[default]
    Failed,
    /// Events that a webhook subscribes to, but that were never routed to it.
    Missing,
    /// Every delivery in the log, apart from tests.
    Logged,
    /// Every event that a webhook subscribes to, whatever became of it.
    All,
}

/// What to send again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Replay {
    /// Defaults to every webhook that is neither deleted nor disabled for good.
    pub webhook_id: Option<WebhookId>,
    pub event_type: Option<EventType>,
    /// Only the dead letters with this cause. For the mode `failed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_reason: Option<Failure>,
    /// Events accepted at or after this time. Defaults to the webhook's creation.
    pub since: Option<Time>,
    /// Events accepted at or before this time. Defaults to now.
    pub until: Option<Time>,
    pub mode: ReplayMode,
    /// Count into `total`, and send nothing.
    pub dry_run: bool,
}

/// A delivery to replay, and the phase to put it back in if the job is cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pick {
    pub id: DeliveryId,
    pub was: Option<Phase>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Work {
    /// The first pass of a replay.
    Count(Replay),
    /// The second. `batch` is picked but not yet tried; `last` is set when no more is to be picked.
    Replay {
        replay: Replay,
        batch: Vec<Pick>,
        last: bool,
    },
    /// Rouse the backlogs behind a switch: the tenant's, or every tenant's.
    Release {
        everywhere: bool,
    },
    Erase(Erasure),
    /// The second pass of an event's erasure.
    EraseResponses(EventId),
}

/// The erasure of all that a tenant has stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Erasure {
    pub tenant: Scope,
    /// What it had. Their logs are found by these, once the configuration has gone.
    pub webhooks: Vec<WebhookId>,
    pub sources: Vec<SourceId>,
    /// How many of its stages are behind it.
    pub stage: usize,
    /// A second pass takes what attempts under way have written since the first.
    pub second_pass: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum JobStatus {
    Running,
    Finished,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub tenant: Scope,
    pub id: JobId,
    pub work: Work,
    pub status: JobStatus,
    pub total: u64,
    pub done: u64,
    /// Where the next slice starts.
    pub cursor: Option<String>,
    pub created_at: Time,
    pub timer: Option<Timer>,
}

impl Job {
    pub fn new(tenant: &Scope, work: Work, now: Time) -> Self {
        Self {
            tenant: tenant.clone(),
            id: JobId::new(now),
            work,
            status: JobStatus::Running,
            total: 0,
            done: 0,
            cursor: None,
            created_at: now,
            timer: Some(Timer::at(now)),
        }
    }

    pub fn finish(&mut self) {
        (self.status, self.timer) = (JobStatus::Finished, None);
    }

    /// Stops it. One more slice takes back what was picked and not yet sent.
    pub fn cancel(&mut self, now: Time) {
        if self.status == JobStatus::Running {
            (self.status, self.timer) = (JobStatus::Cancelled, Some(Timer::at(now)));
        }
    }
}
