//! From what was metered to dollars.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::prices::{GB, LOG_GB_MONTH, RECOVERY_GB_MONTH, TABLE_GB_MONTH, Unit};
use super::scenario::{Metered, Scenario};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Bill {
    /// Without storage.
    pub usd_per_million: f64,
    pub lines: Vec<Line>,
    /// For keeping a million deliveries, their events and their log for the default 30 days.
    pub storage_usd_per_million: f64,
    pub events_per_second: f64,
    pub deliveries: usize,
    pub mean_batch_sizes: BTreeMap<String, f64>,
    pub calls: BTreeMap<String, usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    pub item: String,
    pub per_delivery: f64,
    pub usd_per_million: f64,
}

impl Bill {
    pub fn of(scenario: Scenario) -> Result<Self> {
        let Metered { deliveries, usage, stored } = scenario.meter()?;
        let line = |((unit, purpose), quantity): (&(Unit, String), &f64)| {
            let ((name, price), per_delivery) = (unit.listing(), quantity / deliveries as f64);
            let item = if purpose.is_empty() { name.into() } else { format!("{name}: {purpose}") };
            Line { item, per_delivery, usd_per_million: per_delivery * price }
        };
        let lines: Vec<Line> = usage.billed.iter().map(line).collect();
        let storage = (stored.tables + stored.indexes) * TABLE_GB_MONTH
            + stored.tables * RECOVERY_GB_MONTH
            + usage.total(Unit::LogByte) * LOG_GB_MONTH;
        let mean = |(source, (batches, records)): (String, (usize, usize))| {
            (source, records as f64 / batches as f64)
        };
        Ok(Self {
            usd_per_million: lines.iter().map(|line| line.usd_per_million).sum(),
            lines,
            storage_usd_per_million: storage / GB * 1e6 / deliveries as f64,
            events_per_second: scenario.rate,
            deliveries,
            mean_batch_sizes: usage.batches.into_iter().map(mean).collect(),
            calls: usage.calls,
        })
    }
}
