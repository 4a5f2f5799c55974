//! Creating and changing a webhook. Both merge the fields sent over what there was, and validate
//! the whole result, so the rules are written once.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::headers::merge_headers;
use super::{
    Auth, Credentials, HeaderPrefix, HttpMethod, PayloadFormat, SignatureScheme, Strategy, Target,
    WebhookConfig, WebhookStatus,
};
use crate::access::Scope;
use crate::address::Guards;
use crate::arn::Arn;
use crate::input::{Invalid, Patch, description, ensure, in_range, label, required};
use crate::pattern::Pattern;
use crate::retry::{DEFAULT_SCHEDULE, RetryPolicy};
use crate::sealed::MASK;

/// What the installation allows a target to be.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub guards: Guards,
    /// Hookloft's own queues, where a message would be taken for one of its own.
    pub own_resources: Vec<Arn>,
}

/// The queue or topic of an `sqs` or `sns` webhook.
#[derive(Clone, Default, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StrategyConfig {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue_arn: Option<Arn>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic_arn: Option<Arn>,
    /// The role to assume, with the tenant's `externalId`. Only a platform key may leave it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role_arn: Option<Arn>,
}

impl StrategyConfig {
    pub fn of(target: &Target) -> Option<Self> {
        match target.clone() {
            Target::Http { .. } => None,
            Target::Sqs { queue, role } => {
                Some(Self { queue_arn: Some(queue), topic_arn: None, role_arn: role })
            }
            Target::Sns { topic, role } => {
                Some(Self { queue_arn: None, topic_arn: Some(topic), role_arn: role })
            }
        }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct StrategyPatch {
    queue_arn: Patch<Arn>,
    topic_arn: Patch<Arn>,
    role_arn: Patch<Arn>,
}

/// A webhook's fields. A new one needs `name`, `subscribedEvents` and a target. In a change, a
/// field left out stays, null restores its default, and maps merge by key.
#[derive(Clone, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = WebhookIn)]
pub struct WebhookPatch {
    #[serde(default)]
    #[schema(value_type = String)]
    name: Patch<String>,
    #[serde(default)]
    #[schema(value_type = Option<String>)]
    description: Patch<String>,
    /// 1 to 256 patterns.
    #[serde(default)]
    #[schema(value_type = Vec<Pattern>)]
    subscribed_events: Patch<Vec<Pattern>>,
    /// Defaults to `http`.
    #[serde(default)]
    #[schema(value_type = Option<Strategy>)]
    delivery_strategy: Patch<Strategy>,
    /// Required for `http`. Moving it to another origin needs `auth` and `customHeaders` again.
    #[serde(default)]
    #[schema(value_type = Option<String>)]
    url: Patch<String>,
    /// Defaults to `POST`.
    #[serde(default)]
    #[schema(value_type = Option<HttpMethod>)]
    http_method: Patch<HttpMethod>,
    /// Allows an `http://` URL.
    #[serde(default)]
    #[schema(value_type = Option<bool>)]
    allow_insecure: Patch<bool>,
    #[serde(default)]
    #[schema(value_type = Option<StrategyConfig>)]
    strategy_config: Patch<StrategyPatch>,
    /// Values are secrets, and are masked when read.
    #[serde(default)]
    #[schema(value_type = Option<BTreeMap<String, Option<String>>>)]
    custom_headers: Patch<BTreeMap<String, Option<String>>>,
    #[serde(default)]
    #[schema(value_type = Option<Auth>)]
    auth: Patch<Auth>,
    /// A signing secret to import: `whsec_` and 24 to 75 bytes in base64. Needs `webhooks.secrets`.
    secret: Option<String>,
    /// `svix` also sends the three signature headers as `svix-*`.
    #[serde(default)]
    #[schema(value_type = Option<HeaderPrefix>)]
    header_prefix: Patch<HeaderPrefix>,
    /// `standard`, the default; `raw` for the data alone, or a provider's own bytes; or `slack`.
    #[serde(default)]
    #[schema(value_type = Option<String>)]
    payload_format: Patch<String>,
    /// For the whole exchange: 1000 to 30000, by default 15000.
    #[serde(default)]
    #[schema(value_type = Option<u32>)]
    timeout_ms: Patch<u32>,
    /// Seconds between attempts, each ±10%. At most 30 waits and 14 days in all.
    #[serde(default)]
    #[schema(value_type = Option<Vec<u32>>)]
    retry_schedule: Patch<Vec<u32>>,
    /// More 4xx statuses to retry, beside 408 and 429.
    #[serde(default)]
    #[schema(value_type = Option<Vec<u16>>)]
    retry_statuses: Patch<Vec<u16>>,
    /// Spread over the minute. 0, the default, is no limit.
    #[serde(default)]
    #[schema(value_type = Option<u32>)]
    rate_limit_per_minute: Patch<u32>,
    /// Failed attempts in a row that disable it, by default 100. 0 is off.
    #[serde(default)]
    #[schema(value_type = Option<u32>)]
    auto_disable_threshold: Patch<u32>,
    pub status: Option<WebhookStatus>,
    /// Defaults to `v1`.
    #[serde(default)]
    #[schema(value_type = Option<SignatureScheme>)]
    signature_scheme: Patch<SignatureScheme>,
    /// A Jinja expression over `type`, `timestamp` and `data`. Only events that make it true are sent.
    #[serde(default)]
    #[schema(value_type = Option<String>, example = "data.total > 100")]
    pub filter: Patch<Arc<str>>,
    /// A Jinja template over the same, which writes the whole body. Values come out as JSON.
    #[serde(default)]
    #[schema(value_type = Option<String>, example = r#"{"text": {{ "Paid: " ~ data.id }}}"#)]
    pub transform: Patch<Arc<str>>,

    // Read-only fields are ignored, so that a webhook can be read, edited and sent back whole.
    #[serde(default, rename = "id")]
    #[schema(value_type = Value, read_only)]
    _id: IgnoredAny,
    #[serde(default, rename = "publicKey")]
    #[schema(value_type = Value, read_only)]
    _public_key: IgnoredAny,
    #[serde(default, rename = "maskedSecret")]
    #[schema(value_type = Value, read_only)]
    _masked_secret: IgnoredAny,
    #[serde(default, rename = "disabledReason")]
    #[schema(value_type = Value, read_only)]
    _disabled_reason: IgnoredAny,
    #[serde(default, rename = "consecutiveFailures")]
    #[schema(value_type = Value, read_only)]
    _consecutive_failures: IgnoredAny,
    #[serde(default, rename = "lastSuccessAt")]
    #[schema(value_type = Value, read_only)]
    _last_success_at: IgnoredAny,
    #[serde(default, rename = "lastFailureAt")]
    #[schema(value_type = Value, read_only)]
    _last_failure_at: IgnoredAny,
    #[serde(default, rename = "createdAt")]
    #[schema(value_type = Value, read_only)]
    _created_at: IgnoredAny,
    #[serde(default, rename = "updatedAt")]
    #[schema(value_type = Value, read_only)]
    _updated_at: IgnoredAny,
}

impl WebhookPatch {
    /// The secret that it imports, unless that is only a masked one sent back.
    pub fn imported_secret(&self) -> Option<&str> {
        self.secret.as_deref().filter(|secret| !secret.contains(MASK))
    }

    /// The webhook that results from applying this to `old`, or to nothing.
    pub fn apply(
        self,
        tenant: &Scope,
        old: Option<&WebhookConfig>,
        mut credentials: Credentials,
        rules: &Rules,
    ) -> Result<(WebhookConfig, Credentials), Invalid> {
        let name = required("name", self.name.clone().over(old.map(|old| old.name.clone())))?;
        let allow_insecure =
            self.allow_insecure.clone().over(old.map(|old| old.allow_insecure)).unwrap_or(false);
        let old_target = old.map(|old| &old.target);
        let target = self.target(tenant, old_target, allow_insecure, rules)?;

        // Whoever may edit a webhook but not read its secrets must not be able to redirect them.
        let origin = |target: &Target| target.http().map(|(url, _)| url.origin());
        let moved = old_target.is_some_and(|old| origin(old) != origin(&target));
        if let Some(secret) = self.imported_secret() {
            credentials.import(secret)?;
        }
        credentials.headers = merge_headers(self.custom_headers, credentials.headers, moved)?;
        let accept = |url: &str| rules.guards.of(tenant).accept(url, allow_insecure);
        credentials.auth = Auth::merge(self.auth, credentials.auth, moved, accept)?;
        let header_prefix = self.header_prefix.over(old.and_then(|old| old.header_prefix));
        check_together(&target, header_prefix, &credentials)?;

        let description =
            description(self.description.over(old.and_then(|old| old.description.clone())))?;
        let patterns = self.subscribed_events.over(old.map(|old| old.patterns.clone()));
        let patterns = required("subscribedEvents", patterns)?;
        let how_many = "must hold 1 to 256 patterns, such as `order.*` or `*`";
        ensure((1..=256).contains(&patterns.len()), "subscribedEvents", how_many)?;

        let count = |limit: Option<NonZeroU32>| limit.map_or(0, NonZeroU32::get);
        let timeout_ms = self.timeout_ms.over(old.map(|old| old.timeout_ms));
        let schedule = self.retry_schedule.over(old.map(|old| old.retry.schedule.clone()));
        let statuses = self.retry_statuses.over(old.map(|old| old.retry.statuses.clone()));
        let rate_limit = self.rate_limit_per_minute.over(old.map(|old| count(old.rate_limit)));
        let auto_disable = self.auto_disable_threshold.over(old.map(|old| count(old.auto_disable)));
        let config = WebhookConfig {
            name: label("name", &name)?,
            description,
            patterns,
            target,
            allow_insecure,
            header_prefix,
            format: self
                .payload_format
                .over(old.map(|old| old.format.to_string()))
                .map_or(PayloadFormat::Standard, PayloadFormat::from),
            timeout_ms: in_range("timeoutMs", timeout_ms.unwrap_or(15_000), 1000..=30_000)?,
            retry: RetryPolicy::new(
                schedule.unwrap_or(DEFAULT_SCHEDULE.into()),
                statuses.unwrap_or_default(),
            )?,
            rate_limit: NonZeroU32::new(in_range(
                "rateLimitPerMinute",
                rate_limit.unwrap_or(0),
                0..=1_000_000,
            )?),
            auto_disable: NonZeroU32::new(auto_disable.unwrap_or(100)),
            scheme: self.signature_scheme.over(old.map(|old| old.scheme)).unwrap_or_default(),
            filter: written(self.filter.over(old.and_then(|old| old.filter.clone()))),
            transform: written(self.transform.over(old.and_then(|old| old.transform.clone()))),
        };
        let one_body = config.transform.is_none() || config.format == PayloadFormat::Standard;
        ensure(
            one_body,
            "transform",
            "writes the whole body, so `payloadFormat` must be `standard`",
        )?;
        Ok((config, credentials))
    }

    fn target(
        &self,
        tenant: &Scope,
        old: Option<&Target>,
        allow_insecure: bool,
        rules: &Rules,
    ) -> Result<Target, Invalid> {
        let strategy =
            self.delivery_strategy.clone().over(old.map(Target::strategy)).unwrap_or_default();
        // A change of strategy starts its target afresh.
        let old = old.filter(|old| old.strategy() == strategy);
        let old_http = old.and_then(Target::http);
        let url = self.url.clone().over(old_http.map(|(url, _)| url.to_string()));
        let aws = old.and_then(StrategyConfig::of);
        let aws = match self.strategy_config.clone() {
            Patch::Keep => aws,
            Patch::Clear => None,
            Patch::Set(patch) => {
                let old = aws.unwrap_or_default();
                Some(StrategyConfig {
                    queue_arn: patch.queue_arn.over(old.queue_arn),
                    topic_arn: patch.topic_arn.over(old.topic_arn),
                    role_arn: patch.role_arn.over(old.role_arn),
                })
            }
        };
        let StrategyConfig { queue_arn, topic_arn, role_arn: role } = aws.unwrap_or_default();
        let only = |field: &str, given: bool, wanted: Strategy, name: &str| {
            let reason = format_args!("is only for webhooks whose `deliveryStrategy` is `{name}`");
            ensure(!given || strategy == wanted, field, reason)
        };
        only("url", url.is_some(), Strategy::Http, "http")?;
        only("strategyConfig.queueArn", queue_arn.is_some(), Strategy::Sqs, "sqs")?;
        only("strategyConfig.topicArn", topic_arn.is_some(), Strategy::Sns, "sns")?;
        let role_fits =
            role.as_ref().is_none_or(|role| role.is_role() && strategy != Strategy::Http);
        ensure(
            role_fits,
            "strategyConfig.roleArn",
            "must be an IAM role, on an `sqs` or `sns` webhook",
        )?;

        let resource = |field: &str, arn: Option<Arn>, service: &str| {
            let arn = required(field, arn)?;
            let form = format_args!("must look like arn:aws:{service}:us-east-1:123456789012:name");
            ensure(arn.is_target_in(service), field, form)?;
            ensure(!rules.own_resources.contains(&arn), field, "belongs to Hookloft itself")?;
            Ok::<Arn, Invalid>(arn)
        };
        Ok(match strategy {
            Strategy::Sqs => {
                Target::Sqs { queue: resource("strategyConfig.queueArn", queue_arn, "sqs")?, role }
            }
            Strategy::Sns => {
                Target::Sns { topic: resource("strategyConfig.topicArn", topic_arn, "sns")?, role }
            }
            Strategy::Http => Target::Http {
                url: rules
                    .guards
                    .of(tenant)
                    .accept(&required("url", url)?, allow_insecure)
                    .map_err(|reason| Invalid::new("url", reason))?,
                method: self
                    .http_method
                    .clone()
                    .over(old_http.map(|(_, method)| method))
                    .unwrap_or_default(),
            },
        })
    }
}

/// A box left empty holds no filter.
pub fn written(source: Option<Arc<str>>) -> Option<Arc<str>> {
    source.filter(|text| !text.trim().is_empty())
}

/// The rules that span several fields.
fn check_together(
    target: &Target,
    prefix: Option<HeaderPrefix>,
    credentials: &Credentials,
) -> Result<(), Invalid> {
    let Credentials { headers, auth, .. } = credentials;
    let has = |name: &str| headers.keys().any(|header| header.eq_ignore_ascii_case(name));
    if target.http().is_none() {
        let only_http = "is only for `http` webhooks; send null";
        ensure(headers.is_empty(), "customHeaders", only_http)?;
        ensure(auth.is_none(), "auth", only_http)?;
        ensure(prefix.is_none(), "headerPrefix", only_http)?;
    }
    let twice = "sets Authorization, and so does `customHeaders`; keep one";
    ensure(auth.is_none() || !has("authorization"), "auth", twice)?;
    let clash =
        prefix.is_some() && ["svix-id", "svix-timestamp", "svix-signature"].into_iter().any(has);
    ensure(!clash, "customHeaders", "must not set the headers that `headerPrefix` adds")
}
