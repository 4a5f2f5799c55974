//! An event's data as a template sees it, and a template's values as JSON.
//!
//! The data is read only as far as the template looks, and what it passes on is written with the
//! publisher's own digits and key order.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use minijinja::value::{Enumerator, Object, ObjectExt, ObjectRepr, Value, ValueKind};
use minijinja::{Error, ErrorKind, State};
use serde_json::value::RawValue;

use crate::fuel::{charge, exhaust};

/// Each level that a template goes down reads that level's text again.
const MAX_BYTES_READ: usize = 24 * 1024 * 1024;
const MAX_DEPTH: usize = 160;
/// The fuel for one look at a value, beside its text.
const LOOK: usize = 12;

/// The JSON text of one run, and what has been looked at in it.
pub struct Data {
    text: Box<str>,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// How the number with these bits was written where it was last looked up: `1.10` is not `1.1`.
    digits: HashMap<u64, Range<usize>>,
    /// By where they start, so that each is read once.
    strings: HashMap<usize, Value>,
    members: HashMap<usize, Arc<Members>>,
    bytes_read: usize,
}

#[derive(Default)]
struct Members {
    /// An object's keys in order, and the index of each.
    keys: Vec<Arc<str>>,
    by_key: BTreeMap<Arc<str>, usize>,
    values: Vec<Range<u32>>,
}

/// An array, an object, or a number that is too long to reckon with.
struct Container {
    data: Arc<Data>,
    span: Range<usize>,
    /// A provider's JSON can nest without limit, and comparing it takes the stack.
    depth: usize,
    members: OnceLock<Result<Arc<Members>, String>>,
}

/// Whether it is an array or an object of the event.
pub fn is_data(value: &Value) -> bool {
    value.downcast_object_ref::<Container>().is_some()
}

fn fault(reason: impl fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidOperation, reason.to_string())
}

impl Data {
    /// `json` must be JSON.
    pub fn new(json: &str) -> Arc<Self> {
        Arc::new(Self { text: json.trim().into(), seen: Mutex::default() })
    }

