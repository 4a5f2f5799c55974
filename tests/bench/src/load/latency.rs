//! From sending a publish request to the delivery's arrival.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join;
use serde_json::json;

use super::paced;
use crate::payload::KB;
use crate::receiver::{Manner, Receiver};
use crate::report::Report;
use crate::serve::Serve;
use crate::stopwatch::{ms, percentile};

const WARMING: usize = 100;

#[derive(clap::Args)]
pub struct Options {
    /// Events a second
    #[arg(long, default_value_t = 100)]
    rate: usize,
    #[arg(long, default_value_t = 30)]
    secs: usize,
    /// Publish at the same rate in another tenant, whose receiver takes 10 s
    #[arg(long)]
    hang: bool,
}

pub async fn run(Options { rate, secs, hang }: Options) -> Result<Report> {
    let (serve, receiver) = (Serve::start().await?, Receiver::start(Manner::Prompt)?);
    let (client, neighbour) = (&serve.client, serve.client.in_tenant("neighbour"));
    let slow = Receiver::start(Manner::After(Duration::from_secs(10)))?;
    client.webhook(&receiver.url(0), json!({})).await?;
    neighbour.webhook(&slow.url(0), json!({})).await?;
    client.publish_batch(0..WARMING).await?;
    receiver.expect(WARMING).await?;

    let publish = async |number, from| {
        let beside =
            async { if hang { neighbour.publish(number, KB).await.map(drop) } else { Ok(()) } };
        try_join(client.publish(number, KB), beside).await.map(|_| (number, from))
    };
    let sent = paced(rate as f64, rate * secs, publish).await;
    let sent = sent.into_iter().collect::<Result<Vec<_>>>()?;
    let arrivals = receiver.expect(sent.len()).await?;
    let times: Vec<f64> =
        sent.iter().map(|(number, from)| ms(arrivals[&(0, *number)] - *from)).collect();
    let row = json!({
        "rate": rate,
        "hang": hang,
        "p50Ms": percentile(&times, 50),
        "p99Ms": percentile(&times, 99),
        "maxMs": percentile(&times, 100),
        "peakMib": serve.process.peak_mib()?,
    });
    let columns = [
        ("A second", "rate"),
        ("A neighbour hangs", "hang"),
        ("p50, ms", "p50Ms"),
        ("p99, ms", "p99Ms"),
        ("Worst, ms", "maxMs"),
        ("Peak memory, MiB", "peakMib"),
    ];
    Ok(Report::of_row(&columns, row))
}
