//! Checking a signature and, if it fails, trying the usual accidents to find out why.

use anyhow::{anyhow, bail};
use hookloft_domain::input::compact;
use hookloft_signing::{Headers, PublicKey, Secret, TOLERANCE_SECONDS};

use crate::{input, json};

pub enum Key {
    Shared(Secret),
    Public { key: PublicKey, endpoint_id: String },
}

impl Key {
    pub fn scheme(&self) -> &'static str {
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
pub fn check(key: &Key, headers: &Headers, body: &[u8], now: Option<i64>) -> anyhow::Result<()> {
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
    let Ok(text) = input::text(body) else { return originals };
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
