//! Reading what users send, and saying what is wrong with it.

use std::fmt::Display;
use std::ops::RangeInclusive;

use serde::{Deserialize, Deserializer};

/// The largest request body.
pub const MAX_REQUEST_BYTES: usize = 4 * 1024 * 1024;
/// The deepest that a request's arrays and objects may nest.
pub const MAX_DEPTH: usize = 128;

/// A value that breaks a rule. `reason` says how to mend it, and never quotes a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {reason}")]
pub struct Invalid {
    pub field: String,
    pub reason: String,
}

impl Invalid {
    pub fn new(field: impl Into<String>, reason: impl Display) -> Self {
        Self { field: field.into(), reason: reason.to_string() }
    }

    /// A value that could not be read, named by its path, or by `whole` if it has none.
    pub fn at(error: &serde_path_to_error::Error<impl Display>, whole: &str) -> Self {
        let (path, cause) = (error.path().to_string(), error.inner().to_string());
        let reason = cause.rsplit_once(" at line ").map_or(&*cause, |(reason, _)| reason);
        Self::new(if path == "." { whole } else { &path }, without_value(reason))
    }

    /// The same fault, named from the object that holds the field.
    pub fn within(self, parent: impl Display) -> Self {
        Self { field: format!("{parent}.{}", self.field), ..self }
    }
}

/// Fails with `reason` unless `holds`.
pub fn ensure(holds: bool, field: &str, reason: impl Display) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid::new(field, reason)) }
}

pub fn required<T>(field: &str, value: Option<T>) -> Result<T, Invalid> {
    value.ok_or_else(|| Invalid::new(field, "is required"))
}

pub fn in_range<T: PartialOrd + Display>(
    field: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<T, Invalid> {
    let (least, most) = (range.start(), range.end());
    ensure(range.contains(&value), field, format_args!("must be from {least} to {most}"))?;
    Ok(value)
}

/// A name for people to read: trimmed, and neither empty nor endless.
pub fn label(field: &str, text: &str) -> Result<String, Invalid> {
    let text = text.trim();
    ensure((1..=255).contains(&text.chars().count()), field, "must be 1 to 255 characters")?;
    Ok(text.to_owned())
}

/// A note for people to read.
pub fn description(text: Option<String>) -> Result<Option<String>, Invalid> {
    let short = text.as_ref().is_none_or(|text| text.chars().count() <= 2000);
    ensure(short, "description", "must be at most 2000 characters").map(|()| text)
}

/// One field of a change: left out, cleared with null, or set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Patch<T> {
    #[default]
    Keep,
    Clear,
    Set(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Patch<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Option::deserialize(deserializer)?.map_or(Self::Clear, Self::Set))
    }
}

impl<T> Patch<T> {
    /// The field's value once the change is made.
    pub fn over(self, current: Option<T>) -> Option<T> {
        match self {
            Self::Keep => current,
            Self::Clear => None,
            Self::Set(value) => Some(value),
        }
    }

    /// The same, for a field that null restores to `default`.
    pub fn or_reset(self, current: T, default: T) -> T {
        self.over(Some(current)).unwrap_or(default)
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Patch<U> {
        match self {
            Self::Keep => Patch::Keep,
            Self::Clear => Patch::Clear,
            Self::Set(value) => Patch::Set(convert(value)),
        }
    }

    pub fn is_keep(&self) -> bool {
        matches!(self, Self::Keep)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum JsonError {
    #[error("the body is not valid JSON: {0}")]
    Unreadable(serde_json::Error),
    #[error(transparent)]
    Invalid(#[from] Invalid),
}

/// Reads a request body that holds one JSON object.
pub fn read_json<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, JsonError> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    // Syntax is checked first, so that what fails below is always a value with a path.
    let json: &serde_json::value::RawValue =
        serde_json::from_slice(body).map_err(JsonError::Unreadable)?;
    let json = json.get();
    ensure(json.starts_with('{'), "body", "must be a JSON object")?;
    let too_deep = format_args!("arrays and objects may nest {MAX_DEPTH} deep at most");
    ensure(depth(json) <= MAX_DEPTH, "body", too_deep)?;
    let mut deserializer = serde_json::Deserializer::from_str(json);
    Ok(serde_path_to_error::deserialize(&mut deserializer)
        .map_err(|error| Invalid::at(&error, "body"))?)
}

/// Serde quotes a value of the wrong type, and a misplaced value may be a secret.
fn without_value(reason: &str) -> String {
    match reason.rsplit_once(", expected ") {
        Some((_, "u16" | "u32" | "u64")) => {
            "must be a whole number that is neither negative nor huge".into()
        }
        Some((_, "f64")) => "must be a number".into(),
        Some((found, expected)) if found.starts_with("invalid ") => format!("expected {expected}"),
        _ => reason.to_owned(),
    }
}

/// Each byte of valid JSON, and whether it lies outside every string.
fn scan(json: &str) -> impl Iterator<Item = (u8, bool)> {
    let (mut quoted, mut escaped) = (false, false);
    json.bytes().map(move |byte| {
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        (byte, !quoted)
    })
}

fn depth(json: &str) -> usize {
    let (mut depth, mut deepest) = (0, 0);
    for token in scan(json) {
        match token {
            (b'[' | b'{', true) => depth += 1,
            (b']' | b'}', true) => depth -= 1,
            _ => continue,
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// Valid JSON laid out for people, with its digits, escapes and order as they are. Past 32 levels
/// the margin stops growing, or it would take the square of the depth.
pub fn indented(json: &str) -> String {
    let (mut text, mut depth, mut previous) = (Vec::new(), 0, 0);
    for (byte, outside) in tokens(json) {
        let (opened, closes) =
            (matches!(previous, b'[' | b'{'), outside && matches!(byte, b']' | b'}'));
        depth -= usize::from(closes);
        if opened != closes || previous == b',' {
            text.push(b'\n');
            text.resize(text.len() + depth.min(32) * 2, b' ');
        }
        text.push(byte);
        previous = if outside { byte } else { 0 };
        text.extend((previous == b':').then_some(b' '));
        depth += usize::from(matches!(previous, b'[' | b'{'));
    }
    String::from_utf8(text).expect("only ASCII was added or removed")
}

fn tokens(json: &str) -> impl Iterator<Item = (u8, bool)> {
    scan(json).filter(|(byte, outside)| !(*outside && byte.is_ascii_whitespace()))
}

/// Valid JSON without the white space between its tokens.
pub fn compact(json: &str) -> Vec<u8> {
    tokens(json).map(|(byte, _)| byte).collect()
}
