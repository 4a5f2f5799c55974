use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::Secret;

/// How far a request's timestamp may be from the receiver's clock, in either direction.
pub const TOLERANCE_SECONDS: u64 = 300;

/// One signature, `v1,<base64>`, over `id.timestamp.body`.
pub fn sign(secret: &Secret, id: &str, timestamp: i64, body: &[u8]) -> String {
    format!("v1,{}", STANDARD.encode(mac(secret, id, timestamp, body).finalize().into_bytes()))
}

fn mac(secret: &Secret, id: &str, timestamp: i64, body: &[u8]) -> Hmac<Sha256> {
    Hmac::<Sha256>::new_from_slice(secret.as_bytes())
        .expect("HMAC takes a key of any length")
        .chain_update(format!("{id}.{timestamp}."))
        .chain_update(body)
}

/// The three headers of a signed request, as text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Headers {
    /// `webhook-id`: the same on every attempt to deliver one event.
    pub id: String,
    /// `webhook-timestamp`: when this attempt was signed, in Unix seconds.
    pub timestamp: String,
    /// `webhook-signature`: one or more signatures, separated by spaces.
    pub signature: String,
}

/// Why a request is not authentic.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum VerifyError {
    /// The timestamp cannot be read.
    #[error("webhook-timestamp is not a whole number of seconds")]
    UnreadableTimestamp,
    /// The timestamp is outside [`TOLERANCE_SECONDS`].
    #[error(
        "webhook-timestamp is {seconds} s from now, and at most {TOLERANCE_SECONDS} s is allowed"
    )]
    OutsideWindow {
        /// The distance from the receiver's clock.
        seconds: u64,
    },
    /// None of the signatures was made by this key over this body.
    #[error("no signature matches this key and body")]
    NoMatch,
}

impl Headers {
    /// Signs `body` with each secret, in order. Pass several during a rotation.
    pub fn sign<'a>(
        secrets: impl IntoIterator<Item = &'a Secret>,
        id: &str,
        timestamp: i64,
        body: &[u8],
    ) -> Self {
        let signatures: Vec<String> =
            secrets.into_iter().map(|secret| sign(secret, id, timestamp, body)).collect();
        Self {
            id: id.to_owned(),
            timestamp: timestamp.to_string(),
            signature: signatures.join(" "),
        }
    }

    /// Each header's name and value.
    pub fn pairs(&self) -> [(&'static str, &str); 3] {
        [
            ("webhook-id", &self.id),
            ("webhook-timestamp", &self.timestamp),
            ("webhook-signature", &self.signature),
        ]
    }

    /// Accepts the request if it is recent and any of its signatures matches, in constant time.
    pub fn verify(&self, secret: &Secret, body: &[u8], now: i64) -> Result<(), VerifyError> {
        let expected = mac(secret, &self.id, self.recent_timestamp(now)?, body);
        let matches = |signature: Vec<u8>| expected.clone().verify_slice(&signature).is_ok();
        self.signatures("v1").any(matches).then_some(()).ok_or(VerifyError::NoMatch)
    }

    /// The timestamp, if it is within [`TOLERANCE_SECONDS`] of `now`.
    pub fn recent_timestamp(&self, now: i64) -> Result<i64, VerifyError> {
        let timestamp: i64 =
            self.timestamp.trim().parse().map_err(|_| VerifyError::UnreadableTimestamp)?;
        match timestamp.abs_diff(now) {
            seconds if seconds > TOLERANCE_SECONDS => Err(VerifyError::OutsideWindow { seconds }),
            _ => Ok(timestamp),
        }
    }

    /// The bytes of each well-formed signature of one scheme, such as `v1`.
    pub fn signatures(&self, scheme: &str) -> impl Iterator<Item = Vec<u8>> {
        let decode =
            move |text: &str| STANDARD.decode(text.strip_prefix(scheme)?.strip_prefix(',')?).ok();
        // A gateway joins repeated headers with commas.
        self.signature.split_whitespace().map(|text| text.trim_end_matches(',')).filter_map(decode)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 1_800_000_000;

    #[test]
    fn either_secret_verifies_during_a_rotation() {
        let (new, old) = (Secret::generate(), Secret::generate());
        let headers = Headers::sign([&new, &old], "msg_1", NOW, b"{}");
        assert_eq!(headers.verify(&new, b"{}", NOW), Ok(()));
        assert_eq!(headers.verify(&old, b"{}", NOW), Ok(()));
        assert_eq!(headers.verify(&Secret::generate(), b"{}", NOW), Err(VerifyError::NoMatch));
    }

    #[test]
    fn the_window_is_five_minutes_each_way() {
        let secret = Secret::generate();
        let headers = Headers::sign([&secret], "msg_1", NOW, b"{}");
        for offset in [-300, 300] {
            assert_eq!(headers.verify(&secret, b"{}", NOW + offset), Ok(()));
        }
        for offset in [-301, 301] {
            let verdict = headers.verify(&secret, b"{}", NOW + offset);
            assert_eq!(verdict, Err(VerifyError::OutsideWindow { seconds: 301 }));
        }
    }

    #[test]
    fn malformed_headers_are_refused() {
        let secret = Secret::generate();
        let good = Headers::sign([&secret], "msg_1", NOW, b"{}");
        let other_version = good.signature.replace("v1,", "v2,");
        for signature in ["", "v1,", "v1", "v1,ü", &good.signature[..23], &other_version] {
            let headers = Headers { signature: signature.into(), ..good.clone() };
            assert_eq!(headers.verify(&secret, b"{}", NOW), Err(VerifyError::NoMatch));
        }
        for timestamp in ["", "soon", "1.8e9"] {
            let headers = Headers { timestamp: timestamp.into(), ..good.clone() };
            assert_eq!(headers.verify(&secret, b"{}", NOW), Err(VerifyError::UnreadableTimestamp));
        }
        let headers = Headers { timestamp: i64::MIN.to_string(), ..good };
        assert!(headers.verify(&secret, b"{}", NOW).is_err());
    }
}
