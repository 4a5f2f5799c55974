//! JSON that charges the schema validator for each look at it.

use std::borrow::Cow;
use std::cell::Cell;

use jsonschema::JsonType;
use jsonschema::json::{Array, Json, Node, NodeIdentity, Object, SerdeJson, unique};
use serde_json::{Map, Number, Value};

use crate::fuel::charge;

thread_local! {
    /// How many places in one of the schema's patterns a character can be tried at.
    pub static PATTERN_REACH: Cell<usize> = const { Cell::new(0) };
}

/// Text is what patterns and formats run over.
fn charged_text(text: &str) -> &str {
    charge(text.len() * (2 + text.len().min(PATTERN_REACH.get()) / 8));
    text
}

fn charge_whole(value: &Value) {
    charge(4 + value.as_str().map_or(0, str::len) / 16);
    value.as_array().into_iter().flatten().for_each(charge_whole);
    value.as_object().into_iter().flat_map(Map::values).for_each(charge_whole);
}

#[derive(Clone, Copy)]
pub struct Metered<T = ()>(pub T);

impl<T: Copy> Metered<T> {
    fn look(&self) -> T {
        charge(1);
        self.0
    }
}

type Inner<'a> = Metered<&'a Value>;

fn inner(value: &Value) -> Inner<'_> {
    charge(1);
    Metered(value)
}

impl Json for Metered {
    type Node<'a> = Inner<'a>;
    type PreparedKey = String;
    type StringBuffer = ();
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>((): &mut (), text: &str, f: impl FnOnce(Inner<'_>) -> T) -> T {
        f(Metered(&text.into()))
    }
}

impl<'a> Node<'a, Metered> for Inner<'a> {
    type Object = Metered<&'a Map<String, Value>>;
    type Array = Metered<&'a [Value]>;
    type Number = &'a Number;

    fn as_object(&self) -> Option<Self::Object> {
        Value::as_object(self.look()).map(Metered)
    }

    fn as_array(&self) -> Option<Self::Array> {
        Value::as_array(self.look()).map(|elements| Metered(&elements[..]))
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        self.look().as_str().map(charged_text).map(Cow::Borrowed)
    }

    fn string_length(&self) -> Option<u64> {
        let text = self.look().as_str()?;
        charge(text.len() / 64);
        Some(text.chars().count() as u64)
    }

    fn as_number(&self) -> Option<&'a Number> {
        Value::as_number(self.look())
    }

    fn as_boolean(&self) -> Option<bool> {
        self.look().as_bool()
    }

    fn is_null(&self) -> bool {
        Value::is_null(self.look())
    }

    fn json_type(&self) -> JsonType {
        Node::<SerdeJson>::json_type(&self.look())
    }

    fn to_value(&self) -> Cow<'a, Value> {
        Cow::Borrowed(self.look())
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Node::<SerdeJson>::identity(&self.look())
    }
}

impl<'a> Object<'a, Metered> for Metered<&'a Map<String, Value>> {
    type Node = Inner<'a>;
    type MemberName = &'a str;
    type MembersIter = Box<dyn Iterator<Item = (&'a str, Inner<'a>)> + 'a>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn get(&self, key: &String) -> Option<Inner<'a>> {
        self.look().get(key).map(inner)
    }

    fn members(&self) -> Self::MembersIter {
        Box::new(self.0.iter().map(|(name, value)| {
            charge(name.len() / 4);
            (name.as_str(), inner(value))
        }))
    }
}

impl<'a> Array<'a, Metered> for Metered<&'a [Value]> {
    type Node = Inner<'a>;
    type ElementsIter = std::iter::Map<std::slice::Iter<'a, Value>, fn(&'a Value) -> Inner<'a>>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn elements(&self) -> Self::ElementsIter {
        self.0.iter().map(inner)
    }

    fn is_unique(&self) -> bool {
        self.0.iter().for_each(charge_whole);
        unique::is_unique(self.0)
    }
}
