//! `v2a`: Ed25519 over a digest that names the endpoint, so that one key can sign for many
//! receivers and none can pass a request on to another.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use sha2::{Digest, Sha256};

use crate::{Headers, VerifyError};

const PREFIX: &str = "whpk_";
/// Each costs a stranger nothing to send, and the receiver a verification.
const MAX_SIGNATURES: usize = 10;

/// The sender's half of an Ed25519 key. `Debug` does not show it.
#[derive(Debug)]
pub struct SigningKey(Ed25519KeyPair);

/// The receivers' half, written as `whpk_` and base64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey([u8; 32]);

/// Text that is not a public key.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a public key is `whpk_` and 32 bytes in base64")]
pub struct PublicKeyError;

impl SigningKey {
    /// The key that 32 secret, random bytes give.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(Ed25519KeyPair::from_seed_unchecked(seed).expect("any 32 bytes are a seed"))
    }

    /// What receivers verify with.
    pub fn public_key(&self) -> PublicKey {
        PublicKey(self.0.public_key().as_ref().try_into().expect("an Ed25519 key is 32 bytes"))
    }
}

impl PublicKey {
    /// The key's raw bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}", STANDARD.encode(self.0))
    }
}

impl FromStr for PublicKey {
    type Err = PublicKeyError;

    fn from_str(text: &str) -> Result<Self, PublicKeyError> {
        let encoded = text.trim().strip_prefix(PREFIX).ok_or(PublicKeyError)?.trim_end_matches('=');
        let bytes = STANDARD_NO_PAD.decode(encoded).map_err(|_| PublicKeyError)?;
        bytes.try_into().map(Self).map_err(|_| PublicKeyError)
    }
}

fn digest(endpoint_id: &str, id: &str, timestamp: i64, body: &[u8]) -> [u8; 32] {
    Sha256::new_with_prefix(format!("{endpoint_id}.{id}.{timestamp}."))
        .chain_update(body)
        .finalize()
        .into()
}

impl Headers {
    /// Signs `body` for one endpoint, with `v2a`.
    pub fn sign_v2a(
        key: &SigningKey,
        endpoint_id: &str,
        id: &str,
        timestamp: i64,
        body: &[u8],
    ) -> Self {
        let signature = key.0.sign(&digest(endpoint_id, id, timestamp, body));
        Self {
            id: id.to_owned(),
            timestamp: timestamp.to_string(),
            signature: format!("v2a,{}", STANDARD.encode(signature)),
        }
    }

    /// Accepts the request if it is recent, and has a `v2a` signature made for this endpoint.
    pub fn verify_v2a(
        &self,
        key: &PublicKey,
        endpoint_id: &str,
        body: &[u8],
        now: i64,
    ) -> Result<(), VerifyError> {
        self.verify_ed25519(
            "v2a",
            key,
            &digest(endpoint_id, &self.id, self.recent_timestamp(now)?, body),
        )
    }

    /// The same for `v1a`, which names no endpoint, and which the specification has deprecated.
    pub fn verify_v1a(&self, key: &PublicKey, body: &[u8], now: i64) -> Result<(), VerifyError> {
        let start = format!("{}.{}.", self.id, self.recent_timestamp(now)?);
        self.verify_ed25519("v1a", key, &[start.as_bytes(), body].concat())
    }

    fn verify_ed25519(
        &self,
        scheme: &str,
        key: &PublicKey,
        signed: &[u8],
    ) -> Result<(), VerifyError> {
        let key = UnparsedPublicKey::new(&ED25519, key.0);
        let matches = |signature: Vec<u8>| key.verify(signed, &signature).is_ok();
        self.signatures(scheme)
            .take(MAX_SIGNATURES)
            .any(matches)
            .then_some(())
            .ok_or(VerifyError::NoMatch)
    }
}
