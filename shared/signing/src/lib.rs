//! Sign and verify [Standard Webhooks](https://www.standardwebhooks.com) (`v1`, HMAC-SHA256, and
//! `v2a`, Ed25519).
//!
//! The crate does no I/O and reads no clock: times are Unix seconds that the caller supplies.
//!
//! ```
//! use hookloft_signing::{Headers, Secret};
//!
//! let secret = Secret::generate();
//! let body = br#"{"type":"order.paid","data":{}}"#;
//!
//! // The sender attaches `headers.pairs()` to its request.
//! let headers = Headers::sign([&secret], "msg_1", 1_700_000_000, body);
//!
//! // The receiver checks them against the bytes that it read, and its own clock.
//! assert!(headers.verify(&secret, body, 1_700_000_002).is_ok());
//! assert!(headers.verify(&secret, b"{}", 1_700_000_002).is_err());
//! ```

#![warn(missing_docs)]

mod asymmetric;
mod secret;
mod signature;

pub use asymmetric::{PublicKey, PublicKeyError, SigningKey};
pub use secret::{Secret, SecretError};
pub use signature::{Headers, TOLERANCE_SECONDS, VerifyError, sign};
