//! What each console page and list takes over a large log: time here, and reads on AWS.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use hookloft_backend::Parts;
use hookloft_domain::time::SystemClock;
use hookloft_local::Server;
use hookloft_service::App;
use parking_lot::Mutex;
use serde_json::json;

use crate::client::Client;
use crate::dynamo::{self, Call};
use crate::embedded;
use crate::fill::{Receivers, fill};
use crate::report::{Report, slowest_first};
use crate::stopwatch::Stopwatch;
use crate::views::Views;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 1_000_000)]
    deliveries: usize,
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u16).range(2..))]
    webhooks: u16,
    /// Keep the filled folder here, or use the one that is here
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Requests to each page
    #[arg(long, default_value_t = 9)]
    runs: usize,
}

#[derive(Default)]
struct Reads {
    calls: u64,
    items: u64,
    units: f64,
}

pub async fn run(options: Options) -> Result<Report> {
    let scratch = tempfile::tempdir()?;
    let folder = options.data_dir.as_deref().unwrap_or(scratch.path());
    fill_once(folder, &options).await?;

    // No workers run, so every read is a page's own. Counting takes time, so it has its own app.
    let config = embedded::config(Default::default());
    let server = Server::new(embedded::open(folder, Arc::new(SystemClock))?, config.clone());
    let reads = Arc::new(Mutex::new(Reads::default()));
    let shared = reads.clone();
    let count = move |call: Call<'_>| {
        let (mut reads, (table, indexes)) = (shared.lock(), call.units());
        reads.calls += 1;
        reads.items += call.items_read();
        reads.units += table + indexes;
        Duration::ZERO
    };
    let dynamo = dynamo::observed(server.backend.database.clone(), count);
    let parts = Parts { dynamo, ..server.backend.parts.clone() };
    let views = async |app| Views::of(&Client::of(hookloft_local::router(app))).await;
    let counted = views(App::new(parts, Arc::new(Receivers::default()), config)).await?;
    let timed = views(server.app.clone()).await?;

    let mut rows = Vec::new();
    for path in Views::paths() {
        let mut watch = Stopwatch::default();
        for _ in 0..options.runs.max(1) {
            watch.time(path, timed.open(path)).await;
        }
        *reads.lock() = Reads::default();
        if let Err(error) = counted.open(path).await {
            watch.note(path, Err(error));
        }
        let Reads { calls, items, units } = *reads.lock();
        rows.push(match watch.0[0].median() {
            None => json!({ "path": path, "failure": watch.0[0].failure }),
            Some(ms) => {
                json!({ "path": path, "ms": ms, "items": items, "calls": calls, "readUnits": units })
            }
        });
    }
    slowest_first(&mut rows, "ms");
    let columns = [
        ("Page or route", "path"),
        ("Median, ms", "ms"),
        ("Items read", "items"),
        ("Calls", "calls"),
        ("Read units", "readUnits"),
    ];
    Ok(Report::of_rows(&columns, rows))
}

/// The mark is written last, so a folder that is half filled, or is someone's own, is refused.
async fn fill_once(folder: &Path, options: &Options) -> Result<()> {
    let mark = folder.join("filled");
    let wanted = format!("--deliveries {} --webhooks {}", options.deliveries, options.webhooks);
    if let Ok(held) = fs::read_to_string(&mark) {
        ensure!(held == wanted, "--data-dir: that folder was filled with {held}");
        return Ok(());
    }
    let empty = folder.read_dir().map_or(true, |mut entries| entries.next().is_none());
    ensure!(empty, "--data-dir: choose an empty folder, or one that this command has filled");
    fill(folder, options.deliveries, options.webhooks.into()).await?;
    Ok(fs::write(mark, wanted)?)
}
