//! JSON that keeps its digits and its order, both of which `serde_json::Value` loses.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

pub type Json = Box<RawValue>;

pub fn raw(value: &impl Serialize) -> Json {
    serde_json::value::to_raw_value(value).expect("our own values are JSON")
}

pub fn text(value: &impl Serialize) -> String {
    Box::<str>::from(raw(value)).into()
}

/// Reads an argument that holds JSON.
pub fn parse(text: &str) -> Result<Json, String> {
    serde_json::from_str(text).map_err(|error| format!("not valid JSON: {error}"))
}

/// An object whose values are left as they were written.
#[derive(Default)]
pub struct Object(Vec<(String, Json)>);

impl Object {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// A field, unless it is absent or null.
    pub fn get(&self, name: &str) -> Option<&RawValue> {
        let (_, value) = self.0.iter().rfind(|(found, _)| found == name)?;
        (value.get() != "null").then_some(value)
    }

    /// A field as people read it: a string without its quotes, and anything else as JSON.
    pub fn text(&self, name: &str) -> Option<String> {
        let json = self.get(name)?.get();
        Some(serde_json::from_str(json).unwrap_or_else(|_| {
            String::from_utf8_lossy(&hookloft_domain::input::compact(json)).into()
        }))
    }

    /// The same, with a dash for nothing.
    pub fn cell(&self, name: &str) -> String {
        self.text(name).unwrap_or("-".into())
    }

    pub fn read<'a, T: Deserialize<'a> + Default>(&'a self, name: &str) -> T {
        self.get(name).and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
    }

    pub fn set(&mut self, name: &str, value: Json) {
        match self.0.iter_mut().rfind(|(found, _)| found == name) {
            Some((_, old)) => *old = value,
            None => self.0.push((name.into(), value)),
        }
    }

    /// Sets a field if there is a value for it.
    pub fn with(mut self, name: &str, value: Option<impl Serialize>) -> Self {
        if let Some(value) = value {
            self.set(name, raw(&value));
        }
        self
    }

    pub fn without(&self, name: &str) -> Self {
        Self(self.0.iter().filter(|(found, _)| found != name).cloned().collect())
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(field) = map.next_entry()? {
            self.0.push(field);
        }
        Ok(self)
    }
}
