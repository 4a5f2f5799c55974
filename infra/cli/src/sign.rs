//! `hookloft sign`: the headers for a request made by hand.

use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use hookloft_domain::id::EventId;
use hookloft_domain::time::{Clock, SystemClock};
use hookloft_signing::{Headers, Secret};

use crate::input;
use crate::json::Object;
use crate::output::{Format, say};

pub const SECRET_VARIABLE: &str = "HOOKLOFT_SIGNING_SECRET";

#[derive(clap::Args)]
#[command(after_help = "hookloft sign body.json | curl -H @- --json @body.json localhost:3000")]
pub struct Options {
    /// The body, which is signed byte for byte; - is standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The webhook's secret; repeat it to sign as during a rotation
    #[arg(long, required = true, env = SECRET_VARIABLE, hide_env_values = true)]
    secret: Vec<String>,
    /// The webhook-id [default: a new one]
    #[arg(long)]
    id: Option<String>,
    /// The webhook-timestamp, in Unix seconds [default: now]
    #[arg(long, value_name = "SECONDS")]
    timestamp: Option<i64>,
    #[command(flatten)]
    format: Format,
}

pub fn run(options: Options) -> anyhow::Result<()> {
    let secrets: Vec<Secret> =
        options.secret.iter().map(|text| secret(text)).collect::<Result<_, _>>()?;
    let body = input::read(&options.file)?;
    let now = SystemClock.now();
    let id = options.id.unwrap_or_else(|| EventId::new(now).to_string());
    let fits = !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_graphic());
    ensure!(fits, "--id must be ASCII with no spaces, such as msg_1");

    let signed = Headers::sign(&secrets, &id, options.timestamp.unwrap_or(now.seconds()), &body);
    let pairs = signed.pairs();
    let object = pairs.iter().fold(Object::default(), |all, (name, it)| all.with(name, Some(it)));
    options.format.show(&object, || {
        pairs.iter().for_each(|(name, value)| say(format_args!("{name}: {value}")));
    });
    Ok(())
}

/// Reads `--secret`. Clap is not given the job, since it quotes a value that it refuses.
pub fn secret(text: &str) -> anyhow::Result<Secret> {
    text.parse().map_err(|error| match text.trim().split_once('_') {
        Some(("whpk", _)) => anyhow!("--secret: this is a public key; `verify` takes --public-key"),
        Some(("hl", _)) => anyhow!("--secret: this is an API key; a secret starts with whsec_"),
        _ => anyhow!("--secret: {error}; copy all of it, as it was first shown"),
    })
}
