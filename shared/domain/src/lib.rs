//! Hookloft's types and rules. Nothing here does I/O or reads a clock: workers ask these
//! functions what comes next, and carry the answer out.
//!
//! In pipeline order: [`event`], [`pattern`], [`webhook`], [`attempt`], [`retry`], [`delivery`].
//! Deliveries that cannot go at once wait in a [`backlog`]. Events from providers come through a
//! [`source`], and each has a [`receipt`].

pub mod access;
pub mod address;
pub mod alert;
pub mod arn;
pub mod attempt;
pub mod audit;
pub mod backlog;
pub mod catalog;
pub mod delivery;
pub mod event;
pub mod health;
pub mod histogram;
pub mod id;
pub mod input;
pub mod intake;
pub mod job;
pub mod notification;
pub mod pattern;
pub mod rate;
pub mod receipt;
pub mod redact;
pub mod retention;
pub mod retry;
pub mod sealed;
pub mod settings;
pub mod source;
mod sparse;
pub mod stats;
mod text;
pub mod time;
pub mod webhook;
