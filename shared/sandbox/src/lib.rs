//! Runs what users write: filters, templates and JSON Schemas.
//!
//! Each run has a fixed amount of fuel, which bounds its time and its memory. Fuel is counted, not
//! timed, so a run ends the same way on every machine. Nothing here reads a file or the network.
//! An error is text for whoever wrote the source.

mod data;
mod fuel;
mod language;
mod metered;
mod program;
mod schema;
mod template;

pub use self::schema::Schema;
pub use self::template::{Subject, check_filter, check_template, passes, render};
