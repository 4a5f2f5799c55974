//! Identifiers: a prefix and base 32 whose text sorts as its bytes do.

use std::cell::RefCell;
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use data_encoding::{Encoding, Specification};
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::text::text_type;
use crate::time::Time;

static BASE32: LazyLock<Encoding> = LazyLock::new(|| {
    let mut specification = Specification::new();
    specification.symbols.push_str("0123456789abcdefghjkmnpqrstvwxyz");
    specification.encoding().expect("the alphabet has 32 distinct symbols")
});

/// How many partitions a tenant's or a webhook's rows are spread over. DynamoDB gives each 1,000
/// writes a second. Stored keys depend on it.
pub const SHARDS: u8 = 16;

/// Bytes from the operating system's generator.
pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system supplies randomness");
    bytes
}

thread_local! {
    /// IDs and tokens must differ, but need not be secret.
    static IDS: RefCell<Rng> = RefCell::new(Rng::with_seed(u64::from_ne_bytes(random_bytes())));
}

/// Makes this thread's IDs, tokens and jitter repeatable, so that a simulation can be run again.
pub fn reseed(seed: u64) {
    fastrand::seed(seed);
    IDS.set(Rng::with_seed(fastrand::u64(..)));
}

/// `bytes` in the alphabet of IDs.
pub fn base32(bytes: &[u8]) -> String {
    BASE32.encode(bytes)
}

fn decode<const N: usize>(text: &str) -> Option<[u8; N]> {
    BASE32.decode(text.as_bytes()).ok()?.try_into().ok()
}

/// SHA-256 of several parts, which cannot run into each other.
pub fn digest(parts: &[&[u8]]) -> [u8; 32] {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_be_bytes());
        hash.update(part);
    }
    hash.finalize().into()
}

fn time_bytes(time: Time) -> [u8; 6] {
    let [_, _, bytes @ ..] = time.millis().max(0).to_be_bytes();
    bytes
}

/// Text that sorts just before every time-ordered ID or position made at `time`.
pub fn time_position(time: Time) -> String {
    base32(&time_bytes(time))
}

/// Where something made at `time` stands in a list, whatever its ID was made from.
pub fn position(time: Time, id: impl fmt::Display) -> String {
    format!("{}{id}", time_position(time))
}

macro_rules! id_type {
    ($name:ident, $prefix:literal, $what:literal) => {
        #[doc = concat!("The ID of ", $what, ".")]
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name([u8; 16]);

        text_type!(
            $name,
            concat!("The ID of ", $what, "."),
            concat!($prefix, "06gka3v1s8q7z2m4x9c5t0bn8w")
        );

        impl $name {
            /// A new ID that sorts by `now`.
            pub fn new(now: Time) -> Self {
                let mut bytes = IDS.with_borrow_mut(|ids| ids.u128(..)).to_be_bytes();
                bytes[..6].copy_from_slice(&time_bytes(now));
                Self(bytes)
            }

            /// The one ID that these parts always give.
            pub fn derive(parts: &[&[u8]]) -> Self {
                Self(*digest(parts).first_chunk().expect("a digest is longer than an ID"))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}{}", $prefix, BASE32.encode_display(&self.0))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl FromStr for $name {
            type Err = &'static str;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let bytes = text.strip_prefix($prefix).and_then(decode);
                bytes.map(Self).ok_or(concat!("not the ID of ", $what, " (", $prefix, "…)"))
            }
        }
    };
}

id_type!(EventId, "msg_", "an event");
id_type!(WebhookId, "wh_", "a webhook");
id_type!(KeyId, "key_", "an API key");
id_type!(SourceId, "src_", "a source");
id_type!(ReceiptId, "rcp_", "a receipt");
id_type!(AuditId, "aud_", "an entry in the audit log");
id_type!(JobId, "job_", "a job");
id_type!(NotificationId, "ntf_", "a notification");

impl EventId {
    pub fn shard(self) -> u8 {
        self.0[15] % SHARDS
    }

    /// Where this event stands in a list by time. Its deliveries' positions begin with it.
    pub fn position(self, created_at: Time) -> String {
        time_position(created_at) + &base32(&self.0)
    }
}

impl From<EventId> for ReceiptId {
    fn from(event: EventId) -> Self {
        Self(event.0)
    }
}

impl ReceiptId {
    /// The event that it is the receipt of, if it was not a refusal.
    pub fn event(self) -> EventId {
        EventId(self.0)
    }

    /// Sorts among the positions of events.
    pub fn position(self, received_at: Time) -> String {
        self.event().position(received_at)
    }
}

impl NotificationId {
    /// The one ID for `parts` at `time`, sorting by that time.
    pub fn derive_at(time: Time, parts: &[&[u8]]) -> Self {
        let mut id = Self::derive(parts);
        id.0[..6].copy_from_slice(&time_bytes(time));
        id
    }
}

/// The ID of a delivery. It is made of its event and its webhook, so routing an event twice makes
/// one delivery, and the ID alone finds the row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeliveryId {
    /// When the event was accepted.
    pub created_at: Time,
    pub event: EventId,
    pub webhook: WebhookId,
}

text_type!(
    DeliveryId,
    "The ID of a delivery.",
    "dlv_06gka3v1s806gka3v1s8q7z2m4x9c5t0bn8w06gk9zr2d0h3j6p1w5y8e4fa7c"
);

impl DeliveryId {
    /// The length of the event's part of a position.
    pub const EVENT_POSITION_LEN: usize = 36;

    /// Where this delivery stands in a list by time.
    pub fn position(self) -> String {
        self.event.position(self.created_at) + &base32(&self.webhook.0)
    }

    pub fn from_position(text: &str) -> Option<Self> {
        let (time, rest) = text.split_at_checked(10)?;
        let (event, webhook) = rest.split_at_checked(26)?;
        let mut millis = [0; 8];
        millis[2..].copy_from_slice(&decode::<6>(time)?);
        Some(Self {
            created_at: Time::from_millis(i64::from_be_bytes(millis)),
            event: EventId(decode(event)?),
            webhook: WebhookId(decode(webhook)?),
        })
    }
}

impl fmt::Display for DeliveryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "dlv_{}", self.position())
    }
}

impl fmt::Debug for DeliveryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for DeliveryId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let id = text.strip_prefix("dlv_").and_then(Self::from_position);
        id.ok_or("not the ID of a delivery (dlv_…)")
    }
}

/// A random mark that tells one write, timer or attempt from another. It is not a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Token(u64);

impl Token {
    pub fn random() -> Self {
        Self(IDS.with_borrow_mut(|ids| ids.u64(..)))
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}", self.0)
    }
}
