//! `hookloft verify`: checks a signature and, if it fails, tries the usual accidents to find out why.

use std::io::read_to_string;
use std::path::PathBuf;

use anyhow::{Context, anyhow, bail, ensure};
use hookloft_domain::input::compact;
use hookloft_domain::time::{Clock, SystemClock};
use hookloft_signing::{Headers, PublicKey, Secret, TOLERANCE_SECONDS};
use serde_json::json;

use crate::input::{self, decoded, is_standard_input};
use crate::output::{Format, say};
use crate::{json, sign};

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

enum Key {
    Shared(Secret),
    Public { key: PublicKey, endpoint_id: String },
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
            lines = read_to_string(decoded(input::open(path)?.bytes)).context("--headers")?;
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

impl Key {
    fn scheme(&self) -> &'static str {
        match self {
            Self::Shared(_) => "v1",
            Self::Public { .. } => "v2a",
        }
    }

    fn signed(&self, headers: &Headers, body: &[u8], at: i64) -> bool {
        match self {
            Self::Shared(secret) => headers.verify(secret, body, at).is_ok(),
            Self::Public { key, endpoint_id } => {
                headers.verify_v2a(key, endpoint_id, body, at).is_ok()
            }
        }
    }
}

/// The time is checked last: a saved request is always stale, and that would hide its real fault.
fn check(key: &Key, headers: &Headers, body: &[u8], now: Option<i64>) -> anyhow::Result<()> {
    let at: i64 = (headers.timestamp.parse())
        .map_err(|_| anyhow!("webhook-timestamp must be a whole number of Unix seconds"))?;
    check_scheme(key.scheme(), headers)?;
    if !key.signed(headers, body, at) {
        let mut originals = originals(body).into_iter();
        if let Some((_, accident)) = originals.find(|(body, _)| key.signed(headers, body, at)) {
            bail!(
                "the body changed after it was signed: {accident}; verify the bytes as they came"
            );
        }
        let suspect = match key {
            Key::Shared(_) => "the secret is not this webhook's, or was rotated out",
            Key::Public { .. } => "the public key or the endpoint ID is not this webhook's",
        };
        bail!("no signature matches: either {suspect}, or the body, ID or timestamp has changed");
    }
    let Some(now) = now.filter(|now| headers.recent_timestamp(*now).is_err()) else {
        return Ok(());
    };
    let fault = match at.abs_diff(now) {
        _ if at / 100 > now => "is in milliseconds, and must be in seconds".into(),
        seconds if at < now => format!("is {seconds} s old"),
        seconds => format!("is {seconds} s ahead of this clock"),
    };
    bail!(
        "the signature matches, but the timestamp {fault}; receivers allow {TOLERANCE_SECONDS} s, \
         so check both clocks, or pass --ignore-time for a saved request"
    )
}

fn check_scheme(scheme: &str, headers: &Headers) -> anyhow::Result<()> {
    let has = |scheme: &str| headers.signatures(scheme).next().is_some();
    match () {
        () if has(scheme) => Ok(()),
        () if has("v2a") => bail!("this is signed with v2a; pass --public-key and --endpoint-id"),
        () if has("v1") => bail!("this is signed with v1; pass --secret, and no public key"),
        () => {
            bail!("webhook-signature holds no {scheme} signature, which is `{scheme},` and base64")
        }
    }
}

/// What the body may have been, and what would have happened to it since.
fn originals(body: &[u8]) -> Vec<(Vec<u8>, &'static str)> {
    let mut originals = vec![
        (body.trim_ascii_end().into(), "a trailing newline was added"),
        ([body, b"\n"].concat(), "its trailing newline was removed"),
    ];
    let Ok(text) = read_to_string(decoded(body)) else { return originals };
    let unix = text.replace("\r\n", "\n");
    for (text, accident) in [
        (&text, "it was saved with a byte order mark, or as UTF-16"),
        (&unix, "its line ends became CRLF"),
        (&unix.replace('\n', "\r\n"), "its CRLF line ends became LF"),
    ] {
        originals.extend([text, text.trim_end()].map(|text| (text.into(), accident)));
    }
    if json::parse(&text).is_ok() {
        originals.push((compact(&text), "its JSON was reformatted"));
    }
    originals
}
