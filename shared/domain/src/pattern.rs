//! The patterns that a webhook subscribes with.

use std::fmt;
use std::str::FromStr;

use crate::event::EventType;
use crate::text::text_type;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pattern {
    /// `*`: every type outside the reserved namespaces.
    All,
    /// `a.*`: every type below `a`, at any depth.
    Below(EventType),
    Exact(EventType),
}

text_type!(
    Pattern,
    "An exact type, `a.*` for all types below `a`, or `*` for all but `inbound.` and `webhooks.`.",
    "order.*",
    pattern = r"^([A-Za-z0-9_-]+\.)*([A-Za-z0-9_-]+|\*)$"
);

impl Pattern {
    pub fn matches(&self, event_type: &EventType) -> bool {
        match self {
            Self::All => !event_type.is_reserved(),
            Self::Exact(exact) => exact == event_type,
            Self::Below(parent) => event_type
                .as_str()
                .strip_prefix(parent.as_str())
                .is_some_and(|rest| rest.starts_with('.')),
        }
    }
}

impl FromStr for Pattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parent = text.strip_suffix(".*");
        if text == "*" {
            Ok(Self::All)
        } else if parent.unwrap_or(text).contains('*') {
            Err("`*` may stand only alone or as the last segment, as in `order.*`")
        } else if let Some(parent) = parent {
            parent.parse().map(Self::Below)
        } else {
            text.parse().map(Self::Exact)
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("*"),
            Self::Below(parent) => write!(f, "{parent}.*"),
            Self::Exact(exact) => exact.fmt(f),
        }
    }
}
