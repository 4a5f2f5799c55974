//! Jinja, with the changes that JSON and strangers call for.

use std::cmp::Ordering;
use std::sync::LazyLock;

use minijinja::value::{Kwargs, Rest, Value, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, filters};

use crate::fuel::charge;
use crate::program::{JOIN, WEIGH, weigh};

type Verdict = fn(Ordering) -> bool;

const ORDERINGS: [(&[&str], Verdict); 4] = [
    (&["<", "lt", "lessthan"], Ordering::is_lt),
    (&["<=", "le"], Ordering::is_le),
    (&[">", "gt", "greaterthan"], Ordering::is_gt),
    (&[">=", "ge"], Ordering::is_ge),
];

pub static JINJA: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut jinja = Environment::new();
    jinja.set_recursion_limit(100);
    jinja.add_filter(WEIGH, weigh);
    // A value that can be changed can be made to hold itself, and is then never freed.
    jinja.remove_global("namespace");
    jinja.remove_global("debug");
    // The engine's own forms of these do work that nothing counts.
    jinja.add_filter("sum", sum);
    jinja.add_filter("format", format);

    // Every value is escaped as it is written, and text that was joined is a value like any other.
    jinja.remove_filter("escape");
    jinja.remove_filter("e");
    jinja.add_filter(JOIN, |left: &Value, right: &Value| text(left) + &text(right));

    // People who write JSON write `null`, and take a missing field for it.
    jinja.add_global("null", ());
    for name in ["none", "null"] {
        jinja.add_test(name, is_null);
    }
    for name in ["==", "eq", "equalto"] {
        jinja.add_test(name, equal);
    }
    for name in ["!=", "ne"] {
        jinja.add_test(name, |left: &Value, right: &Value| !equal(left, right));
    }
    for (names, verdict) in ORDERINGS {
        for name in names {
            jinja.add_test(*name, move |left: &Value, right: &Value| {
                order(left, right).map(|it| it.is_some_and(verdict))
            });
        }
    }
    jinja
});

fn is_null(value: &Value) -> bool {
    value.is_none() || value.is_undefined()
}

fn text(value: &Value) -> String {
    if is_null(value) { String::new() } else { value.to_string() }
}

fn equal(left: &Value, right: &Value) -> bool {
    left == right || (is_null(left) && is_null(right))
}

/// Null has no order. Left to itself, the engine puts every string above every number.
fn order(left: &Value, right: &Value) -> Result<Option<Ordering>, Error> {
    match (left.kind(), right.kind()) {
        _ if is_null(left) || is_null(right) => Ok(None),
        (this, that) if this == that && this != ValueKind::Plain => Ok(Some(left.cmp(right))),
        (this, that) => {
            let fault =
                format!("cannot order a {this} and a {that}; `| float` makes a number of a string");
            Err(Error::new(ErrorKind::InvalidOperation, fault))
        }
    }
}

fn sum(state: &State<'_, '_>, values: Value, options: Kwargs) -> Result<Value, Error> {
    filters::sum(state, values, None, Some(0.into()), options)
}

/// Any placeholder may repeat any argument.
fn format(
    state: &mut State<'_, '_>,
    pattern: &Value,
    arguments: Rest<ValueOrKwargs>,
) -> Result<Value, Error> {
    let longest = arguments.iter().map(|argument| argument.to_string().len()).max();
    charge(pattern.to_string().matches('%').count() * longest.unwrap_or(0));
    filters::format(state, pattern, arguments)
}
