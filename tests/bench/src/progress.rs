//! Waiting for work whose length is not known.

use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::time::{Instant, sleep};

/// How long work may stand still before it has failed.
const PATIENCE: Duration = Duration::from_secs(90);

/// Waits until `done` reaches `total`, for as long as it keeps rising.
pub async fn progress(
    what: &str,
    total: usize,
    done: impl AsyncFn() -> Result<usize>,
) -> Result<()> {
    let (started, mut last) = (Instant::now(), (0, Instant::now()));
    loop {
        let count = done().await?;
        if count >= total {
            return Ok(());
        } else if count > last.0 {
            last = (count, Instant::now());
        }
        ensure!(last.1.elapsed() < PATIENCE, "{what} stopped at {count} of {total}");
        // Asking seldom disturbs less, and costs a fiftieth of the time at most.
        sleep((started.elapsed() / 50).min(Duration::from_millis(200))).await;
    }
}
