//! The cost meter. It runs the real handlers on a paused clock, counts what they ask of AWS, and
//! prices that from a list.

mod assumptions;
mod bill;
pub mod chart;
mod deployment;
mod idle;
mod meter;
mod month;
#[cfg(test)]
mod pinned;
mod prices;
mod scenario;
mod services;
mod stack;
mod storage;

use anyhow::Result;
use serde_json::json;

use self::bill::Bill;
use self::idle::Idle;
use self::month::Month;
use self::scenario::Scenario;
use crate::report::{Report, table};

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
    let (bills, idle) = (Bill::of_each(&options.scenarios())?, Idle::bill()?);
    let (months, assumed) = (Month::all(&idle, options.events as usize)?, assumptions::in_words());

    let mut json = json!({ "idle": idle });
    bills.iter().for_each(|bill| json[bill.scenario] = json!(bill));
    // Every key at the top is a scenario, so that a script can go through them all.
    json["single"]["monthly"] = json!(months);
    json["single"]["assumptions"] = json!(assumed);

    let idle_columns = [("Item", "item"), ("Quantity", "quantity"), ("$ a month", "usdPerMonth")];
    let month_columns = [
        ("Deliveries a month", "deliveries"),
        ("Traffic", "trafficUsd"),
        ("Storage", "storageUsd"),
        ("Idle and metrics", "fixedUsd"),
        ("In all, $", "usd"),
    ];
    let sections = bills.iter().map(in_words).chain([
        format!("idle: ${:.2} a month\n{}", idle.usd_per_month, table(&idle_columns, &idle.lines)),
        format!("A month of `single`, at its own rate\n{}", table(&month_columns, &months)),
        format!("Assumptions\n- {}", assumed.join("\n- ")),
    ]);
    Ok(Report { json, text: sections.collect::<Vec<_>>().join("\n\n"), failures: 0 })
}

fn in_words(bill: &Bill) -> String {
    let columns =
        [("Item", "item"), ("For each delivery", "perDelivery"), ("$ a million", "usdPerMillion")];
    let batches = bill.mean_batch_sizes.iter().map(|(source, size)| format!("{source} {size:.1}"));
    format!(
        "{}: ${:.2} a million deliveries, and ${:.2} to store them for 30 days\n\
         {} deliveries, of {} events a second. Mean batches: {}\n{}",
        bill.scenario,
        bill.usd_per_million,
        bill.storage_usd_per_million,
        bill.deliveries,
        bill.events_per_second,
        batches.collect::<Vec<_>>().join(", "),
        table(&columns, &bill.lines),
    )
}
