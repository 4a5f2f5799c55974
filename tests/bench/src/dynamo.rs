//! A DynamoDB client that tells what each of its calls consumed, by the engine's own count.

use std::sync::Arc;
use std::time::Duration;

use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use dynoxide::types::{item_size, write_capacity_units};
use hookloft_local::database::Database;
use hookloft_local::sdk;
use serde_json::Value;

pub struct Call<'a> {
    pub operation: &'a str,
    pub request: &'a Value,
    answer: &'a Value,
}

impl Call<'_> {
    pub fn is_read(&self) -> bool {
        matches!(self.operation, "GetItem" | "BatchGetItem" | "Query")
    }

    /// The units that it is billed in tables, and in their indexes.
    pub fn units(&self) -> (f64, f64) {
        let tables = match &self.answer["ConsumedCapacity"] {
            Value::Array(tables) => &tables[..],
            // A failed condition is billed as the write would have been, and does not say so.
            Value::Null => return (write_capacity_units(size(&self.request["Item"])), 0.0),
            table => std::slice::from_ref(table),
        };
        let units = |part: &Value| part["CapacityUnits"].as_f64().unwrap_or_default();
        let in_tables: f64 = tables.iter().map(|table| units(&table["Table"])).sum();
        (in_tables, tables.iter().map(units).sum::<f64>() - in_tables)
    }

    /// A key that is asked for counts even if nothing is there, as it does on the bill.
    pub fn items_read(&self) -> u64 {
        match self.operation {
            "GetItem" => 1,
            "Query" => self.answer["ScannedCount"].as_u64().unwrap_or_default(),
            _ => {
                let tables = self.request["RequestItems"].as_object().into_iter().flatten();
                tables.filter_map(|(_, table)| table["Keys"].as_array()).flatten().count() as u64
            }
        }
    }
}

/// An item's bytes, as DynamoDB counts them.
pub fn size(item: &Value) -> usize {
    serde_json::from_value(item.clone()).map_or(0, |item| item_size(&item))
}

/// `observe` is told of each call, and says how long its answer takes.
pub fn observed(
    database: Arc<Database>,
    observe: impl Fn(Call<'_>) -> Duration + Send + Sync + 'static,
) -> aws_sdk_dynamodb::Client {
    aws_sdk_dynamodb::Client::from_conf(sdk::config(Observed(database, observe)).build())
}

struct Observed<F>(Arc<Database>, F);

impl<F> std::fmt::Debug for Observed<F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Observed")
    }
}

impl<F: Fn(Call<'_>) -> Duration + Send + Sync> HttpConnector for Observed<F> {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let parse = |json: &[u8]| serde_json::from_slice::<Value>(json).expect("both speak JSON");
        let operation = sdk::operation(&request);
        let mut body = parse(request.body().bytes().unwrap_or_default());
        body["ReturnConsumedCapacity"] = "INDEXES".into();
        let (status, answer) = match self.0.call(operation, body.to_string().as_bytes()) {
            Ok(answer) => (200, answer),
            Err(error) => (error.status_code(), error.to_json().into()),
        };
        let latency = self.1(Call { operation, request: &body, answer: &parse(&answer) });
        HttpConnectorFuture::new(async move {
            if !latency.is_zero() {
                tokio::time::sleep(latency).await;
            }
            Ok(sdk::response(status, answer))
        })
    }
}
