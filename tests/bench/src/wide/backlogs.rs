//! Many deliveries waiting for one webhook.

use anyhow::Result;
use serde_json::json;
use tokio::time::Instant;

use super::{sizes, time_views};
use crate::client::{Client, text};
use crate::payload::KB;
use crate::progress::progress;
use crate::receiver::{Manner, Receiver};
use crate::serve::Serve;
use crate::stopwatch::{Stopwatch, ms};
use crate::views::Views;

/// Gives the ID of the last event in each batch.
async fn publish_all(client: &Client, count: usize) -> Result<Vec<String>> {
    let mut marks = Vec::new();
    for first in (0..count).step_by(100) {
        marks.push(client.publish_batch(first..count.min(first + 100)).await?);
    }
    Ok(marks)
}

/// Sends a new webhook all that was published before it was made.
pub async fn replay(watch: &mut Stopwatch, count: usize) -> Result<Serve> {
    let (serve, receiver) = (Serve::start().await?, Receiver::start(Manner::Prompt)?);
    let client = &serve.client;
    publish_all(client, count).await?;
    let webhook = client.webhook(&receiver.url(0), json!({})).await?;
    let job = async |dry_run: bool| {
        let since = "2000-01-01T00:00:00Z";
        let fields =
            json!({ "webhookId": webhook, "mode": "all", "since": since, "dryRun": dry_run });
        let job = client.post("/api/webhooks/deliveries/replay", fields).await?;
        finish(client, &text(&job["id"])?).await
    };
    watch.time("a dry run", job(true)).await;
    let start = Instant::now();
    watch.time("the job", job(false)).await;
    watch.note("until the last arrives", receiver.time_until(count, start).await.map(ms));
    Ok(serve)
}

async fn finish(client: &Client, job: &str) -> Result<()> {
    let done = async || {
        let job = client.get(&format!("/api/jobs/{job}")).await?;
        let counted = ["total", "done"].map(|field| job[field].as_u64().unwrap_or(0) as usize);
        Ok(if job["status"] == "finished" { usize::MAX } else { counted.iter().sum() })
    };
    progress("the job", usize::MAX, done).await
}

pub async fn dead_receiver(watch: &mut Stopwatch, count: usize) -> Result<Serve> {
    let (serve, dead) = (Serve::start().await?, Receiver::start(Manner::Failing)?);
    let (client, start) = (&serve.client, Instant::now());
    client.webhook(&dead.url(0), json!({})).await?;
    let marks = publish_all(client, count).await?;
    watch.note("accepting them", Ok(ms(start.elapsed())));
    // Deliveries are stored in about the order of their events, so a few of them show the progress.
    for event in marks.iter().rev().step_by(10).rev() {
        let path = format!("/api/webhooks/deliveries?eventId={event}");
        let stored = async || Ok(client.get(&path).await?["items"].as_array().map_or(0, Vec::len));
        progress("the backlog", 1, stored).await?;
    }
    watch.note("until the last is waiting", Ok(ms(start.elapsed())));

    let (neighbour, receiver) = (client.in_tenant("neighbour"), Receiver::start(Manner::Prompt)?);
    neighbour.webhook(&receiver.url(0), json!({})).await?;
    sizes::publish(watch, &neighbour, &receiver, 1, KB).await;
    let paths = [
        "/api/webhooks/deliveries?status=held",
        "/api/webhooks/deliveries?status=pending",
        "/api/webhooks/stats",
        "/api/tenants",
        "/backend",
        "/backend/webhooks",
    ];
    time_views(watch, &Views::of(client).await?, paths).await;
    Ok(serve)
}
