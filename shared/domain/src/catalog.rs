//! Event types that the operator has described, for all tenants.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::access::Scope;
use crate::event::EventType;
use crate::input::{Invalid, Patch, description, ensure};
use crate::time::Time;

const MAX_EXAMPLE_BYTES: usize = 32 * 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeclaredType {
    /// Always the platform, whose configuration it is part of.
    pub tenant: Scope,
    #[serde(rename = "type")]
    pub event_type: EventType,
    pub description: Option<String>,
    /// JSON, as it was written.
    pub schema: Option<Arc<str>>,
    /// JSON, as it was written.
    pub example: Option<Arc<str>>,
    /// Set while events that break the schema are refused.
    pub enforced_since: Option<Time>,
}

/// What is known of an event type. A field left out stays, and null clears it.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = EventTypeIn)]
pub struct Declaration {
    #[serde(default)]
    #[schema(value_type = Option<String>)]
    description: Patch<String>,
    /// A JSON Schema for `data`, of up to 64 KiB. A `$ref` is never fetched.
    #[serde(default)]
    #[schema(value_type = Value)]
    schema: Patch<Box<RawValue>>,
    /// A `data` of up to 32 KiB, which tests send. It must fit the schema.
    #[serde(default)]
    #[schema(value_type = Value)]
    example: Patch<Box<RawValue>>,
    /// Refuses events that break the schema. Off by default.
    #[serde(default)]
    #[schema(value_type = Option<bool>)]
    enforce: Patch<bool>,
    #[serde(default, rename = "type")]
    #[schema(value_type = Value, read_only)]
    _type: IgnoredAny,
}

impl DeclaredType {
    pub fn new(event_type: EventType) -> Self {
        Self {
            tenant: Scope::platform(),
            event_type,
            description: None,
            schema: None,
            example: None,
            enforced_since: None,
        }
    }

    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        [self.description.as_deref(), self.schema.as_deref(), self.example.as_deref()]
            .into_iter()
            .flatten()
            .map(str::len)
            .sum()
    }

    pub fn enforced_schema(&self) -> Option<&Arc<str>> {
        self.enforced_since.and(self.schema.as_ref())
    }
}

impl Declaration {
    /// The result of applying this to `old`. Its schema has yet to be compiled.
    pub fn apply(self, old: DeclaredType, now: Time) -> Result<DeclaredType, Invalid> {
        let text = |json: Box<RawValue>| Arc::<str>::from(json.get());
        let enforce = self.enforce.or_reset(old.enforced_since.is_some(), false);
        let new = DeclaredType {
            description: description(self.description.over(old.description))?,
            schema: self.schema.map(text).over(old.schema),
            example: self.example.map(text).over(old.example),
            enforced_since: enforce.then(|| old.enforced_since.unwrap_or(now)),
            ..old
        };
        ensure(!enforce || new.schema.is_some(), "enforce", "needs a `schema`")?;
        let ours = "is only for types that are published, not for `inbound.` or `webhooks.`";
        ensure(!enforce || !new.event_type.is_reserved(), "enforce", ours)?;
        let fits = new.example.as_ref().is_none_or(|json| json.len() <= MAX_EXAMPLE_BYTES);
        ensure(fits, "example", format_args!("must be at most {MAX_EXAMPLE_BYTES} bytes"))?;
        Ok(new)
    }
}
