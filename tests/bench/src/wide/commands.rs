//! The `hookloft` commands that are clients of the API, from exec to exit.

use anyhow::{Result, ensure};
use serde_json::json;

use super::RUNS;
use crate::client::{Client, text};
use crate::payload::{self, KB};
use crate::process;
use crate::stopwatch::Stopwatch;

const FILE: &str = "event.json";

pub async fn measure(watch: &mut Stopwatch, client: &Client) -> Result<()> {
    let permissions = ["webhooks.view", "webhooks.manage", "webhooks.test", "events.publish"];
    let key =
        client.post("/api/keys", json!({ "name": "CLI", "permissions": permissions })).await?;
    let (key, folder) = (text(&key["key"])?, tempfile::tempdir()?);
    std::fs::write(folder.path().join(FILE), payload::event(payload::TYPE, 0, KB))?;
    let run = async |arguments: &str| {
        let mut command = process::command("hookloft")?;
        command.env("HOOKLOFT_URL", &client.url).env("HOOKLOFT_API_KEY", &key);
        let output = command.args(arguments.split(' ')).current_dir(&folder).output().await?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{}", complaint.lines().next().unwrap_or("it failed"));
        Ok(())
    };
    let (trigger, publish) =
        (format!("trigger {} --data {{}}", payload::TYPE), format!("publish {FILE}"));
    for arguments in ["webhooks", "deliveries", &publish, &trigger, "replay --dry-run"] {
        for _ in 0..RUNS {
            watch.time(&format!("hookloft {arguments}"), run(arguments)).await;
        }
    }
    Ok(())
}
