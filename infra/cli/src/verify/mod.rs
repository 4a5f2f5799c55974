//! `hookloft verify`: reads a saved request and a key, and gives the verdict.

mod diagnosis;

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use hookloft_domain::time::{Clock, SystemClock};
use hookloft_signing::Headers;
use serde_json::json;

use self::diagnosis::{Key, check};
use crate::input::{self, is_standard_input};
use crate::output::{Format, say};
use crate::sign;

#[derive(clap::Args)]
pub struct Options {
    /// The body, exactly as it was received; - is standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The webhook's secret, for v1
    #[arg(long, env = sign::SECRET_VARIABLE, hide_env_values = true)]
    secret: Option<String>,
    /// The webhook's publicKey, for v2a
    #[arg(long, value_name = "KEY", requires = "endpoint_id")]
    public_key: Option<String>,
    /// The webhook's ID, for v2a
    #[arg(long, value_name = "ID", requires = "public_key")]
    endpoint_id: Option<String>,
    /// A file of `name: value` lines, in place of the next three; - is standard input
    #[arg(long, value_name = "FILE")]
    headers: Option<PathBuf>,
    /// The webhook-id header
    #[arg(long)]
    id: Option<String>,
    /// The webhook-timestamp header
    #[arg(long, value_name = "SECONDS")]
    timestamp: Option<String>,
    /// The webhook-signature header
    #[arg(long)]
    signature: Option<String>,
    /// Accept a request of any age, such as one from a log
    #[arg(long)]
    ignore_time: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(options: Options) -> anyhow::Result<()> {
    let (key, headers) = (options.key()?, options.headers()?);
    let now = (!options.ignore_time).then(|| SystemClock.now().seconds());
    let verdict = check(&key, &headers, &input::read(&options.file)?, now);
    let reason = verdict.as_ref().err().map(ToString::to_string);
    options.format.show(&json!({ "valid": verdict.is_ok(), "reason": reason }), || {
        if verdict.is_ok() {
            say(format_args!("The {} signature is valid.", key.scheme()));
        }
    });
    verdict
}

impl Options {
    fn key(&self) -> anyhow::Result<Key> {
        match (&self.public_key, self.endpoint_id.clone(), &self.secret) {
            (Some(key), Some(endpoint_id), _) => {
                Ok(Key::Public { key: key.parse().context("--public-key")?, endpoint_id })
            }
            (_, _, Some(secret)) => sign::secret(secret).map(Key::Shared),
            _ => bail!("pass --secret, or for v2a --public-key and --endpoint-id"),
        }
    }

    fn headers(&self) -> anyhow::Result<Headers> {
        let mut lines = String::new();
        if let Some(path) = &self.headers {
            let both = is_standard_input(path) && is_standard_input(&self.file);
            ensure!(!both, "the headers come from standard input, so name a file for the body");
            lines = input::text(input::open(path)?.bytes).context("--headers")?;
        }
        let header = |name: &str, flag: &Option<String>| {
            let listed = |prefix: &str| {
                let mut pairs = lines.lines().filter_map(|line| line.split_once(':'));
                let wanted = format!("{prefix}-{name}");
                pairs.find(|(found, _)| found.trim().eq_ignore_ascii_case(&wanted)).map(|it| it.1)
            };
            let value = flag.as_deref().or_else(|| listed("webhook")).or_else(|| listed("svix"));
            value.map(|value| value.trim().to_owned()).with_context(|| {
                format!("webhook-{name} is missing; pass --{name}, or --headers with a line for it")
            })
        };
        Ok(Headers {
            id: header("id", &self.id)?,
            timestamp: header("timestamp", &self.timestamp)?,
            signature: header("signature", &self.signature)?,
        })
    }
}
