//! Steady traffic through the local server, on a clock so fast that events expire during the run.

use std::cell::Cell;
use std::path::Path;

use anyhow::Result;
use futures_util::future::try_join;
use hookloft_domain::retention::Retention;
use hookloft_domain::time::{DAY, HOUR, MINUTE, SECOND};
use hookloft_local::{Backend, Server};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::client::Client;
use crate::clock::ScaledClock;
use crate::embedded;
use crate::load::paced;
use crate::payload::KB;
use crate::process::Process;
use crate::receiver::{Manner, Receiver};
use crate::report::Report;

const RETENTION_DAYS: u32 = 3;
/// A run lasts this many times the retention period.
const PERIODS: u32 = 4;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=1440))]
    minutes: u32,
    /// Events a second
    #[arg(long, default_value_t = 200)]
    rate: usize,
}

pub async fn run(options: Options) -> Result<Report> {
    let speed = (DAY * RETENTION_DAYS * PERIODS).div_duration_f64(MINUTE * options.minutes) as u32;
    let folder = tempfile::tempdir()?;
    let backend = embedded::open(folder.path(), ScaledClock::new(speed))?;
    let server = Server::new(backend, embedded::config(Retention::days(RETENTION_DAYS)?));
    let backend = server.backend.clone();
    let soak = async |client| {
        // The server expires items once in each of its own hours, which are real ones.
        let mut expiring = tokio::spawn(async move { expire_hourly(&backend, speed).await });
        let rows = tokio::select! {
            rows = minutes(&options, client, folder.path(), speed) => rows,
            failed = &mut expiring => failed?.map(|()| Vec::new()),
        };
        expiring.abort();
        rows
    };
    let columns = [
        ("Minute", "minute"),
        ("Day", "day"),
        ("Deliveries a second", "deliveriesPerSecond"),
        ("Memory, MiB", "residentMib"),
        ("Folder, MiB", "folderMib"),
    ];
    Ok(Report::of_rows(&columns, embedded::serving(server, soak).await?))
}

async fn expire_hourly(backend: &Backend, speed: u32) -> Result<()> {
    loop {
        sleep(HOUR / speed).await;
        backend.expire().await?;
    }
}

/// Memory includes the publisher's and the receiver's, which keep nothing from second to second.
async fn minutes(
    options: &Options,
    client: Client,
    folder: &Path,
    speed: u32,
) -> Result<Vec<Value>> {
    let receiver = Receiver::start(Manner::Prompt)?;
    client.webhook(&receiver.url(0), json!({})).await?;
    let (start, mut rows, delivered) = (Instant::now(), Vec::new(), Cell::new(0));
    let (per_minute, client) = (options.rate * 60, &client);
    for minute in 0..options.minutes as usize {
        let (began, before) = (Instant::now(), delivered.get());
        let publishing = async {
            let publish =
                async |index, _| client.publish(minute * per_minute + index, KB).await.map(drop);
            paced(options.rate as f64, per_minute, publish)
                .await
                .into_iter()
                .collect::<Result<()>>()
        };
        let counting = async {
            while began.elapsed() < MINUTE {
                sleep(SECOND.min(MINUTE.saturating_sub(began.elapsed()))).await;
                delivered.set(delivered.get() + receiver.take().len());
            }
            Ok(())
        };
        try_join(publishing, counting).await?;
        let row = json!({
            "minute": minute + 1,
            "day": (start.elapsed() * speed).div_duration_f64(DAY),
            "deliveriesPerSecond": (delivered.get() - before) as f64 / began.elapsed().as_secs_f64(),
            "residentMib": Process::this().resident_mib()?,
            "folderMib": bytes_in(folder)? as f64 / (KB * KB) as f64,
        });
        eprintln!("{row}");
        rows.push(row);
    }
    receiver.expect((per_minute * rows.len()).saturating_sub(delivered.get())).await?;
    Ok(rows)
}

fn bytes_in(path: &Path) -> Result<u64> {
    if !path.is_dir() {
        return Ok(path.metadata()?.len());
    }
    path.read_dir()?.map(|entry| bytes_in(&entry?.path())).sum()
}
