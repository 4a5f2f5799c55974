//! JSON that is looked into, but never rewritten.

use std::borrow::Cow;
use std::collections::BTreeMap;

use bytes::Bytes;
use hookloft_domain::id::{base32, digest};
use serde_json::Value;
use serde_json::value::RawValue;

type Fields<'a> = BTreeMap<String, &'a RawValue>;

/// Text that is known to be JSON.
#[derive(Clone, Debug)]
pub struct Document<'a>(Cow<'a, str>);

impl From<Value> for Document<'_> {
    fn from(value: Value) -> Self {
        Self(value.to_string().into())
    }
}

/// Names are read as bytes, since JSON lets one hold half a surrogate pair and a `String` does not.
fn fields(json: &str) -> Fields<'_> {
    let fields: BTreeMap<Bytes, &RawValue> = serde_json::from_str(json).unwrap_or_default();
    fields.into_iter().map(|(name, value)| (String::from_utf8_lossy(&name).into(), value)).collect()
}

fn text(within: &Fields<'_>, path: &str) -> Option<String> {
    let Some(value) = within.get(path) else {
        let (name, rest) = path.split_once('.')?;
        return text(&fields(within.get(name)?.get()), rest);
    };
    match value.get().bytes().next()? {
        b'"' => serde_json::from_str(value.get()).ok().filter(|text: &String| !text.is_empty()),
        b'-' | b'0'..=b'9' => Some(value.get().to_owned()),
        _ => None,
    }
}

impl<'a> Document<'a> {
    pub fn parse(text: impl Into<Cow<'a, str>>) -> Option<Self> {
        let text = text.into();
        serde_json::from_str::<&RawValue>(&text).is_ok().then_some(Self(text))
    }

    pub fn json(&self) -> &str {
        &self.0
    }

    /// The string, or the digits of the number, at each path such as `event.type`.
    pub fn texts<const N: usize>(&self, paths: [&str; N]) -> [Option<String>; N] {
        let fields = fields(&self.0);
        paths.map(|path| text(&fields, path))
    }

    pub fn text(&self, path: &str) -> Option<String> {
        text(&fields(&self.0), path)
    }

    /// Its elements, if it is an array.
    pub fn elements(&self) -> Option<Vec<Document<'a>>> {
        let elements: Vec<&RawValue> = serde_json::from_str(&self.0).ok()?;
        Some(
            elements.into_iter().map(|element| Document(element.get().to_owned().into())).collect(),
        )
    }

    /// An ID for an event that has none, and whose repeats are the same bytes.
    pub fn digest(&self) -> String {
        base32(&digest(&[self.0.as_bytes()]))
    }

    /// The same, where repeats differ in one field.
    pub fn digest_without(&self, name: &str) -> String {
        let mut fields = fields(&self.0);
        match fields.remove(name) {
            Some(_) => {
                Document(serde_json::to_string(&fields).expect("the keys are strings").into())
                    .digest()
            }
            None => self.digest(),
        }
    }
}
