//! `--set`: changing one value deep in some JSON, and leaving the rest as it was written.

use std::str::FromStr;

use anyhow::{Context, bail};
use serde_json::value::RawValue;

use crate::json::{Json, Object, parse, raw};

/// `--set a.b=VALUE`.
#[derive(Clone)]
pub struct Override {
    path: String,
    value: Json,
}

impl FromStr for Override {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('=') {
            Some((path, value)) if !path.split('.').any(str::is_empty) => {
                Ok(Self { path: path.into(), value: parse(value).unwrap_or_else(|_| raw(&value)) })
            }
            _ => Err("write a path and a value, such as customer.name=Ada or items.0.quantity=2"),
        }
    }
}

pub fn overridden(json: Json, overrides: &[Override]) -> anyhow::Result<Json> {
    overrides.iter().try_fold(json, |json, Override { path, value }| {
        let steps: Vec<&str> = path.split('.').collect();
        replace(&json, &steps, value).with_context(|| format!("--set {path}"))
    })
}

fn replace(json: &RawValue, path: &[&str], value: &RawValue) -> anyhow::Result<Json> {
    let Some((step, rest)) = path.split_first() else { return Ok(value.to_owned()) };
    let json = match (json.get(), *step) {
        ("null", "0") => "[]",
        ("null", _) => "{}",
        (json, _) => json,
    };
    if let Ok(mut object) = serde_json::from_str::<Object>(json) {
        object.set(step, replace(object.get(step).unwrap_or(RawValue::NULL), rest, value)?);
        return Ok(raw(&object));
    }
    let Ok(mut items) = serde_json::from_str::<Vec<Json>>(json) else {
        bail!("{json:.40} has no field `{step}`; set the value that holds it instead");
    };
    let length = items.len();
    let Some(index) = step.parse::<usize>().ok().filter(|index| *index <= length) else {
        bail!("`{step}` is no place in a list of {length}; write a number from 0 to {length}");
    };
    items.resize(length.max(index + 1), Json::default());
    items[index] = replace(&items[index], rest, value)?;
    Ok(raw(&items))
}
