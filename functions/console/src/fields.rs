//! What a form or a query holds, and its translation to the JSON that the API takes. A field is
//! named as the API names it, so both are judged by one set of rules, and an error finds its field.

use hookloft_domain::input::{Invalid, JsonError, read_json};
use hookloft_service::Error;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use url::form_urlencoded;

#[derive(Clone, Default)]
pub struct Fields(Vec<(String, String)>);

/// Reads `request` as the API would read it.
pub fn read<T: DeserializeOwned>(request: impl Serialize) -> Result<T, Error> {
    let json = serde_json::to_vec(&request).expect("a request has only string keys");
    read_json(&json).map_err(|error| match error {
        JsonError::Invalid(invalid) => invalid.into(),
        JsonError::Unreadable(error) => Invalid::new("form", error).into(),
    })
}

/// A number if it is one. Otherwise the text, for the rules to refuse by name.
pub fn number(text: &str) -> Value {
    text.parse().map_or_else(|_| text.into(), Value::Number)
}

impl Fields {
    pub fn parse(encoded: &[u8]) -> Self {
        // Browsers send each line break as CRLF.
        Self(
            form_urlencoded::parse(encoded)
                .map(|(name, value)| (name.into(), value.replace("\r\n", "\n")))
                .collect(),
        )
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.0.push((name.into(), value.to_string()));
        self
    }

    pub fn with_all(self, name: &str, values: impl IntoIterator<Item = impl ToString>) -> Self {
        values.into_iter().fold(self, |fields, value| fields.with(name, value))
    }

    /// A checkbox.
    pub fn with_flag(self, name: &str, on: bool) -> Self {
        self.with_all(name, on.then_some("on"))
    }

    pub fn without(&self, name: &str) -> Self {
        Self(self.0.iter().filter(|(other, _)| other != name).cloned().collect())
    }

    pub fn filled(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| (&**name, &**value))
    }

    pub fn has(&self, name: &str) -> bool {
        self.all(name).next().is_some()
    }

    /// As they were typed.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(other, _)| other == name).map(|(_, value)| &**value)
    }

    /// Trimmed, and empty if it is absent.
    pub fn get(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default().trim()
    }

    /// `None` if it was left blank.
    pub fn text(&self, name: &str) -> Option<&str> {
        Some(self.get(name)).filter(|text| !text.is_empty())
    }

    pub fn number(&self, name: &str) -> Option<Value> {
        self.text(name).map(number)
    }

    /// Separated by commas or white space.
    pub fn words(&self, name: &str) -> impl Iterator<Item = &str> {
        self.get(name)
            .split(|it: char| it == ',' || it.is_whitespace())
            .filter(|word| !word.is_empty())
    }

    pub fn json(&self, name: &str) -> Result<Option<&RawValue>, Invalid> {
        let parsed = self.text(name).map(serde_json::from_str).transpose();
        parsed.map_err(|error| Invalid::new(name, format_args!("is not JSON: {error}")))
    }

    /// Lines of `name: value`, as a change to a map that held the names `before`.
    pub fn map<'a>(
        &self,
        name: &str,
        before: impl Iterator<Item = &'a String>,
    ) -> Result<Map<String, Value>, Invalid> {
        let mut map = Map::new();
        for (number, line) in
            (1..).zip(self.get(name).lines()).filter(|(_, line)| !line.trim().is_empty())
        {
            let fault = |what: &str| Invalid::new(name, format_args!("line {number} {what}"));
            let (key, value) =
                line.split_once(':').ok_or_else(|| fault("must be `name: value`"))?;
            if map.insert(key.trim().into(), value.trim().into()).is_some() {
                return Err(fault("repeats a name"));
            }
        }
        for gone in before {
            if !map.keys().any(|key| key.eq_ignore_ascii_case(gone)) {
                map.insert(gone.clone(), Value::Null);
            }
        }
        Ok(map)
    }

    /// Those of `names` that are filled in, as a list's filter.
    pub fn picked(&self, names: &[&str]) -> Map<String, Value> {
        let value = |name: &str, text: &str| match name {
            // A browser's time field has no zone, and is labelled UTC.
            "since" | "until" if !text.ends_with('Z') => format!("{text}Z").into(),
            _ => text.into(),
        };
        names
            .iter()
            .filter_map(|name| Some((name.to_string(), value(name, self.text(name)?))))
            .collect()
    }
}
