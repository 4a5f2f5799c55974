//! Standard Webhooks, and Svix's names for its headers. The secret is `whsec_…` for HMAC, or a
//! `whpk_…` public key for Ed25519.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hookloft_domain::input::ensure;
use hookloft_signing::{Headers, PublicKey, Secret, VerifyError};
use http::StatusCode;

use crate::check::{self, SHA256};
use crate::{Account, Adapter, Incoming, Invalid, Processed, Refusal, Reply, Request, reply};

pub struct Standard;

impl Adapter for Standard {
    fn key(&self) -> &'static str {
        "standard"
    }

    fn settings(&self) -> &'static [&'static str] {
        &["endpointId"]
    }

    fn validate(&self, source: Account<'_>) -> Result<(), Invalid> {
        if source.secret.starts_with("whpk_") {
            return ensure(
                public_key(source.secret).is_some(),
                "secret",
                "must be `whpk_` and 32 bytes in base64",
            );
        }
        source.secret.parse::<Secret>().map(drop).map_err(|error| Invalid::new("secret", error))
    }

    /// The answer is made with a key of its own, so it signs nothing that a webhook could use.
    fn greet(&self, request: &Request<'_>, source: Account<'_>) -> Result<Option<Reply>, Refusal> {
        let Some(challenge) = request.header("webhook-challenge") else { return Ok(None) };
        let (scheme, key) = match (
            public_key(source.secret),
            source.setting("endpointId"),
            source.secret.parse::<Secret>(),
        ) {
            (Some(key), Some(endpoint), _) => {
                ("v2a", [key.as_bytes(), b".", endpoint.as_bytes()].concat())
            }
            (None, _, Ok(secret)) => ("v1", secret.as_bytes().to_vec()),
            _ => {
                return Err(Refusal(
                    "answering webhook-challenge needs the source's config.endpointId".into(),
                ));
            }
        };
        let answer =
            check::mac(SHA256, check::mac(SHA256, key, &[b"wev-v1"]), &[challenge.as_bytes()]);
        let answer = format!("{scheme},{}", STANDARD.encode(answer))
            .parse()
            .expect("base64 is a header value");
        let mut reply = reply(StatusCode::NO_CONTENT, "", "");
        reply.headers_mut().insert("webhook-challenge-response", answer);
        Ok(Some(reply))
    }

    fn verify(&self, request: &Request<'_>, source: Account<'_>) -> Result<(), Refusal> {
        let prefix = if request.header("svix-signature").is_some()
            && request.header("webhook-signature").is_none()
        {
            "svix"
        } else {
            "webhook"
        };
        let header = |name: &str| request.require(&format!("{prefix}-{name}")).map(str::to_owned);
        let headers = Headers {
            id: header("id")?,
            timestamp: header("timestamp")?,
            signature: header("signature")?,
        };
        let now = request.now.seconds();
        let verdict = match (public_key(source.secret), source.setting("endpointId")) {
            // With an endpoint ID only `v2a` is taken: a `v1a` request could have been meant for anyone.
            (Some(key), Some(endpoint)) => headers.verify_v2a(&key, endpoint, request.body, now),
            (Some(key), None) => headers.verify_v1a(&key, request.body, now),
            (None, _) => source.secret.parse().map_or(Err(VerifyError::NoMatch), |secret| {
                headers.verify(&secret, request.body, now)
            }),
        };
        verdict.map_err(|error| match error {
            VerifyError::NoMatch => check::mismatch(&format!("{prefix}-signature")),
            _ => Refusal(error.to_string()),
        })
    }

    fn process<'a>(&self, request: &Request<'a>, _: Account<'_>) -> Processed<'a> {
        let data = request.data();
        // Whichever ID was signed.
        let signed =
            if request.header("webhook-signature").is_some() { "webhook-id" } else { "svix-id" };
        Processed::Event(Incoming {
            id: request.any_header(&[signed]),
            kind: data.text("type"),
            data,
        })
    }
}

fn public_key(secret: &str) -> Option<PublicKey> {
    secret.parse().ok()
}
