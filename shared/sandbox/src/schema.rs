//! An event type's JSON Schema.

use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::Value;

use crate::fuel::{TANK, fuelled};
use crate::metered::{Metered, PATTERN_REACH};

const MAX_SCHEMA_BYTES: usize = 64 * 1024;
/// Compiling a pattern takes time in proportion to its compiled size.
const MAX_PATTERNS: usize = 100;
/// For small patterns and for large ones: the most bytes that they compile to, and their reach.
const PATTERN_SIZES: [(usize, usize); 2] = [(4 * 1024, 32), (64 * 1024, 1000)];
/// A chain of references is followed on the stack.
const MAX_REFERENCES: usize = 500;

/// These keywords have all that is beside them compiled again, with each reference written out.
const UNEVALUATED: [&str; 2] = ["unevaluatedProperties", "unevaluatedItems"];
const MAX_WRITTEN_OUT: usize = 10_000;

pub struct Schema {
    validator: Validator<Metered>,
    pattern_reach: usize,
}

impl Schema {
    pub fn compile(json: &str) -> Result<Self, String> {
        if json.len() > MAX_SCHEMA_BYTES {
            return Err(format!("must be at most {MAX_SCHEMA_BYTES} bytes"));
        }
        let schema: Value = serde_json::from_str(json).map_err(|error| error.to_string())?;
        if count(&schema, &["pattern", "patternProperties"]) > MAX_PATTERNS {
            return Err(format!("may hold {MAX_PATTERNS} patterns at most"));
        } else if count(&schema, &["$ref", "$dynamicRef", "$recursiveRef"]) > MAX_REFERENCES {
            return Err(format!("may hold {MAX_REFERENCES} references at most"));
        } else if count(&schema, &UNEVALUATED) > 0 && !is_small_written_out(&schema) {
            return Err("is too large, or recursive, for `unevaluatedProperties` or `unevaluatedItems`; use `additionalProperties` or `items`".into());
        }
        let build = |(bytes, pattern_reach): (usize, usize)| {
            // This engine takes linear time, and so has no look-around and no back-references.
            let patterns = PatternOptions::regex().size_limit(bytes);
            let options =
                jsonschema::options_for::<Metered>().offline().with_pattern_options(patterns);
            options.build(&schema).map(|validator| Self { validator, pattern_reach })
        };
        let [small, large] = PATTERN_SIZES;
        build(small).or_else(|_| build(large)).map_err(|error| {
            format!(
                "is not a JSON Schema that stands alone: {:.300}{}",
                error.to_string(),
                place(&error)
            )
        })
    }

    /// Says where `data` breaks the schema, without quoting it.
    pub fn check(&self, data: &str) -> Result<(), String> {
        let data: Value = serde_json::from_str(data).map_err(|error| error.to_string())?;
        PATTERN_REACH.set(self.pattern_reach);
        let fits = fuelled(TANK, || self.validator.is_valid(Metered(&data)));
        if fits.ok_or("checking it takes too much work; simplify the schema")? {
            return Ok(());
        }
        // Finding out why costs far more for each look.
        let explain = |error: ValidationError<'_>| {
            format!("{:.300}{}", error.masked_with("the value").to_string(), place(&error))
        };
        let why = fuelled(TANK / 100, || self.validator.validate(Metered(&data)).map_err(explain));
        Err(why.and_then(Result::err).unwrap_or_else(|| "it is too large to say where".into()))
    }
}

fn place(error: &ValidationError<'_>) -> String {
    match error.instance_path().as_str() {
        "" => String::new(),
        path => format!(" (at {path:.200})"),
    }
}

/// How often these keywords are used. One that holds a map is used once for each of its keys.
fn count(schema: &Value, keywords: &[&str]) -> usize {
    let in_field = |(name, value): (&String, &Value)| {
        let uses = value.as_object().map_or(1, |map| map.len());
        count(value, keywords) + if keywords.contains(&name.as_str()) { uses } else { 0 }
    };
    match schema {
        Value::Array(items) => items.iter().map(|item| count(item, keywords)).sum(),
        Value::Object(fields) => fields.iter().map(in_field).sum(),
        _ => 0,
    }
}

fn is_small_written_out(root: &Value) -> bool {
    let (mut size, mut pending) = (0, vec![(root, 1)]);
    while size <= MAX_WRITTEN_OUT
        && let Some((value, times)) = pending.pop()
    {
        let times =
            if UNEVALUATED.iter().any(|it| value.get(it).is_some()) { times * 2 } else { times };
        size += times;
        pending.extend(value.as_array().into_iter().flatten().map(|item| (item, times)));
        for (name, field) in value.as_object().into_iter().flatten() {
            // A reference that is not a plain pointer could lead anywhere.
            let target =
                |to: &str| to.strip_prefix('#').and_then(|it| root.pointer(it)).unwrap_or(root);
            let field = match (&**name, field.as_str()) {
                ("$ref" | "$dynamicRef" | "$recursiveRef", Some(to)) => target(to),
                ("$id", Some(_)) if !std::ptr::eq(value, root) => root,
                _ => field,
            };
            pending.push((field, times));
        }
    }
    size <= MAX_WRITTEN_OUT
}
