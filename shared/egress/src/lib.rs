//! The delivery strategies: guarded http, sqs and sns. Each turns a signed request into an
//! [`Outcome`], and none fails: whatever goes wrong on the way is the outcome.

mod aws;
mod connections;
mod http;
mod network;
mod roles;

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use hookloft_domain::access::Scope;
use hookloft_domain::address::Guards;
use hookloft_domain::attempt::{Failure, Outcome};
use hookloft_domain::webhook::Target;

pub use self::aws::LazySdk;

/// One signed attempt, ready to go.
#[derive(Clone)]
pub struct Request<'a> {
    /// Whose address guard applies.
    pub tenant: &'a Scope,
    pub target: &'a Target,
    /// HTTP headers, or message attributes. A later one replaces an earlier of the same name.
    pub headers: Vec<(String, String)>,
    pub body: Bytes,
    /// For the whole exchange.
    pub timeout: Duration,
    /// For `sqs` and `sns`.
    pub aws: Option<AwsContext>,
}

#[derive(Clone)]
pub struct AwsContext {
    /// What the tenant's role must require.
    pub external_id: String,
    /// A FIFO target's message group.
    pub group: String,
    /// What a FIFO target drops repeats by.
    pub deduplication_id: String,
}

/// The world outside: everything that a user's URL or ARN can make us do goes through here.
#[async_trait]
pub trait Transport: Send + Sync {
    async fn send(&self, request: Request<'_>) -> Outcome;
}

/// The real network.
pub struct Egress {
    /// Tenants with different guards share no connections, since only a new one is checked.
    http: Guards<http::Http>,
    aws: aws::Aws,
}

impl Egress {
    /// `max_connections` bounds the idle connections kept, and so the file descriptors.
    pub fn new(guards: &Guards, sdk: LazySdk, max_connections: usize) -> Self {
        Self {
            http: guards.map(|guard| http::Http::new(guard.clone(), max_connections)),
            aws: aws::Aws::new(sdk),
        }
    }
}

#[async_trait]
impl Transport for Egress {
    async fn send(&self, request: Request<'_>) -> Outcome {
        let (arn, role) = match request.target {
            Target::Http { url, method } => {
                return self.http.of(request.tenant).send(url, *method, &request).await;
            }
            Target::Sqs { queue: arn, role } | Target::Sns { topic: arn, role } => {
                (arn, role.as_ref())
            }
        };
        let sending = Box::pin(self.aws.send(arn, role, &request));
        match tokio::time::timeout(request.timeout, sending).await {
            Ok(result) => result.err().unwrap_or_default(),
            Err(_) => timed_out(request.timeout),
        }
    }
}

/// The outcome of an exchange that took longer than `timeout`.
pub fn timed_out(timeout: Duration) -> Outcome {
    Outcome::failed(Failure::Timeout, format_args!("waited {} ms", timeout.as_millis()))
}

/// Makes `ring` the TLS provider of every `reqwest` client in the process.
#[expect(deprecated, reason = "the AWS SDK is on `ring` too, which starts faster than `aws-lc`")]
pub fn install_tls() {
    // It fails only if a provider is installed already.
    _ = rustls::crypto::ring::default_provider().install_default();
}
