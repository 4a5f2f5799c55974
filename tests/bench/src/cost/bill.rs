//! From what was metered to dollars.

use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::thread;

use anyhow::Result;
use serde::Serialize;

use super::prices::{GB, LOG_GB_MONTH, Unit};
use super::scenario::{Metered, Scenario};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Bill {
    #[serde(skip)]
    pub scenario: &'static str,
    /// Without storage.
    pub usd_per_million: f64,
    pub lines: Vec<Line>,
    /// For keeping a million deliveries, their events and their log for the default 30 days.
    pub storage_usd_per_million: f64,
    pub events_per_second: f64,
    pub deliveries: usize,
    pub mean_batch_sizes: BTreeMap<String, f64>,
    pub calls: BTreeMap<String, i32>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    pub item: String,
    pub per_delivery: f64,
    pub usd_per_million: f64,
}

impl Bill {
    /// Meters the scenarios side by side.
    pub fn of_each(scenarios: &[Scenario]) -> Result<Vec<Self>> {
        thread::scope(|scope| {
            let runs: Vec<_> = scenarios.iter().map(|it| scope.spawn(|| Self::of(*it))).collect();
            runs.into_iter().map(|run| run.join().unwrap_or_else(|it| resume_unwind(it))).collect()
        })
    }

    fn of(scenario: Scenario) -> Result<Self> {
        let Metered { deliveries, usage, tables_usd_per_month } = scenario.meter()?;
        let line = |((unit, purpose), quantity): (&(Unit, String), &f64)| {
            let per_delivery = quantity / deliveries as f64;
            let usd_per_million = per_delivery * unit.usd_per_million();
            Line { item: unit.item(purpose), per_delivery, usd_per_million }
        };
        let lines: Vec<Line> = usage.billed.iter().map(line).collect();
        let storage = tables_usd_per_month + usage.total(Unit::LogByte) / GB * LOG_GB_MONTH;
        let mean = |(source, (batches, records)): (String, (usize, usize))| {
            (source, records as f64 / batches as f64)
        };
        Ok(Self {
            scenario: scenario.name,
            usd_per_million: lines.iter().map(|line| line.usd_per_million).sum(),
            lines,
            storage_usd_per_million: storage * 1e6 / deliveries as f64,
            events_per_second: scenario.rate,
            deliveries,
            mean_batch_sizes: usage.batches.into_iter().map(mean).collect(),
            calls: usage.calls,
        })
    }
}
