//! A clock that runs at a multiple of tokio's time, paused or not.

use std::sync::Arc;

use hookloft_domain::time::{Clock, Time};
use parking_lot::Mutex;
use tokio::time::Instant;

pub struct ScaledClock {
    start: Mutex<Time>,
    started: Instant,
    speed: u32,
}

impl ScaledClock {
    pub fn new(speed: u32) -> Arc<Self> {
        let start = Mutex::new("2030-03-04T09:00:00Z".parse().expect("it is a time"));
        Arc::new(Self { start, started: Instant::now(), speed })
    }

    pub fn jump_to(&self, time: Time) {
        let ahead = time.since(self.now());
        let mut start = self.start.lock();
        *start = *start + ahead;
    }
}

impl Clock for ScaledClock {
    fn now(&self) -> Time {
        *self.start.lock() + self.started.elapsed() * self.speed
    }
}
