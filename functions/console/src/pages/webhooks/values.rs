//! A webhook as its form's fields, and those fields as the API's request.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use hookloft_domain::catalog::DeclaredType;
use hookloft_domain::id::{base32, digest};
use hookloft_domain::input::{Invalid, ensure};
use hookloft_domain::retry::DEFAULT_SCHEDULE;
use hookloft_domain::sealed::MASK;
use hookloft_domain::webhook::StrategyConfig;
use hookloft_service::WebhookView;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::fields::{Fields, number};
use crate::ui::word;

const UNITS: [(char, u32); 4] = [('d', 86_400), ('h', 3600), ('m', 60), ('s', 1)];
const NUMBERS: [&str; 3] = ["timeoutMs", "rateLimitPerMinute", "autoDisableThreshold"];

/// The event of a test or a preview, with the filter and the template of a preview.
#[derive(Default, Serialize)]
pub struct Sample<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    r#type: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<&'a RawValue>,
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

pub fn sample(form: &Fields) -> Result<Sample<'_>, Invalid> {
    Ok(Sample { r#type: form.text("type"), data: form.json("data")?, ..Sample::default() })
}

/// Waits as people write them: `5s, 5m, 2h`.
pub fn schedule(waits: &[u32]) -> String {
    let write = |seconds: &u32| {
        let (unit, size) = UNITS
            .into_iter()
            .find(|(_, size)| seconds >= size && seconds.is_multiple_of(*size))
            .unwrap_or(('s', 1));
        format!("{}{unit}", seconds / size)
    };
    waits.iter().map(write).collect::<Vec<_>>().join(", ")
}

/// One wait, whose units go from large to small: `90s` or `1h 30m`.
fn wait(text: &str) -> Result<u32, Invalid> {
    let text = text.to_lowercase();
    let (mut rest, mut seconds) = (text.trim(), Some(0_u32));
    for (unit, size) in UNITS {
        if let Some((count, after)) = rest.split_once(unit) {
            let part = count.trim().parse::<u32>().ok().and_then(|count| count.checked_mul(size));
            (rest, seconds) =
                (after, seconds.zip(part).and_then(|(sum, part)| sum.checked_add(part)));
        }
    }
    let how = "write each wait as `30s`, `5m`, `1h 30m` or `1d`, with commas between them";
    seconds.filter(|_| rest.is_empty()).ok_or_else(|| Invalid::new("retrySchedule", how))
}

/// Changes when anything that the form shows does.
pub fn version(view: &WebhookView) -> String {
    let fields = of(view, &[]);
    let parts: Vec<&[u8]> =
        fields.filled().flat_map(|(name, value)| [name, value]).map(str::as_bytes).collect();
    base32(&digest(&parts)[..10])
}

pub fn defaults() -> Fields {
    Fields::default().with("retrySchedule", schedule(&DEFAULT_SCHEDULE))
}

/// Secrets are masked. A masked value that comes back changes nothing.
pub fn of(
    WebhookView { webhook, credentials, .. }: &WebhookView,
    catalog: &[DeclaredType],
) -> Fields {
    let config = &webhook.config;
    let in_catalog =
        |pattern: &String| catalog.iter().any(|entry| entry.event_type.as_str() == pattern);
    let (picked, typed): (Vec<String>, Vec<String>) =
        config.patterns.iter().map(ToString::to_string).partition(in_catalog);
    let headers: Vec<String> =
        credentials.headers.keys().map(|name| format!("{name}: {MASK}")).collect();
    let statuses: Vec<String> = config.retry.statuses.iter().map(u16::to_string).collect();
    let auth = credentials.auth.clone().map(|auth| auth.with_secret(MASK));

    let fields = Fields::default()
        .with("name", &config.name)
        .with_all("description", &config.description)
        .with_all("event", picked)
        .with("subscribedEvents", typed.join(", "))
        .with("deliveryStrategy", word(config.target.strategy()))
        .with_all("url", config.target.http().map(|(url, _)| url))
        .with_all("httpMethod", config.target.http().map(|(_, method)| word(method)))
        .with_flag("allowInsecure", config.allow_insecure)
        .with("customHeaders", headers.join("\n"))
        .with("timeoutMs", config.timeout_ms)
        .with("retrySchedule", schedule(&config.retry.schedule))
        .with("retryStatuses", statuses.join(", "))
        .with_all("rateLimitPerMinute", config.rate_limit)
        .with("autoDisableThreshold", config.auto_disable.map_or(0, NonZeroU32::get))
        .with("payloadFormat", &config.format)
        .with("signatureScheme", word(config.scheme))
        .with_all("headerPrefix", config.header_prefix.map(word))
        .with_all("filter", &config.filter)
        .with_all("transform", &config.transform)
        .with("auth", word(&json!(auth)["type"]));
    let nested =
        [("auth", json!(auth)), ("strategyConfig", json!(StrategyConfig::of(&config.target)))];
    nested.iter().fold(fields, |fields, (parent, object)| {
        let members = object.as_object().into_iter().flatten();
        members.fold(fields, |fields, (name, value)| {
            fields.with(&format!("{parent}.{name}"), word(value))
        })
    })
}

/// Every field is sent, and one that is blank goes back to its default.
pub fn request(form: &Fields, old: Option<&WebhookView>) -> Result<Value, Invalid> {
    let nested = |parent: &str, names: &[&str]| -> Map<String, Value> {
        names
            .iter()
            .map(|name| (name.to_string(), form.text(&format!("{parent}.{name}")).into()))
            .collect()
    };

    // Those that it had stay in their order, so that an untouched form changes nothing.
    let had: Vec<String> =
        old.iter().flat_map(|old| &old.webhook.config.patterns).map(ToString::to_string).collect();
    let mut patterns = Vec::from_iter(BTreeSet::from_iter(
        form.all("event").chain(form.words("subscribedEvents")),
    ));
    patterns.sort_by_cached_key(|pattern| {
        had.iter().position(|it| it == pattern).unwrap_or(usize::MAX)
    });
    ensure(
        !patterns.is_empty(),
        "subscribedEvents",
        "tick an event, or type a pattern such as `*`",
    )?;
    let waits = form.get("retrySchedule").split(',').filter(|wait| !wait.trim().is_empty());
    let mut request = json!({
        "subscribedEvents": patterns,
        "retrySchedule": waits.map(wait).collect::<Result<Vec<_>, _>>()?,
        "retryStatuses": form.words("retryStatuses").map(number).collect::<Vec<_>>(),
    });
    for name in [
        "name",
        "description",
        "deliveryStrategy",
        "payloadFormat",
        "signatureScheme",
        "secret",
        "filter",
        "transform",
    ] {
        request[name] = form.text(name).into();
    }
    for name in NUMBERS {
        request[name] = form.number(name).into();
    }

    // What belongs to another strategy is hidden, and so must not count.
    let strategy = form.get("deliveryStrategy");
    let by_http = !matches!(strategy, "sqs" | "sns");
    for name in ["url", "httpMethod", "headerPrefix"] {
        request[name] = form.text(name).filter(|_| by_http).into();
    }
    let old_headers = old.into_iter().flat_map(|old| old.credentials.headers.keys());
    request["allowInsecure"] = form.has("allowInsecure").into();
    request["customHeaders"] =
        by_http.then(|| form.map("customHeaders", old_headers)).transpose()?.into();
    request["auth"] = by_http.then(|| auth(form)).flatten().into();
    let target = if strategy == "sqs" { "queueArn" } else { "topicArn" };
    request["strategyConfig"] =
        (!by_http).then(|| nested("strategyConfig", &[target, "roleArn"])).into();
    Ok(request)
}

fn auth(form: &Fields) -> Option<Map<String, Value>> {
    let kind = form.text("auth")?;
    let names: &[&str] = match kind {
        "basic" => &["username", "password"],
        "bearer" => &["token"],
        _ => &["tokenUrl", "clientId", "clientSecret", "scope"],
    };
    let typed = |name: &&str| {
        (name.to_string(), form.all(&format!("auth.{name}")).next().unwrap_or_default().into())
    };
    Some(names.iter().map(typed).chain([("type".into(), kind.into())]).collect())
}
