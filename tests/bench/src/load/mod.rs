//! Load on a `hookloft serve`, from outside.

pub mod inbound;
pub mod latency;
pub mod throughput;

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream;
use tokio::time::{Instant, sleep_until};

/// Tokio rounds both the deadline and its wait up to a millisecond.
const TIMER_SLACK: Duration = Duration::from_millis(2);

/// Sends `count` requests at `rate` a second, and a slow answer never delays the next. `send` gets
/// each one's number, and the time to measure it from.
pub async fn paced<F: Future>(
    rate: f64,
    count: usize,
    send: impl Fn(usize, Instant) -> F,
) -> Vec<F::Output> {
    let start = Instant::now();
    let due = async |number: usize| {
        let due = start + Duration::from_secs_f64(number as f64 / rate);
        sleep_until(due).await;
        // A timer's own coarseness is not the server's doing, but falling behind may be.
        (number, Instant::now().min(due + TIMER_SLACK))
    };
    let sends = stream::iter(0..count).then(due).map(|(number, from)| send(number, from));
    sends.buffer_unordered(usize::MAX).collect().await
}
