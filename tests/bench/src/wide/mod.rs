//! Times everything at one size and at ten times that, each on a server of its own, to find what
//! grows faster than its job.

mod backlogs;
mod commands;
mod routes;
mod sizes;

use anyhow::Result;
use clap::ValueEnum;
use serde_json::{Value, json};

use crate::report::{Report, slowest_first};
use crate::stopwatch::{Reading, Stopwatch};
use crate::views::Views;

/// How often a request is repeated for its median.
const RUNS: usize = 5;
/// The most that fits in a request of 4 MiB, with the event around it.
const LARGEST_PAYLOAD: usize = 4 * 1024 * 1024 - 64;
const PEAK_MEMORY: &str = "peak memory, MiB";

#[derive(clap::Args)]
pub struct Options {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// Multiplies every count, but not the sizes of payloads
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Part {
    /// Each route, page and command, over up to 100,000 deliveries to 1,000 webhooks
    Routes,
    /// Events of 100 B to 4 MiB
    Payloads,
    /// Each provider's requests, of up to 1 MB
    Providers,
    /// One event to 1 to 1,000 webhooks
    Webhooks,
    /// Up to 10,000 tenants
    Tenants,
    /// A replay of up to 100,000
    Replay,
    /// Up to 500,000 behind a dead receiver
    Backlog,
}

impl Part {
    /// The larger of each pair of sizes.
    fn sizes(self, scale: f64) -> Vec<usize> {
        let scaled = |count: f64| ((count * scale) as usize).max(10);
        let mut sizes = match self {
            Self::Routes | Self::Replay => vec![scaled(100_000.0)],
            Self::Payloads => vec![1000, 100_000, LARGEST_PAYLOAD],
            Self::Providers => vec![1_000_000],
            Self::Webhooks => vec![10, scaled(1000.0)],
            Self::Tenants => vec![scaled(10_000.0)],
            Self::Backlog => vec![scaled(500_000.0)],
        };
        sizes.dedup();
        sizes
    }

    async fn measure(self, size: usize) -> Stopwatch {
        eprintln!("{self:?} at {size}");
        let mut stopwatch = Stopwatch::default();
        let watch = &mut stopwatch;
        let served = match self {
            Self::Routes => routes::measure(watch, size).await,
            Self::Payloads => sizes::payloads(watch, size).await,
            Self::Providers => sizes::providers(watch, size).await,
            Self::Webhooks => sizes::webhooks(watch, size).await,
            Self::Tenants => sizes::tenants(watch, size).await,
            Self::Replay => backlogs::replay(watch, size).await,
            Self::Backlog => backlogs::dead_receiver(watch, size).await,
        };
        match served {
            Ok(serve) => watch.note(PEAK_MEMORY, serve.process.peak_mib()),
            Err(error) => watch.note("the rest of this part", Err(error)),
        }
        stopwatch
    }
}

pub async fn run(Options { parts, scale }: Options) -> Result<Report> {
    let mut rows = Vec::new();
    for part in if parts.is_empty() { Part::value_variants() } else { &parts } {
        for size in part.sizes(scale) {
            rows.extend(compare(
                *part,
                size,
                part.measure(size / 10).await,
                part.measure(size).await,
            ));
        }
    }
    slowest_first(&mut rows, "large");
    rows.sort_by_key(|row| row["what"] == PEAK_MEMORY);
    let columns = [
        ("Part", "part"),
        ("Size", "size"),
        ("What", "what"),
        ("At a tenth, ms", "small"),
        ("At that size, ms", "large"),
        ("Growth", "growth"),
    ];
    Ok(Report::of_rows(&columns, rows))
}

fn compare(part: Part, size: usize, small: Stopwatch, large: Stopwatch) -> Vec<Value> {
    fn find<'a>(watch: &'a Stopwatch, name: &str) -> Option<&'a Reading> {
        watch.0.iter().find(|reading| reading.name == name)
    }
    let only_small = small.0.iter().filter(|reading| find(&large, &reading.name).is_none());
    let row = |Reading { name, .. }: &Reading| {
        let readings = [find(&small, name), find(&large, name)];
        let [before, after] = readings.map(|reading| reading?.median());
        json!({
            "part": format!("{part:?}").to_lowercase(),
            "size": size,
            "what": name,
            "small": before,
            "large": after,
            "growth": before.zip(after).map(|(before, after)| after / before),
            "failure": readings.iter().flatten().find_map(|reading| reading.failure.as_ref()),
        })
    };
    large.0.iter().chain(only_small).map(row).collect()
}

async fn time_views(watch: &mut Stopwatch, views: &Views, paths: impl IntoIterator<Item = &str>) {
    for path in paths {
        for _ in 0..RUNS {
            watch.time(&format!("GET {path}"), views.open(path)).await;
        }
    }
}
