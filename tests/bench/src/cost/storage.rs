//! The bytes at rest in the tables, and what it costs to keep them.

use anyhow::Result;
use hookloft_local::Backend;
use serde_json::Value;

use super::assumptions::ITEM_OVERHEAD;
use super::prices::{GB, RECOVERY_GB_MONTH, TABLE_GB_MONTH};
use crate::dynamo;

pub fn usd_per_month(backend: &Backend) -> Result<f64> {
    let texts = |select: &str| {
        backend.database.sql(|connection| -> Result<Vec<String>, _> {
            connection.prepare(select)?.query_map([], |row| row.get(0))?.collect()
        })
    };
    let mut usd = 0.0;
    for table in
        texts("SELECT name FROM sqlite_master WHERE type = 'table' AND sql LIKE '%item_json%'")?
    {
        // Point-in-time recovery does not bill for global indexes.
        let recovery = if table.contains("::gsi::") { 0.0 } else { RECOVERY_GB_MONTH };
        for item in texts(&format!("SELECT item_json FROM \"{table}\""))? {
            let bytes = dynamo::size(&serde_json::from_str::<Value>(&item)?) + ITEM_OVERHEAD;
            usd += bytes as f64 / GB * (TABLE_GB_MONTH + recovery);
        }
    }
    Ok(usd)
}
