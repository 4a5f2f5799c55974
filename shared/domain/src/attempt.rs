//! One try at reaching a receiver, and what came of it.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::Token;
use crate::time::Time;

/// Why an attempt failed, or why a delivery is a dead letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    DnsFailure,
    ConnectionRefused,
    ConnectionReset,
    ConnectionFailed,
    TlsError,
    Timeout,
    AddressBlocked,
    InvalidResponse,
    Redirect,
    ClientError,
    Gone,
    RateLimited,
    ServerError,
    AccessDenied,
    RoleUnprotected,
    TargetNotFound,
    PayloadTooLarge,
    TokenFailed,
    FilterFailed,
    TransformFailed,
    WebhookDisabled,
    PayloadMissing,
    HeldTooLong,
    InternalError,
}

impl Failure {
    /// What an HTTP status means. `None` is success.
    pub fn of_status(status: u16) -> Option<Self> {
        match status {
            200..=299 => None,
            300..=399 => Some(Self::Redirect),
            408 => Some(Self::Timeout),
            410 => Some(Self::Gone),
            429 => Some(Self::RateLimited),
            400..=499 => Some(Self::ClientError),
            500..=599 => Some(Self::ServerError),
            _ => Some(Self::InvalidResponse),
        }
    }

    /// Whether sending the same request again could end differently, with nobody's help.
    pub fn is_transient(self) -> bool {
        use Failure::*;
        !matches!(
            self,
            ClientError | Gone | AccessDenied | RoleUnprotected | TargetNotFound | PayloadTooLarge
        )
    }

    /// What happened, in words for whoever has to mend it.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::DnsFailure => "The host name does not resolve",
            Self::ConnectionRefused => "Nothing is listening on that host and port",
            Self::ConnectionReset => "The receiver closed the connection without answering",
            Self::ConnectionFailed => "The host could not be reached",
            Self::TlsError => "The TLS handshake failed; check the receiver's certificate",
            Self::Timeout => "The receiver did not answer in time",
            Self::AddressBlocked => "The host has no public address",
            Self::InvalidResponse => "The receiver's answer is not valid HTTP",
            Self::Redirect => "The receiver redirected, which is not followed; use the final URL",
            Self::ClientError => "The receiver refused the request",
            Self::Gone => "The receiver answered 410 Gone, which disables the webhook",
            Self::RateLimited => "The receiver asked for fewer requests",
            Self::ServerError => "The receiver failed while handling the request",
            Self::AccessDenied => "AWS denied access; check the role's trust policy and rights",
            Self::RoleUnprotected => {
                "The role's trust policy must require the tenant's external ID"
            }
            Self::TargetNotFound => "The queue or topic does not exist",
            Self::PayloadTooLarge => "The body is larger than the queue or topic takes",
            Self::TokenFailed => {
                "No OAuth2 token could be had; check the token URL and the client's credentials"
            }
            Self::FilterFailed => "The webhook's filter failed, so nothing was sent",
            Self::TransformFailed => "The webhook's template failed, so nothing was sent",
            Self::WebhookDisabled => "The webhook was disabled while the delivery was waiting",
            Self::PayloadMissing => "The event's payload is no longer stored",
            Self::HeldTooLong => "The delivery waited for almost as long as a payload can be kept",
            Self::InternalError => "Hookloft failed repeatedly while handling the delivery",
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What came back from a receiver. A receiver's failure is a value, not an error.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// `None` is success.
    pub failure: Option<Failure>,
    pub status: Option<u16>,
    /// The start of the response, not yet redacted.
    pub body: Vec<u8>,
    /// The network's or AWS's own words for the failure.
    pub detail: Option<String>,
    /// The `Retry-After` header.
    pub retry_after: Option<String>,
}

impl Outcome {
    pub fn answered(status: u16) -> Self {
        Self { failure: Failure::of_status(status), status: Some(status), ..Self::default() }
    }

    pub fn failed(failure: Failure, detail: impl fmt::Display) -> Self {
        Self { failure: Some(failure), detail: Some(detail.to_string()), ..Self::default() }
    }
}

/// What caused an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    /// The first attempt, or one on the retry schedule.
    Scheduled,
    Manual,
    Replay,
    /// A try at a webhook that was disabled for failing.
    Probe,
    Test,
}

/// An attempt as the log keeps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    /// Keeps an attempt from being logged twice.
    pub token: Token,
    pub number: u32,
    pub at: Time,
    pub trigger: Trigger,
    pub duration_ms: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The response, or the start of a long one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub response: String,
    /// Whether the whole response is stored apart, to keep the delivery's row small.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub long: bool,
}

impl Attempt {
    /// Cuts a long response down to its start, and returns the whole.
    pub fn split_response(&mut self) -> Option<String> {
        const INLINE_BYTES: usize = 160;
        self.long = self.response.len() > INLINE_BYTES;
        self.long.then(|| {
            let start = self.response[..self.response.floor_char_boundary(INLINE_BYTES)].to_owned();
            std::mem::replace(&mut self.response, start)
        })
    }

    pub fn duration(&self) -> Duration {
        Duration::from_millis(self.duration_ms.into())
    }

    pub fn ended_at(&self) -> Time {
        self.at + self.duration()
    }

    pub fn error_message(&self) -> Option<String> {
        let explanation = self.failure?.explanation();
        Some(match (&self.detail, self.status) {
            (Some(detail), _) => format!("{explanation}: {detail}"),
            (None, Some(status)) => format!("{explanation} (HTTP {status})"),
            (None, None) => explanation.to_owned(),
        })
    }
}
