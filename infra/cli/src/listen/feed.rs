//! Finding each new event once.
//!
//! An event gets its time before it is written, and the index that lists it lags, so it can appear
//! behind events that have been seen. Polls therefore overlap: by a little each time, and by more
//! than the longest lag now and then. Every time here is the server's, and moves only when a poll
//! succeeds, so neither a wrong clock nor an outage leaves a gap.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use hookloft_domain::event::EventType;
use hookloft_domain::id::EventId;
use hookloft_domain::time::Time;
use serde::Deserialize;

use crate::client::{Answer, Client, Failure};
use crate::json::Object;
use crate::list::{self, LARGEST_PAGE, List};
use crate::when::When;

const PATH: &str = "/api/events";
const SHORT_OVERLAP: Duration = Duration::from_secs(2);
/// A minute's lag, and the time that a slow page takes.
const LONG_OVERLAP: Duration = Duration::from_secs(90);
const PAUSE_BETWEEN_SWEEPS: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    pub id: EventId,
    pub r#type: EventType,
    pub created_at: Time,
}

impl Listed {
    fn position(&self) -> (Time, EventId) {
        (self.created_at, self.id)
    }
}

pub struct Feed {
    /// Nothing before this is wanted, or can still appear. A sweep reads from here.
    settled: Time,
    /// Where the next short poll reads from.
    recent: Time,
    last_sweep: Instant,
    /// What has been seen from `settled` on.
    seen: BTreeSet<(Time, EventId)>,
}

impl Feed {
    /// Starts at `since`, or else just after the newest event.
    pub async fn start(client: &Client, since: Option<When>) -> Result<Self, Failure> {
        // A whole page, because a batch's events can share a millisecond.
        let Answer { body: newest, date } =
            list::read::<Listed>(client, PATH, Object::default(), LARGEST_PAGE).await?;
        let (settled, seen) = match since {
            Some(since) => (since.counted_from(date), BTreeSet::new()),
            None => {
                let last = newest.items.first().map(|event| event.created_at).unwrap_or_default();
                (last.max(date - LONG_OVERLAP), newest.items.iter().map(Listed::position).collect())
            }
        };
        Ok(Self { settled, recent: settled, last_sweep: Instant::now(), seen })
    }

    /// The events that no earlier call gave, oldest first.
    pub async fn news(&mut self, client: &Client) -> Result<Vec<Listed>, Failure> {
        let sweeps = self.last_sweep.elapsed() >= PAUSE_BETWEEN_SWEEPS;
        let query =
            Object::default().with("since", Some(if sweeps { self.settled } else { self.recent }));
        let Answer { body: List { mut items, .. }, date } =
            list::read::<Listed>(client, PATH, query, usize::MAX).await?;
        items.retain(|event| self.seen.insert(event.position()));
        items.reverse();
        if sweeps {
            self.settled = self.settled.max(date - LONG_OVERLAP);
            self.seen.retain(|(created_at, _)| *created_at >= self.settled);
            self.last_sweep = Instant::now();
        }
        self.recent = self.settled.max(date - SHORT_OVERLAP);
        Ok(items)
    }
}
