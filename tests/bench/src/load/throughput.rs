//! As many deliveries as publishers can cause, counted until the last arrives.

use std::cell::Cell;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::client::Client;
use crate::receiver::{Manner, Receiver};
use crate::report::Report;
use crate::serve::Serve;
use crate::stopwatch::ms;

#[derive(clap::Args)]
pub struct Options {
    /// Webhooks that each event goes to
    #[arg(long, default_value_t = 1)]
    fan: usize,
    #[arg(long, default_value_t = 20)]
    secs: u64,
    /// The size of an event's data
    #[arg(long, default_value_t = 1024)]
    bytes: usize,
    /// Requests in flight
    #[arg(long, default_value_t = 32)]
    publishers: usize,
    /// Deliver over TLS; needs the openssl command
    #[arg(long)]
    https: bool,
}

pub async fn run(options: Options) -> Result<Report> {
    let folder = tempfile::tempdir()?;
    let (receiver, certificate) = if options.https {
        Receiver::start_tls(folder.path()).map(|(receiver, path)| (receiver, Some(path)))?
    } else {
        (Receiver::start(Manner::Prompt)?, None)
    };
    let serve = Serve::start_in(folder, certificate.as_deref()).await?;
    for webhook in 0..options.fan {
        serve.client.webhook(&receiver.url(webhook), json!({})).await?;
    }
    // The last attempts are recorded after they arrive, and that work counts too.
    let recorded = || sleep(Duration::from_secs(1));
    let warming = flood(&serve.client, &options, Duration::from_millis(500)).await?;
    receiver.expect(warming * options.fan).await?;
    recorded().await;

    let (cpu, start) = (serve.process.cpu()?, Instant::now());
    let events = flood(&serve.client, &options, Duration::from_secs(options.secs)).await?;
    let deliveries = events * options.fan;
    let took = receiver.time_until(deliveries, start).await?;
    recorded().await;
    let row = json!({
        "fan": options.fan,
        "bytes": options.bytes,
        "https": options.https,
        "deliveries": deliveries,
        "repeats": receiver.repeats(),
        "deliveriesPerSecond": deliveries as f64 / took.as_secs_f64(),
        "cpuMsPerDelivery": ms(serve.process.cpu()? - cpu) / deliveries as f64,
        "peakMib": serve.process.peak_mib()?,
    });
    let columns = [
        ("Webhooks", "fan"),
        ("Deliveries", "deliveries"),
        ("Repeats", "repeats"),
        ("A second", "deliveriesPerSecond"),
        ("CPU for each, ms", "cpuMsPerDelivery"),
        ("Peak memory, MiB", "peakMib"),
    ];
    Ok(Report::of_row(&columns, row))
}

/// Gives the number of events published.
async fn flood(client: &Client, options: &Options, duration: Duration) -> Result<usize> {
    let (end, published) = (Instant::now() + duration, Cell::new(0));
    let publisher = async |_| {
        while Instant::now() < end {
            client.publish(published.replace(published.get() + 1), options.bytes).await?;
        }
        anyhow::Ok(())
    };
    try_join_all((0..options.publishers).map(publisher)).await?;
    Ok(published.get())
}
