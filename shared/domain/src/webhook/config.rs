//! What a user chooses about a webhook.

use std::fmt;
use std::num::NonZeroU32;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::StrategyConfig;
use crate::arn::Arn;
use crate::audit::Changes;
use crate::pattern::Pattern;
use crate::retry::RetryPolicy;
use crate::sparse::is_default;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Strategy {
    #[default]
    Http,
    Sqs,
    Sns,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum HttpMethod {
    #[default]
    #[serde(alias = "post")]
    Post,
    #[serde(alias = "put")]
    Put,
    #[serde(alias = "patch")]
    Patch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum HeaderPrefix {
    Svix,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Target {
    Http { url: Url, method: HttpMethod },
    Sqs { queue: Arn, role: Option<Arn> },
    Sns { topic: Arn, role: Option<Arn> },
}

impl Target {
    pub fn strategy(&self) -> Strategy {
        match self {
            Self::Http { .. } => Strategy::Http,
            Self::Sqs { .. } => Strategy::Sqs,
            Self::Sns { .. } => Strategy::Sns,
        }
    }

    pub fn http(&self) -> Option<(&Url, HttpMethod)> {
        match self {
            Self::Http { url, method } => Some((url, *method)),
            Self::Sqs { .. } | Self::Sns { .. } => None,
        }
    }

    /// Whether it is reached with Hookloft's own IAM role.
    pub fn uses_platform_role(&self) -> bool {
        matches!(self, Self::Sqs { role: None, .. } | Self::Sns { role: None, .. })
    }
}

/// How requests are signed. `v1` is HMAC-SHA256, and `v2a` Ed25519 under the installation's key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum SignatureScheme {
    #[default]
    V1,
    V2a,
}

/// How a webhook's bodies are written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PayloadFormat {
    Standard,
    Raw,
    /// By the adapter with this key.
    Provider(String),
}

impl From<String> for PayloadFormat {
    fn from(name: String) -> Self {
        match &*name {
            "standard" => Self::Standard,
            "raw" => Self::Raw,
            _ => Self::Provider(name),
        }
    }
}

impl fmt::Display for PayloadFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Standard => "standard",
            Self::Raw => "raw",
            Self::Provider(key) => key,
        })
    }
}

/// What a user chooses about a webhook, apart from its secrets and its status.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WebhookConfig {
    pub name: String,
    pub description: Option<String>,
    pub patterns: Vec<Pattern>,
    pub target: Target,
    pub allow_insecure: bool,
    pub header_prefix: Option<HeaderPrefix>,
    pub format: PayloadFormat,
    pub timeout_ms: u32,
    pub retry: RetryPolicy,
    pub rate_limit: Option<NonZeroU32>,
    pub auto_disable: Option<NonZeroU32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub scheme: SignatureScheme,
    #[serde(default, skip_serializing_if = "is_default")]
    pub filter: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub transform: Option<Arc<str>>,
}

impl WebhookConfig {
    /// The fields of the API in which `new` differs from this.
    pub fn changes(&self, new: &Self) -> Changes {
        let url = |config: &Self| config.target.http().map(|(url, _)| url.clone());
        let method = |config: &Self| config.target.http().map(|(_, method)| method);
        Changes::default()
            .field("name", &self.name, &new.name)
            .field("description", &self.description, &new.description)
            .field("subscribedEvents", &self.patterns, &new.patterns)
            .field("deliveryStrategy", self.target.strategy(), new.target.strategy())
            .field("url", url(self), url(new))
            .field("httpMethod", method(self), method(new))
            .field(
                "strategyConfig",
                StrategyConfig::of(&self.target),
                StrategyConfig::of(&new.target),
            )
            .field("allowInsecure", self.allow_insecure, new.allow_insecure)
            .field("headerPrefix", self.header_prefix, new.header_prefix)
            .field("payloadFormat", &self.format, &new.format)
            .field("signatureScheme", self.scheme, new.scheme)
            .field("filter", &self.filter, &new.filter)
            .field("transform", &self.transform, &new.transform)
            .field("timeoutMs", self.timeout_ms, new.timeout_ms)
            .field("retrySchedule", &self.retry.schedule, &new.retry.schedule)
            .field("retryStatuses", &self.retry.statuses, &new.retry.statuses)
            .field("rateLimitPerMinute", self.rate_limit, new.rate_limit)
            .field("autoDisableThreshold", self.auto_disable, new.auto_disable)
    }
}
