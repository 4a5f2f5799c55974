//! The cost meter. It runs the real handlers on a paused clock, counts what they ask of AWS, and
//! prices that from a list.

mod assumptions;
mod bill;
pub mod chart;
mod deployment;
mod meter;
#[cfg(test)]
mod pinned;
mod prices;
mod scenario;
mod services;
mod stack;

use anyhow::Result;
use hookloft_domain::time::DAY;
use serde_json::{Value, json};

use self::bill::Bill;
use self::scenario::Scenario;
use crate::report::{Report, table};

const MONTHLY_DELIVERIES: [u64; 3] = [100_000, 10_000_000, 1_000_000_000];

#[derive(clap::Args)]
pub struct Options {
    /// Events a second in the steady scenarios; 400 is about a billion a month
    #[arg(long, default_value_t = 400, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
    /// Events to meter in each of them
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u32).range(100..))]
    events: u32,
}

impl Options {
    fn scenarios(&self) -> [Scenario; 6] {
        Scenario::all(self.rate.into(), self.events as usize)
    }
}

pub fn run(options: &Options) -> Result<Report> {
    let (mut json, mut text) = (json!({}), String::new());
    for scenario in options.scenarios() {
        let bill = Bill::of(scenario)?;
        text += &in_words(scenario.name, &bill);
        json[scenario.name] = json!(bill);
    }
    let months = MONTHLY_DELIVERIES.map(|deliveries| month(deliveries, options.events as usize));
    let months: Vec<Value> = months.into_iter().collect::<Result<_>>()?;
    let columns = [
        ("Deliveries a month", "deliveries"),
        ("Traffic", "trafficUsd"),
        ("Storage", "storageUsd"),
        ("Idle and metrics", "fixedUsd"),
        ("In all, $", "usd"),
    ];
    let assumed = assumptions::in_words();
    text +=
        &format!("A month of `single`, metered at its own rate\n{}\n\n", table(&columns, &months));
    text += &format!("Assumptions\n- {}", assumed.join("\n- "));
    // Every key at the top is a scenario, so that a script can go through them all.
    json["single"]["monthly"] = months.into();
    json["single"]["assumptions"] = assumed.into();
    Ok(Report { json, text, failures: 0 })
}

/// Thin traffic fills no batches, so each volume is metered at the rate that it means.
fn month(deliveries: u64, most_events: usize) -> Result<Value> {
    let rate = deliveries as f64 / (DAY * 30).as_secs_f64();
    let events = ((rate * 120.0) as usize).clamp(100, most_events);
    let (bill, millions) = (Bill::of(Scenario::single(rate, events))?, deliveries as f64 / 1e6);
    let traffic = bill.usd_per_million * millions;
    let storage = bill.storage_usd_per_million * millions;
    let fixed = deployment::idle_usd_per_month()? + prices::TRAFFIC_METRICS_MONTH;
    Ok(json!({
        "deliveries": deliveries,
        "trafficUsd": traffic,
        "storageUsd": storage,
        "fixedUsd": fixed,
        "usd": traffic + storage + fixed,
    }))
}

fn in_words(name: &str, bill: &Bill) -> String {
    let columns =
        [("Item", "item"), ("For each delivery", "perDelivery"), ("$ a million", "usdPerMillion")];
    let lines: Vec<Value> = bill.lines.iter().map(|line| json!(line)).collect();
    let batches = bill.mean_batch_sizes.iter().map(|(source, size)| format!("{source} {size:.1}"));
    format!(
        "{name}: ${:.2} a million deliveries, and ${:.2} to store them for 30 days\n\
         Events a second: {}. Mean batches: {}\n{}\n\n",
        bill.usd_per_million,
        bill.storage_usd_per_million,
        bill.events_per_second,
        batches.collect::<Vec<_>>().join(", "),
        table(&columns, &lines),
    )
}
