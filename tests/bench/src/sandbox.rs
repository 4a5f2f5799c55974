//! How long the server takes to refuse or stop each hostile template and schema.

use anyhow::Result;
use serde_json::{Value, json};

use crate::hostile;
use crate::report::{Report, slowest_first};
use crate::serve::Serve;
use crate::stopwatch::{Reading, Stopwatch};

const DECLARED: &str = "/api/webhooks/events/hostile";

pub async fn run() -> Result<Report> {
    let (serve, mut watch) = (Serve::start().await?, Stopwatch::default());
    let client = &serve.client;
    // A refusal is an answer like any other.
    let mut time = async |name: String, method: &str, path: &str, body: Value| {
        let request = client.exchange(method, path, body.to_string().into());
        watch.time(&name, request).await.is_some_and(|answer| answer.status().is_success())
    };

    for (number, transform) in hostile::templates().iter().enumerate() {
        let trial = json!({ "transform": transform, "data": hostile::data() });
        time(format!("template {number}: {transform:.50}"), "POST", "/api/webhooks/preview", trial)
            .await;
    }
    for (number, (schema, data)) in hostile::schemas().into_iter().enumerate() {
        if time(format!("schema {number}: compiling"), "PUT", DECLARED, json!({ "schema": schema }))
            .await
        {
            client.send("PUT", DECLARED, json!({ "enforce": true }).to_string()).await?;
            time(
                format!("schema {number}: checking"),
                "POST",
                "/api/events",
                json!({ "type": "hostile", "data": data }),
            )
            .await;
            client.send("DELETE", DECLARED, "").await?;
        }
    }

    let row = |it: &Reading| json!({ "what": it.name, "ms": it.median(), "failure": it.failure });
    let mut rows: Vec<Value> = watch.0.iter().map(row).collect();
    slowest_first(&mut rows, "ms");
    Ok(Report::of_rows(&[("Request", "what"), ("ms", "ms")], rows))
}
