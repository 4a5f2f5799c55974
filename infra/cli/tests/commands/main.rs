//! The `hookloft` binary, as a process.

mod connection;
mod deliveries;
mod listen;
mod publish;
mod receiver;
mod rig;
mod serve;
mod signatures;
mod trigger;
mod webhooks;
