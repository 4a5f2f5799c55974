//! What a stack costs in a month with no traffic.

use anyhow::Result;
use serde::Serialize;

use super::assumptions::DAYS_IN_A_MONTH;
use super::prices::{ALARM_MONTH, KEY_MONTH, METRIC_MONTH, POLLING_MONTH, SECRET_MONTH};
use super::{deployment, scenario};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Idle {
    pub usd_per_month: f64,
    pub lines: Vec<Line>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    item: String,
    quantity: f64,
    usd_per_month: f64,
}

impl Idle {
    /// The template's resources, and a metered day of the functions.
    pub fn bill() -> Result<Self> {
        let standing = [
            ("Queues being polled", deployment::queue_mappings(), POLLING_MONTH),
            ("KMS keys", deployment::count("AWS::KMS::Key"), KEY_MONTH),
            ("Secrets", deployment::count("AWS::SecretsManager::Secret"), SECRET_MONTH),
            ("Alarms", deployment::count("AWS::CloudWatch::Alarm"), ALARM_MONTH),
            ("Metrics: Sweeps", 1, METRIC_MONTH),
        ];
        let standing = standing.map(|(item, count, price)| (item.into(), count as f64, price));
        let used = scenario::idle_day()?.billed.into_iter().map(|((unit, purpose), quantity)| {
            (unit.item(&purpose), quantity * DAYS_IN_A_MONTH, unit.usd_per_million() / 1e6)
        });
        let line = |(item, quantity, price): (String, f64, f64)| Line {
            item,
            quantity,
            usd_per_month: quantity * price,
        };
        let lines: Vec<Line> = standing.into_iter().chain(used).map(line).collect();
        Ok(Self { usd_per_month: lines.iter().map(|line| line.usd_per_month).sum(), lines })
    }
}
