//! Hookloft in one process. The functions' handlers run unchanged, on Lambda's own event types;
//! this crate stands in for the services around them.
//!
//! | In AWS | Here |
//! | --- | --- |
//! | DynamoDB, its stream and its TTL | [`database`], `stream`, `expiry` |
//! | SQS | [`queue`] |
//! | S3 and KMS | `files`, `folder` |
//! | Event source mappings and the schedule | [`Invocation`], `workers` |
//! | API Gateway | `server`, `connection` |

mod backend;
mod connection;
pub mod database;
mod expiry;
mod files;
mod folder;
mod invocation;
pub mod queue;
pub mod sdk;
mod server;
mod stream;
pub mod tables;
mod workers;

pub use self::backend::Backend;
pub use self::connection::converse;
pub use self::invocation::{Invocation, Source};
pub use self::server::{Server, router};
