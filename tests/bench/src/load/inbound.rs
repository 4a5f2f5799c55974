//! How long a provider waits, whatever becomes of the webhook that processes its events.

use anyhow::Result;
use hookloft_domain::time::{Clock, HOUR, SystemClock};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::paced;
use crate::payload::KB;
use crate::provider::Provider;
use crate::receiver::{Manner, Receiver};
use crate::report::Report;
use crate::serve::Serve;
use crate::stopwatch::{ms, percentile};

#[derive(clap::Args)]
pub struct Options {
    /// Signed requests a second
    #[arg(long, default_value_t = 500)]
    rate: usize,
    #[arg(long, default_value_t = 15)]
    secs: usize,
}

pub async fn run(options: Options) -> Result<Report> {
    let mut rows = Vec::new();
    for (processing, manner) in
        [("up", Manner::Prompt), ("failing", Manner::Failing), ("hanging", Manner::After(HOUR))]
    {
        rows.push(measure(&options, processing, manner).await?);
    }
    let columns = [
        ("Processing", "processing"),
        ("p50, ms", "p50Ms"),
        ("p99, ms", "p99Ms"),
        ("CPU for each, ms", "cpuMsPerRequest"),
        ("Peak memory, MiB", "peakMib"),
    ];
    Ok(Report::of_rows(&columns, rows))
}

async fn measure(&Options { rate, secs }: &Options, name: &str, manner: Manner) -> Result<Value> {
    let (serve, receiver) = (Serve::start().await?, Receiver::start(manner)?);
    serve.client.webhook(&receiver.url(0), json!({ "subscribedEvents": ["inbound.*"] })).await?;
    let provider = Provider::open(&serve.client, "stripe", Some(rate * 120)).await?;
    let send = async |number, from: Instant| {
        provider.send(provider.sign(number, KB, SystemClock.now())).await?;
        anyhow::Ok(ms(from.elapsed()))
    };
    let cpu = serve.process.cpu()?;
    let answers = paced(rate as f64, rate * secs, send).await;
    let refused = answers.iter().filter(|answer| answer.is_err()).count();
    Ok(match answers.into_iter().collect::<Result<Vec<f64>>>() {
        Err(error) => {
            json!({ "processing": name, "failure": format!("{refused} refused: {error:#}") })
        }
        Ok(times) => json!({
            "processing": name,
            "rate": rate,
            "p50Ms": percentile(&times, 50),
            "p99Ms": percentile(&times, 99),
            "cpuMsPerRequest": ms(serve.process.cpu()? - cpu) / times.len() as f64,
            "peakMib": serve.process.peak_mib()?,
        }),
    })
}
