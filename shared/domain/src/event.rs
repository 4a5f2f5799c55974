//! Events: what is accepted, and the body that receivers get.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::access::Scope;
use crate::id::{DeliveryId, EventId, Token, WebhookId, base32, digest};
use crate::input::{Invalid, compact, ensure};
use crate::receipt::Arrival;
use crate::text::text_type;
use crate::time::Time;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EventType(Arc<str>);

text_type!(
    EventType,
    "Dot-separated segments of letters, digits, `_` and `-`, up to 255 bytes.",
    "order.paid",
    pattern = r"^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$"
);

impl EventType {
    /// One of the types that Hookloft itself publishes.
    pub fn own(name: &str) -> Self {
        Self(format!("webhooks.{name}").into())
    }

    /// The nearest valid spelling of a name from another system: other characters become `_`.
    pub fn coerce(name: &str) -> Result<Self, &'static str> {
        let segment = |segment: &str| match segment {
            "" => "_".to_owned(),
            _ => segment.replace(|character| !in_segment(character), "_"),
        };
        name.split('.').map(segment).collect::<Vec<_>>().join(".").parse()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether Hookloft published it, about its own work.
    pub fn is_own(&self) -> bool {
        self.0.starts_with("webhooks.")
    }

    pub fn is_reserved(&self) -> bool {
        self.is_own() || self.0.starts_with("inbound.")
    }
}

fn in_segment(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

impl FromStr for EventType {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.len() > 255 {
            Err("an event type is at most 255 bytes")
        } else if text.split('.').all(|part| !part.is_empty() && part.chars().all(in_segment)) {
            Ok(Self(text.into()))
        } else {
            Err("an event type is dot-separated segments of letters, digits, `_` and `-`")
        }
    }
}

impl fmt::Display for EventType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// An event to publish.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewEvent {
    #[serde(rename = "type")]
    pub event_type: EventType,
    /// Any JSON value. Receivers get these bytes untouched.
    #[schema(value_type = Value)]
    pub data: Box<RawValue>,
    /// When it happened. Defaults to when it is accepted.
    pub timestamp: Option<Time>,
    /// Up to 255 bytes. Publishing again with the same key makes no second event.
    pub idempotency_key: Option<String>,
}

impl NewEvent {
    /// An event of Hookloft's own, published once for each `key`.
    pub fn own(name: &str, key: impl fmt::Display, data: &impl Serialize) -> Self {
        Self {
            event_type: EventType::own(name),
            data: serde_json::value::to_raw_value(data).expect("our own data is JSON"),
            timestamp: None,
            idempotency_key: Some(format!("{name}:{key}")),
        }
    }

    /// The rules for events from outside.
    pub fn validate(&self) -> Result<(), Invalid> {
        let reserved = "`inbound.` and `webhooks.` are reserved; choose another namespace";
        ensure(!self.event_type.is_reserved(), "type", reserved)?;
        self.idempotency_key.as_deref().map_or(Ok(()), |key| check_key("idempotencyKey", key))
    }
}

/// The rule for idempotency keys.
pub fn check_key(field: &str, key: &str) -> Result<(), Invalid> {
    ensure((1..=255).contains(&key.len()), field, "must be 1 to 255 bytes")
}

/// All that is known of an event apart from its data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EventHead {
    pub tenant: Scope,
    pub id: EventId,
    #[serde(rename = "type")]
    pub event_type: EventType,
    pub timestamp: Time,
    pub created_at: Time,
    /// The length of its data in bytes.
    pub size: usize,
    /// Tells this acceptance from any other under the same ID.
    pub write: Token,
    /// Set on a test event, which goes to this webhook alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test_of: Option<WebhookId>,
    /// Set on an event from a provider.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arrival: Option<Arrival>,
}

impl EventHead {
    pub fn delivery_to(&self, webhook: WebhookId) -> DeliveryId {
        DeliveryId { created_at: self.created_at, event: self.id, webhook }
    }

