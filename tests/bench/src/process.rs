//! Hookloft's binaries as child processes, and what Linux says that a process has used.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

/// `/proc` counts time in hundredths of a second.
const TICK: Duration = Duration::from_millis(10);

/// A binary that sits beside this one. It gets none of our environment, so it cannot reach AWS.
pub fn command(binary: &str) -> Result<Command> {
    let path: PathBuf = std::env::current_exe()?.with_file_name(binary);
    ensure!(path.exists(), "{binary} is not built; run `cargo build --release --workspace`");
    let mut command = Command::new(path);
    command.env_clear().stdin(Stdio::null()).kill_on_drop(true).envs([
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:9"),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("AWS_REGION", "us-east-1"),
    ]);
    Ok(command)
}

#[derive(Clone, Copy)]
pub struct Process(pub u32);

impl Process {
    pub fn this() -> Self {
        Self(std::process::id())
    }

    pub fn cpu(self) -> Result<Duration> {
        let stat = self.read("stat")?;
        // The name before the other fields may hold spaces.
        let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        let user_and_system = fields.skip(11).take(2).map(str::parse::<u32>);
        Ok(TICK * user_and_system.sum::<Result<u32, _>>()?)
    }

    pub fn resident_mib(self) -> Result<f64> {
        self.mib("VmRSS:")
    }

    pub fn peak_mib(self) -> Result<f64> {
        self.mib("VmHWM:")
    }

    fn mib(self, field: &str) -> Result<f64> {
        let status = self.read("status")?;
        let kib = status.split_once(field).and_then(|(_, rest)| rest.split_whitespace().next());
        Ok(kib.context("the process has ended")?.parse::<f64>()? / 1024.0)
    }

    fn read(self, file: &str) -> Result<String> {
        let path = format!("/proc/{}/{file}", self.0);
        std::fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))
    }
}
