//! Changing the headers that a webhook sends. Their values are secrets.

use std::collections::BTreeMap;

use http::{HeaderName, HeaderValue};

use crate::input::{Invalid, Patch, ensure};
use crate::sealed::{MASK, check_unmasked};

const MAX_HEADER_BYTES: usize = 8192;
/// Headers that we set, that frame the message, or that belong to one connection.
const FORBIDDEN_HEADERS: [&str; 14] = [
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "expect",
    "host",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub(super) const SEND_AGAIN: &str =
    "`url` moved to another origin, so send the value again, or null";
pub(super) const NOTHING_MASKED: &str = "is masked, but no value is stored; send the value itself";

pub(super) fn merge_headers(
    patch: Patch<BTreeMap<String, Option<String>>>,
    mut kept: BTreeMap<String, String>,
    moved: bool,
) -> Result<BTreeMap<String, String>, Invalid> {
    let Some(changes) = patch.over(Some(BTreeMap::new())) else { return Ok(BTreeMap::new()) };
    ensure(changes.len() <= 64, "customHeaders", "may hold 32 headers at most")?;
    let mut sent = BTreeMap::<String, String>::new();
    for (name, value) in changes {
        let field = format!("customHeaders.{name}");
        let same = |other: &String| other.eq_ignore_ascii_case(&name);
        if value.as_deref() == Some(MASK) {
            ensure(kept.keys().any(same), &field, NOTHING_MASKED)?;
            continue;
        }
        kept.retain(|other, _| !same(other));
        let Some(value) = value else { continue };
        let parsed = HeaderName::try_from(&name)
            .map_err(|_| Invalid::new(&field, "is not a header name"))?;
        let ours =
            parsed.as_str().starts_with("webhook-") || FORBIDDEN_HEADERS.contains(&parsed.as_str());
        ensure(!ours, &field, "is set by Hookloft or by the connection, and cannot be replaced")?;
        ensure(!sent.keys().any(same), &field, "is given twice, in different letter case")?;
        check_header_value(&field, &value)?;
        check_unmasked(&field, &value)?;
        sent.insert(name, value.trim().to_owned());
    }
    if let Some(name) = kept.keys().next().filter(|_| moved) {
        return Err(Invalid::new(format!("customHeaders.{name}"), SEND_AGAIN));
    }
    kept.append(&mut sent);
    let bytes: usize = kept.iter().map(|(name, value)| name.len() + value.len()).sum();
    let limit = format_args!("may hold 32 headers and {MAX_HEADER_BYTES} bytes at most");
    ensure(kept.len() <= 32 && bytes <= MAX_HEADER_BYTES, "customHeaders", limit)?;
    Ok(kept)
}

pub(super) fn check_header_value(field: &str, value: &str) -> Result<(), Invalid> {
    let plain = value.is_ascii() && HeaderValue::from_str(value).is_ok();
    ensure(plain, field, "must be ASCII, with no line break or control character")?;
    ensure(
        value.len() <= MAX_HEADER_BYTES,
        field,
        format_args!("must be at most {MAX_HEADER_BYTES} bytes"),
    )
}