    pub fn root(self: &Arc<Self>) -> Value {
        self.value(0..self.text.len(), 0)
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn value(self: &Arc<Self>, span: Range<usize>, depth: usize) -> Value {
        let text = &self.text[span.clone()];
        charge(LOOK + if text.starts_with(['{', '[']) { 0 } else { text.len() / 16 });
        let untouched = |span: Range<usize>| {
            Value::from_object(Container {
                data: self.clone(),
                span,
                depth,
                members: OnceLock::new(),
            })
        };
        match text.as_bytes()[0] {
            b'{' | b'[' if depth > MAX_DEPTH => exhaust(),
            b'{' | b'[' => untouched(span),
            b'"' => {
                let read = || {
                    serde_json::from_str::<String>(text)
                        .map_or_else(|it| fault(it).into(), Value::from)
                };
                self.seen().strings.entry(span.start).or_insert_with(read).clone()
            }
            b'n' => ().into(),
            first @ (b't' | b'f') => (first == b't').into(),
            _ => match (text.parse::<i64>(), text.parse::<i128>()) {
                (Ok(small), _) => small.into(),
                (_, Ok(large)) => large.into(),
                _ => {
                    let (number, mut seen): (f64, _) =
                        (text.parse().expect("it is a JSON number"), self.seen());
                    // A float cannot tell some long numbers apart. Those can be written, and no more.
                    let rival =
                        seen.digits.get(&number.to_bits()).map(|span| &self.text[span.clone()]);
                    let clashes =
                        rival.is_some_and(|it| it != text && it.len().max(text.len()) > 16);
                    if clashes || !text.contains(['.', 'e', 'E']) {
                        return untouched(span);
                    }
                    seen.digits.insert(number.to_bits(), span);
                    number.into()
                }
            },
        }
    }

    fn members(&self, span: &Range<usize>) -> Result<Arc<Members>, String> {
        let mut seen = self.seen();
        if let Some(members) = seen.members.get(&span.start) {
            return Ok(members.clone());
        }
        seen.bytes_read += span.len();
        if seen.bytes_read > MAX_BYTES_READ {
            return Err("it looks too deep into a large event".into());
        }
        let members = self.read(&self.text[span.clone()]).map_err(|error| error.to_string())?;
        Ok(seen.members.entry(span.start).or_insert(Arc::new(members)).clone())
    }

    fn read(&self, container: &str) -> serde_json::Result<Members> {
        let span = |value: &RawValue| {
            let start = (value.get().as_ptr().addr() - self.text.as_ptr().addr()) as u32;
            start..start + value.get().len() as u32
        };
        if container.starts_with('[') {
            let elements: Vec<&RawValue> = serde_json::from_str(container)?;
            return Ok(Members {
                values: elements.into_iter().map(span).collect(),
                ..Members::default()
            });
        }
        let mut fields =
            Vec::from_iter(serde_json::from_str::<BTreeMap<Arc<str>, &RawValue>>(container)?);
        fields.sort_unstable_by_key(|(_, value)| value.get().as_ptr());
        let (keys, values): (Vec<Arc<str>>, _) =
            fields.into_iter().map(|(key, value)| (key, span(value))).unzip();
        Ok(Members { by_key: keys.iter().cloned().zip(0..).collect(), keys, values })
    }

    /// Writes `value` as JSON, and pays for it as it goes.
    pub fn to_json(&self, state: &State<'_, '_>, value: &Value) -> Result<String, Error> {
        let mut json = String::new();
        self.write(&mut json, state, value, 0).map(|()| json)
    }

    fn write(
        &self,
        json: &mut String,
        state: &State<'_, '_>,
        value: &Value,
        depth: usize,
    ) -> Result<(), Error> {
        let mut push = |text: &str| {
            state.consume_fuel(1 + text.len() as u64 / 64).map(|()| json.push_str(text))
        };
        if let Some(container) = value.downcast_object_ref::<Container>() {
            return push(&self.text[container.span.clone()]);
        }
        match value.kind() {
            ValueKind::Undefined | ValueKind::None => push("null"),
            ValueKind::Bool => push(if value.is_true() { "true" } else { "false" }),
            ValueKind::Number if value.is_integer() => push(&value.to_string()),
            ValueKind::Number => {
                let number = f64::try_from(value.clone())?;
                match self.seen().digits.get(&number.to_bits()) {
                    Some(span) => push(&self.text[span.clone()]),
                    None => push(&serde_json::Value::from(number).to_string()),
                }
            }
            ValueKind::Invalid => Err(fault(value)),
            ValueKind::Map | ValueKind::Seq | ValueKind::Iterable if depth > MAX_DEPTH => {
                Err(fault("a value nests too deep"))
            }
            kind @ (ValueKind::Map | ValueKind::Seq | ValueKind::Iterable) => {
                let is_map = kind == ValueKind::Map;
                push(if is_map { "{" } else { "[" })?;
                for (index, mut item) in value.try_iter()?.enumerate() {
                    json.push_str(if index > 0 { "," } else { "" });
                    if is_map {
                        self.write(json, state, &Value::from(key_text(&item)?), depth)?;
                        json.push(':');
                        item = value.get_item(&item)?;
                    }
                    self.write(json, state, &item, depth + 1)?;
                }
                json.push(if is_map { '}' } else { ']' });
                Ok(())
            }
            _ => push(&serde_json::Value::from(value.to_string()).to_string()),
        }
    }
}

fn key_text(key: &Value) -> Result<String, Error> {
    match key.kind() {
        ValueKind::String | ValueKind::Number => Ok(key.to_string()),
        _ => Err(fault("a key must be a string or a number")),
    }
}

impl Container {
    fn members(&self) -> &Result<Arc<Members>, String> {
        self.members.get_or_init(|| self.data.members(&self.span))
    }
}

impl fmt::Debug for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        charge(self.span.len() / 16);
        f.write_str(&self.data.text[self.span.clone()])
    }
}

impl Object for Container {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        match self.data.text.as_bytes()[self.span.start] {
            b'[' => ObjectRepr::Seq,
            b'{' => ObjectRepr::Map,
            _ => ObjectRepr::Plain,
        }
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let members = match self.members() {
            Ok(members) => members,
            Err(reason) => return Some(fault(reason).into()),
        };
        let index = match self.repr() {
            ObjectRepr::Map => *members.by_key.get(key.as_str()?)?,
            _ => key.as_usize()?,
        };
        let span = members.values.get(index)?;
        Some(self.data.value(span.start as usize..span.end as usize, self.depth + 1))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match (self.members(), self.repr()) {
            (_, ObjectRepr::Plain) => Enumerator::NonEnumerable,
            (Err(reason), _) => Enumerator::Values(vec![fault(reason).into()]),
            (Ok(members), ObjectRepr::Seq) => Enumerator::Seq(members.values.len()),
            (Ok(_), _) => self.mapped_rev_enumerator(|container| {
                let keys = container.members().as_ref().map_or(&[][..], |members| &members.keys);
                Box::new(keys.iter().cloned().map(Value::from).inspect(|_| charge(LOOK)))
            }),
        }
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
