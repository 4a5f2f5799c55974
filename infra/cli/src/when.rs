//! Times and durations, as people type them.

use std::str::FromStr;
use std::time::Duration;

use hookloft_domain::time::{Clock, DAY, HOUR, MINUTE, SECOND, SystemClock, Time};

#[derive(Clone, Copy, PartialEq)]
pub enum When {
    At(Time),
    Ago(Duration),
}

impl When {
    pub fn counted_from(self, now: Time) -> Time {
        match self {
            Self::At(time) => time,
            Self::Ago(duration) => (now - duration).max(Time::default()),
        }
    }

    /// The time that it means by this machine's clock.
    pub fn time(self) -> Time {
        self.counted_from(SystemClock.now())
    }
}

impl FromStr for When {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // A bare number may as well be a year or a Unix time.
        let ago = duration(text).ok().filter(|_| text.ends_with(char::is_alphabetic));
        ago.map(Self::Ago).or_else(|| text.parse().ok().map(Self::At)).ok_or(
            "write how long ago, such as 15m, 2h or 3d, or a time such as 2027-01-15T09:30:00Z",
        )
    }
}

/// A number of seconds, or a number and a unit.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let units = [("s", SECOND), ("m", MINUTE), ("h", HOUR), ("d", DAY), ("", SECOND)];
    let read = |(suffix, unit): (&str, Duration)| {
        Some(unit * text.strip_suffix(suffix)?.parse::<u32>().ok()?)
    };
    units.into_iter().find_map(read).ok_or("write a duration, such as 0, 90s, 15m, 2h or 3d")
}
