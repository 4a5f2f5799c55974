//! What we do to JSON without parsing it into values, held against `serde_json`.

use fastrand::Rng;
use hookloft_domain::input::{JsonError, MAX_DEPTH, compact, indented, read_json};
use hookloft_providers::{Account, Processed, Providers, SourceConfig};
use serde_json::value::RawValue;

use super::{SPLINTERS, cases, damage, pick};
use crate::rig::*;

fn any_text(rng: &mut Rng) -> String {
    (0..rng.u8(..4)).map(|_| pick(rng, SPLINTERS)).collect()
}

fn any_value(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 4 } else { 8 }) {
        0 => json!(pick(rng, &[None, Some(true)])),
        1 => json!(rng.i64(..)),
        2 | 3 => json!(any_text(rng)),
        4 | 5 => (0..rng.u8(..4)).map(|_| any_value(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..4)).map(|_| (any_text(rng), any_value(rng, depth - 1))).collect(),
    }
}

#[test]
fn compact_and_indented_write_what_serde_json_does() {
    for mut rng in cases(2) {
        let value = any_value(&mut rng, 4);
        let (tight, loose) = (value.to_string(), format!("{value:#}"));
        for text in [&tight, &format!(" {}\t", loose.replace('\n', "\r\n\r\n"))] {
            assert_eq!((compact(text), indented(text)), (tight.clone().into(), loose.clone()));
        }
        let Ok(text) = String::from_utf8(damage(&mut rng, &loose)) else { continue };
        if let Ok(value) = text.parse::<Value>() {
            assert_eq!(indented(&text).parse::<Value>().unwrap(), value, "{text:?}");
            assert_eq!(
                serde_json::from_slice::<Value>(&compact(&text)).unwrap(),
                value,
                "{text:?}"
            );
        }
    }
}

#[test]
fn read_json_takes_the_objects_that_serde_json_does_and_no_other() {
    for mut rng in cases(1) {
        let good = json!({ "a": any_value(&mut rng, 3) }).to_string();
        let body = damage(&mut rng, good);
        let unmarked = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
        let (ours, shown) = (read_json::<Value>(&body), String::from_utf8_lossy(&body));
        let is_json = serde_json::from_slice::<&RawValue>(unmarked).is_ok();
        assert_eq!(matches!(ours, Err(JsonError::Unreadable(_))), !is_json, "{shown:?}");
        assert_eq!(
            ours.ok(),
            serde_json::from_slice(unmarked).ok().filter(Value::is_object),
            "{shown:?}"
        );
    }
}

#[test]
fn brackets_in_strings_do_not_count_towards_the_depth() {
    for mut rng in cases(50) {
        let depth = rng.usize(MAX_DEPTH - 1..=MAX_DEPTH + 2);
        let wrap = |inner: String, _| format!("{{{}:{inner}}}", json!(any_text(&mut rng)));
        let body = (0..depth).fold("0".into(), wrap);
        assert_eq!(read_json::<&RawValue>(body.as_bytes()).is_ok(), depth <= MAX_DEPTH, "{body}");
    }
}

/// The ID and the data of each event that a provider's adapter finds in a body.
fn events(provider: &str, content_type: &str, body: &[u8]) -> Vec<(Option<String>, String)> {
    let headers =
        http::HeaderMap::from_iter([(http::header::CONTENT_TYPE, content_type.parse().unwrap())]);
    let request = hookloft_providers::Request {
        method: &http::Method::POST,
        url: PUBLIC_URL,
        headers: &headers,
        body,
        now: Time::default(),
    };
    let source = Account { secret: "secret", config: &SourceConfig::new() };
    let found = match Providers::built_in().get(provider).unwrap().process(&request, source) {
        Processed::Event(event) => vec![event],
        Processed::Batch(events) => events,
        Processed::Handshake(_) => Vec::new(),
    };
    found.into_iter().map(|event| (event.id, event.data.json().to_owned())).collect()
}

#[test]
fn a_batch_splits_into_its_elements_and_each_keeps_its_id() {
    for mut rng in cases(4) {
        let element = |_| json!({ "sg_event_id": any_text(&mut rng), "x": any_value(&mut rng, 2) });
        let good = format!("{:#}", Value::from_iter([0, 1, 2].map(element)));
        let body = damage(&mut rng, good);
        let Ok(Value::Array(elements)) = serde_json::from_slice(&body) else { continue };
        for provider in ["hubspot", "sendgrid"] {
            let (ids, data): (Vec<_>, Vec<_>) = events(provider, "", &body).into_iter().unzip();
            assert_eq!(
                Vec::from_iter(data.iter().map(|it| it.parse::<Value>().unwrap())),
                elements
            );
            for (id, element) in ids.iter().zip(&elements).filter(|_| provider == "sendgrid") {
                if let Some(written) = element["sg_event_id"].as_str() {
                    assert_eq!(id.as_deref().unwrap_or_default(), written, "{element}");
                }
            }
        }
    }
}

#[test]
fn every_provider_makes_json_of_any_body() {
    let providers = Vec::from_iter(Providers::built_in().all().map(|adapter| adapter.key()));
    for mut rng in cases(2) {
        let (content_type, good) = pick(
            &mut rng,
            &[
                (
                    "application/json",
                    r#"{"id":1,"type":"a","event":{"type":"b"},"attemptNumber":0}"#,
                ),
                ("application/json", r#"[{"eventId":1,"attemptNumber":0},"é"]"#),
                (
                    "application/x-www-form-urlencoded",
                    "payload=%7B%22a%22:1%7D&command=/a&b=1&b=%ff",
                ),
            ],
        );
        let (provider, body) = (pick(&mut rng, &providers), damage(&mut rng, good));
        for (_, data) in events(provider, content_type, &body) {
            assert!(serde_json::from_str::<&RawValue>(&data).is_ok(), "{provider}: {data:?}");
        }
    }
}

/// JavaScript writes such a name when it cuts a string inside an emoji.
#[test]
fn half_a_surrogate_pair_in_one_name_hides_no_other_field() {
    let found = events("stripe", "", br#"{"\ud83d":1,"id":"evt_1"}"#);
    assert_eq!(found[0].0.as_deref(), Some("evt_1"));
}
