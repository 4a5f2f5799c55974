//! Every provider's signed request, with one part damaged.

use std::collections::BTreeSet;

use hookloft_providers::{Account, Adapter, Providers, SourceConfig};
use hookloft_signing::{Headers, SigningKey};
use http::{HeaderMap, HeaderName, HeaderValue};

use super::{cases, damage, damage_text, pick};
use crate::inbound::senders::{FORM, SECRET, Signed, secret_of, sign};
use crate::rig::*;

const NOW: Time = Time::from_millis(1_900_000_000_000);
const URL: &str = "https://hooks.example.com/api/webhooks/inbound/src_1";

fn accepts(adapter: &dyn Adapter, secret: &str, request: &Signed) -> bool {
    let header = |(name, value): &(String, String)| {
        Some((HeaderName::try_from(name).ok()?, HeaderValue::from_bytes(value.as_bytes()).ok()?))
    };
    let request = hookloft_providers::Request {
        method: &http::Method::POST,
        url: URL,
        headers: &HeaderMap::from_iter(request.headers.iter().filter_map(header)),
        body: &request.body,
        now: NOW,
    };
    adapter.verify(&request, Account { secret, config: &SourceConfig::new() }).is_ok()
}

fn genuine(provider: &str) -> Signed {
    let request = match provider {
        "twilio" => Signed::new(FORM, "Body=Hello&From=12025550100"),
        _ => json!({ "webhookTimestamp": NOW.millis() }).into(),
    };
    sign(provider, SECRET, URL, NOW, request)
}

/// Whether a damaged header still holds each signature, secret, ID and time of the good one. Only
/// hex may change its letter case.
fn keeps_the_proof(good: &str, damaged: &str) -> bool {
    let mut proofs = good.split([',', ';', '=', ' ']).filter(|it| it.len() > 4 && *it != "Bearer");
    proofs.all(|proof| match proof.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        true => damaged.to_lowercase().contains(proof),
        false => damaged.contains(proof),
    })
}

#[test]
fn no_provider_accepts_a_header_that_has_lost_its_proof() {
    for adapter in Providers::built_in().all() {
        let (key, mut refused) = (adapter.key(), 0);
        let (good, secret) = (genuine(key), secret_of(key));
        assert!(accepts(adapter, &secret, &good), "{key}");
        let signing =
            Vec::from_iter(good.headers.iter().filter(|(name, _)| name != "content-type"));
        for mut rng in cases(20) {
            let (name, value) = pick(&mut rng, &signing);
            let damaged = damage_text(&mut rng, value);
            match accepts(adapter, &secret, &good.clone().with(name, &damaged)) {
                true => assert!(keeps_the_proof(value, &damaged), "{key}: {name}: {damaged:?}"),
                false => refused += 1,
            }
        }
        assert!(refused > 0, "{key}");
    }
}

/// Twilio signs a form's distinct fields in order, and not what separates them.
fn signed_part(provider: &str, body: &[u8]) -> Vec<u8> {
    if provider != "twilio" {
        return body.into();
    }
    let fields = BTreeSet::from_iter(body.split(|byte| *byte == b'&'));
    fields.into_iter().flatten().copied().filter(|byte| *byte != b'=').collect()
}

#[test]
fn no_provider_that_signs_accepts_another_body() {
    for adapter in Providers::built_in().all().filter(|it| !["gitlab", "token"].contains(&it.key()))
    {
        let key = adapter.key();
        let (good, secret) = (genuine(key), secret_of(key));
        for mut rng in cases(50) {
            let body = damage(&mut rng, &good.body);
            if accepts(adapter, &secret, &Signed { body: body.clone(), ..good.clone() }) {
                let shown = String::from_utf8_lossy(&body);
                assert_eq!(
                    signed_part(key, &body),
                    signed_part(key, &good.body),
                    "{key}: {shown:?}"
                );
            }
        }
    }
}

#[test]
fn v2a_accepts_no_header_that_has_lost_its_proof() {
    let key = SigningKey::from_seed(&[7; 32]);
    let good = Headers::sign_v2a(&key, "wh_1", "msg_1", NOW.seconds(), b"{}");
    let accepts =
        |it: &Headers| it.verify_v2a(&key.public_key(), "wh_1", b"{}", NOW.seconds()).is_ok();
    assert!(accepts(&good));
    for mut rng in cases(20) {
        let mut damaged = good.clone();
        let header =
            rng.choice([&mut damaged.id, &mut damaged.timestamp, &mut damaged.signature]).unwrap();
        let before = header.clone();
        *header = damage_text(&mut rng, &before);
        let kept = keeps_the_proof(&before, header);
        assert!(kept || !accepts(&damaged), "{damaged:?}");
    }
}
