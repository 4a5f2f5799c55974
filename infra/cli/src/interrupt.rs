//! Ctrl-C, for the commands that have something to say before they stop.

use anyhow::bail;
use tokio::signal::unix::{SignalKind, signal};

/// Runs `work`, or drops it and fails on SIGINT or SIGTERM.
pub async fn interruptible<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        result = work => return result,
    }
    bail!("interrupted")
}