    pub fn position(&self) -> String {
        self.id.position(self.created_at)
    }

    /// The body that receivers get. Types and times need no escaping.
    pub fn body(&self, data: &str) -> String {
        let start =
            format!(r#"{{"type":"{}","timestamp":"{}","data":"#, self.event_type, self.timestamp);
        [&start, data, "}"].concat()
    }
}

/// An event's payload as it is stored: its data and then, if a provider sent other bytes than that,
/// those in base64. Kept together, they are erased and expire together.
#[derive(Clone)]
pub struct Content {
    stored: Arc<str>,
    data_len: usize,
}

impl Content {
    /// `data` must be JSON.
    pub fn of(data: &str) -> Self {
        Self { stored: data.into(), data_len: data.len() }
    }

    pub fn read(head: &EventHead, stored: Arc<str>) -> Option<Self> {
        stored.is_char_boundary(head.size).then_some(Self { stored, data_len: head.size })
    }

    pub fn data(&self) -> &str {
        &self.stored[..self.data_len]
    }

    /// The bytes as they first arrived.
    pub fn original(&self) -> Vec<u8> {
        let other = self.stored[self.data_len..]
            .strip_prefix(' ')
            .and_then(|text| STANDARD.decode(text).ok());
        other.unwrap_or_else(|| self.data().into())
    }
}

/// Where an event's [`Content`] is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Payload {
    Inline(Arc<str>),
    /// The name of an object in the blob store.
    Blob(String),
    Erased,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub head: EventHead,
    pub payload: Payload,
    /// A digest of the type and data, kept for events that have an idempotency key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    pub expires_at: Time,
}

impl Event {
    pub fn new(tenant: &Scope, new: &NewEvent, now: Time, expires_at: Time) -> Self {
        let mut event = Self::of(
            tenant,
            &new.event_type,
            new.data.get(),
            new.idempotency_key.as_deref(),
            now,
            expires_at,
        );
        event.head.timestamp = new.timestamp.unwrap_or(now);
        event
    }

    /// Marks it as received from a provider, who sent `original`.
    pub fn arrived(mut self, arrival: Arrival, original: &[u8]) -> Self {
        if let Payload::Inline(data) = &mut self.payload
            && data.as_bytes() != original
        {
            *data = format!("{data} {}", STANDARD.encode(original)).into();
        }
        self.head.arrival = Some(arrival);
        self
    }

    /// `data` must be JSON.
    pub fn of(
        tenant: &Scope,
        event_type: &EventType,
        data: &str,
        key: Option<&str>,
        now: Time,
        expires_at: Time,
    ) -> Self {
        // Our own keys live apart, so that a publisher cannot take one first.
        let origin = [u8::from(event_type.is_reserved())];
        let id = key.map(|key| EventId::derive(&[tenant.as_bytes(), &origin, key.as_bytes()]));
        let fingerprint = || digest(&[event_type.as_str().as_bytes(), &compact(data)]);
        Self {
            head: EventHead {
                tenant: tenant.clone(),
                id: id.unwrap_or_else(|| EventId::new(now)),
                event_type: event_type.clone(),
                timestamp: now,
                created_at: now,
                size: data.len(),
                write: Token::random(),
                test_of: None,
                arrival: None,
            },
            payload: Payload::Inline(data.into()),
            fingerprint: key.map(|_| base32(&fingerprint()[..15])),
            expires_at,
        }
    }

    /// Whether this is `first` published again, and not another event under its key.
    pub fn repeats(&self, first: &Self) -> bool {
        first.payload == Payload::Erased || first.fingerprint == self.fingerprint
    }
}

/// `json` with U+FFFE and U+FFFF, which SQS and SNS refuse, written as escapes. They can only
/// stand inside strings, so the value is the same.
pub fn queue_safe(json: String) -> String {
    if json.contains('\u{fffe}') || json.contains('\u{ffff}') {
        json.replace('\u{fffe}', "\\ufffe").replace('\u{ffff}', "\\uffff")
    } else {
        json
    }
}
