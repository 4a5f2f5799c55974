//! Signs as each provider does. Vendors' own libraries and published signatures check the same
//! adapters in CI; these let a test choose the body and the time. The benchmarks use them too.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hookloft_domain::time::Time;
use ring::hmac;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, Ed25519KeyPair, KeyPair};
use serde_json::Value;

pub const SECRET: &str = "whsec_c2hhcmVkIGJ5IHRoZSB0ZXN0cyBhbG9uZQ==";
pub const FORM: &str = "application/x-www-form-urlencoded";

static ED25519: LazyLock<Ed25519KeyPair> =
    LazyLock::new(|| Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap());
static P256: LazyLock<EcdsaKeyPair> = LazyLock::new(|| {
    let (algorithm, random) = (&ECDSA_P256_SHA256_ASN1_SIGNING, SystemRandom::new());
    EcdsaKeyPair::from_pkcs8(
        algorithm,
        EcdsaKeyPair::generate_pkcs8(algorithm, &random).unwrap().as_ref(),
        &random,
    )
    .unwrap()
});

#[derive(Clone, Debug)]
pub struct Signed {
    pub method: &'static str,
    /// With its `?`.
    pub query: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// How long ago the gateway got it.
    pub age_ms: i64,
}

impl Signed {
    pub fn new(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self {
            method: "POST",
            query: String::new(),
            headers: Vec::new(),
            body: body.into(),
            age_ms: 0,
        }
        .with("content-type", content_type)
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self.headers.push((name.to_lowercase(), value.to_string()));
        self
    }

    pub fn at(self, query: &str) -> Self {
        Self { query: query.into(), ..self }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other == name).map(|(_, value)| &**value)
    }
}

impl From<Value> for Signed {
    fn from(body: Value) -> Self {
        Self::new("application/json", body.to_string())
    }
}

pub fn hex(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn mac(algorithm: hmac::Algorithm, secret: &str, parts: &[&[u8]]) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(algorithm, secret.as_bytes()), &parts.concat())
}

pub fn secret_of(provider: &str) -> String {
    match provider {
        "discord" => hex(ED25519.public_key()),
        "sendgrid" => {
            let header = STANDARD.decode("MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgA=").unwrap();
            STANDARD.encode([&header, P256.public_key().as_ref()].concat())
        }
        _ => SECRET.into(),
    }
}

pub fn sign(provider: &str, secret: &str, url: &str, now: Time, request: Signed) -> Signed {
    let (body, url, ts) =
        (request.body.clone(), format!("{url}{}", request.query), now.seconds().to_string());
    let over = |prefix: String| mac(hmac::HMAC_SHA256, secret, &[prefix.as_bytes(), &body]);
    let (plain, stamped) = (over(String::new()), [ts.as_bytes(), &body].concat());
    match provider {
        "standard" => {
            let id = request.header("webhook-id").unwrap_or("msg_1");
            let signed = hookloft_signing::Headers::sign(
                [&secret.parse().unwrap()],
                id,
                now.seconds(),
                &body,
            );
            signed
                .pairs()
                .into_iter()
                .fold(request, |request, (name, value)| request.with(name, value))
        }
        "stripe" => {
            request.with("stripe-signature", format!("t={ts},v1={}", hex(over(format!("{ts}.")))))
        }
        "paddle" => {
            request.with("paddle-signature", format!("ts={ts};h1={}", hex(over(format!("{ts}:")))))
        }
        "github" | "meta" => request.with("x-hub-signature-256", format!("sha256={}", hex(plain))),
        "shopify" => request.with("x-shopify-hmac-sha256", STANDARD.encode(plain)),
        "linear" => request.with("linear-signature", hex(plain)),
        "hmac" => request.with("x-webhook-signature", hex(plain)),
        "slack" => request
            .with("x-slack-signature", format!("v0={}", hex(over(format!("v0:{ts}:")))))
            .with("x-slack-request-timestamp", ts),
        "zoom" => request
            .with("x-zm-signature", format!("v0={}", hex(over(format!("v0:{ts}:")))))
            .with("x-zm-request-timestamp", ts),
        "shop" => {
            request.with("shop-signature", hex(over(format!("{ts}:")))).with("shop-timestamp", ts)
        }
        "gitlab" => request.with("x-gitlab-token", secret),
        "token" => request.with("authorization", format!("Bearer {secret}")),
        "discord" => request
            .with("x-signature-ed25519", hex(ED25519.sign(&stamped)))
            .with("x-signature-timestamp", ts),
        "sendgrid" => request
            .with(
                "x-twilio-email-event-webhook-signature",
                STANDARD.encode(P256.sign(&SystemRandom::new(), &stamped).unwrap()),
            )
            .with("x-twilio-email-event-webhook-timestamp", ts),
        "hubspot" => {
            let (millis, url) = (now.millis().to_string(), url.replace("%40", "@"));
            let signature = mac(
                hmac::HMAC_SHA256,
                secret,
                &[b"POST", url.as_bytes(), &body, millis.as_bytes()],
            );
            request
                .with("x-hubspot-signature-v3", STANDARD.encode(signature))
                .with("x-hubspot-request-timestamp", millis)
        }
        "twilio" => {
            let mut fields: Vec<String> = str::from_utf8(&body)
                .unwrap()
                .split('&')
                .map(|it| it.replace('=', "").replace('+', " "))
                .collect();
            fields.sort();
            let signature = mac(
                hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
                secret,
                &[url.as_bytes(), fields.concat().as_bytes()],
            );
            request.with("x-twilio-signature", STANDARD.encode(signature))
        }
        other => panic!("no sender for {other}"),
    }
}
