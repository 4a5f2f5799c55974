//! How soon each Lambda binary asks a stand-in for the Runtime API for its first invocation.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;
use tokio::time::{Instant, timeout};

use crate::report::Report;
use crate::stopwatch::{Reading, Stopwatch, ms};
use crate::{embedded, process};

const FUNCTIONS: [&str; 6] = ["api", "console", "inbound", "fanout", "delivery", "maintenance"];

/// What Lambda and the template set. Starting makes no call, so the resources need not exist.
const ENVIRONMENT: [(&str, &str); 20] = [
    ("AWS_LAMBDA_FUNCTION_NAME", "function"),
    ("AWS_LAMBDA_FUNCTION_VERSION", "$LATEST"),
    ("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "256"),
    ("AWS_LAMBDA_LOG_GROUP_NAME", "group"),
    ("AWS_LAMBDA_LOG_STREAM_NAME", "stream"),
    ("HOOKLOFT_STACK", "hookloft"),
    ("HOOKLOFT_EVENTS_TABLE", "events"),
    ("HOOKLOFT_STATE_TABLE", "state"),
    ("HOOKLOFT_DELIVERIES_QUEUE", "deliveries"),
    ("HOOKLOFT_RETRIES_QUEUE", "retries"),
    ("HOOKLOFT_JOBS_QUEUE", "jobs"),
    ("HOOKLOFT_TALLIES_QUEUE", "tallies"),
    ("HOOKLOFT_PAYLOADS_BUCKET", "payloads"),
    ("HOOKLOFT_FAILURES_BUCKET", "failures"),
    ("HOOKLOFT_KMS_KEY", "key"),
    ("HOOKLOFT_ADMIN_SECRET", "secret"),
    ("HOOKLOFT_RETENTION_DAYS", "30"),
    ("HOOKLOFT_ALLOW_TARGETS", ""),
    ("HOOKLOFT_OWN_RESOURCES", "arn:aws:sqs:us-east-1:123456789012:deliveries"),
    ("HOOKLOFT_PUBLIC_URL", embedded::PUBLIC_URL),
];

#[derive(clap::Args)]
pub struct Options {
    /// Starts of each binary
    #[arg(long, default_value_t = 21)]
    runs: usize,
}

pub async fn run(Options { runs }: Options) -> Result<Report> {
    let mut watch = Stopwatch::default();
    for binary in FUNCTIONS.map(|function| format!("hookloft-{function}")) {
        for _ in 0..runs {
            watch.note(&binary, start(&binary).await.map(ms));
        }
    }
    let row = |it: &Reading| json!({ "binary": it.name, "ms": it.median(), "failure": it.failure });
    let columns = [("Binary", "binary"), ("Median, ms", "ms")];
    Ok(Report::of_rows(&columns, watch.0.iter().map(row).collect()))
}

async fn start(binary: &str) -> Result<Duration> {
    let runtime_api = TcpListener::bind("127.0.0.1:0").await?;
    let mut command = process::command(binary)?;
    command.envs(ENVIRONMENT).env("AWS_LAMBDA_RUNTIME_API", runtime_api.local_addr()?.to_string());
    let started = Instant::now();
    let mut child = command.stdout(Stdio::null()).spawn()?;
    let first_call = async {
        let (mut socket, mut line) = (BufReader::new(runtime_api.accept().await?.0), String::new());
        socket.read_line(&mut line).await?;
        ensure!(line.contains("/runtime/invocation/next"), "its first call was {line}");
        Ok((started.elapsed(), socket))
    };
    let (took, _still_open) = tokio::select! {
        call = timeout(Duration::from_secs(5), first_call) => call.context("it made no call")??,
        status = child.wait() => bail!("it ended with {}", status?),
    };
    child.kill().await?;
    Ok(took)
}
