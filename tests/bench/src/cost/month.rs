//! The whole bill for a month of `single`.

use anyhow::Result;
use hookloft_domain::time::DAY;
use serde::Serialize;

use super::assumptions::{DAYS_IN_A_MONTH, TRAFFIC_METRICS};
use super::bill::Bill;
use super::idle::Idle;
use super::prices::METRIC_MONTH;
use super::scenario::Scenario;

const DELIVERIES: [u64; 3] = [100_000, 10_000_000, 1_000_000_000];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Month {
    deliveries: u64,
    traffic_usd: f64,
    storage_usd: f64,
    fixed_usd: f64,
    usd: f64,
}

impl Month {
    /// Thin traffic fills no batches, so each volume is metered at the rate that it means.
    pub fn all(idle: &Idle, most_events: usize) -> Result<Vec<Self>> {
        let scenario = |deliveries: u64| {
            let rate = deliveries as f64 / (DAYS_IN_A_MONTH * DAY.as_secs_f64());
            Scenario::single(rate, ((rate * 120.0) as usize).clamp(100, most_events))
        };
        let fixed_usd = idle.usd_per_month + TRAFFIC_METRICS * METRIC_MONTH;
        let month = |(deliveries, bill): (u64, Bill)| {
            let millions = deliveries as f64 / 1e6;
            let traffic_usd = bill.usd_per_million * millions;
            let storage_usd = bill.storage_usd_per_million * millions;
            let usd = traffic_usd + storage_usd + fixed_usd;
            Self { deliveries, traffic_usd, storage_usd, fixed_usd, usd }
        };
        let bills = Bill::of_each(&DELIVERIES.map(scenario))?;
        Ok(DELIVERIES.into_iter().zip(bills).map(month).collect())
    }
}
