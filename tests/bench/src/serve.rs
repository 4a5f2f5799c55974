//! A `hookloft serve` of our own, with its defaults, which ends when it is dropped.

use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, bail};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use crate::client::{ADMIN_KEY, Client};
use crate::process::{self, Process};

pub struct Serve {
    pub client: Client,
    pub process: Process,
    _child: Child,
    _folder: TempDir,
}

impl Serve {
    pub async fn start() -> Result<Self> {
        Self::start_in(tempfile::tempdir()?, None).await
    }

    /// `trusted` is a certificate to use in place of the system's.
    pub async fn start_in(folder: TempDir, trusted: Option<&Path>) -> Result<Self> {
        // The log goes to a file, since writing it is part of the work.
        let log = folder.path().join("log");
        let mut child = process::command("hookloft")?
            .args(["serve", "--listen", "127.0.0.1:0", "--allow-target", "127.0.0.0/8"])
            .arg("--data-dir")
            .arg(folder.path())
            .env("HOOKLOFT_ADMIN_KEY", ADMIN_KEY)
            .envs(trusted.map(|path| ("SSL_CERT_FILE", path)))
            .stdout(Stdio::piped())
            .stderr(File::create(&log)?)
            .spawn()?;
        let mut greeting = String::new();
        let output = child.stdout.as_mut().context("it has no output")?;
        BufReader::new(output).read_line(&mut greeting).await?;
        let Some(url) = greeting.split([' ', ',', '\n']).find(|word| word.starts_with("http://"))
        else {
            bail!("hookloft did not start: {}", fs::read_to_string(log)?);
        };
        let (client, process) = (Client::at(url)?, Process(child.id().context("it has ended")?));
        client.send("GET", "/healthz", "").await?;
        Ok(Self { client, process, _child: child, _folder: folder })
    }
}
