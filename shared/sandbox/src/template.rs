//! A webhook's filter and its template, both in Jinja.

use minijinja::machinery::Instruction;
use minijinja::value::Value;
use minijinja::{Error, ErrorKind, State, context};
use serde_json::value::RawValue;

use crate::data::Data;
use crate::fuel::{TANK, fuelled};
use crate::language::JINJA;
use crate::program::{self, Kind, WRITE, defused};

const MAX_FILTER_BYTES: usize = 2048;
const MAX_TEMPLATE_BYTES: usize = 16 * 1024;
const MAX_OUTPUT_BYTES: usize = 5 * 1024 * 1024;
/// One fuel is a step, or 64 bytes.
const FUEL: u64 = 150_000;
/// A large event gets enough more to be passed on whole.
const BYTES_FOR_EACH_EXTRA_FUEL: usize = 8;

const TOO_MUCH: &str = "it does too much work for one event";

/// The event that a filter or a template is run on.
pub struct Subject<'a> {
    pub event_type: &'a str,
    pub timestamp: &'a str,
    /// JSON.
    pub data: &'a str,
}

/// Whether the filter lets the event through.
pub fn passes(filter: &str, subject: &Subject<'_>) -> Result<bool, String> {
    Ok(run(filter, Kind::Expression, subject)?.0)
}

/// The JSON that the template writes for the event.
pub fn render(template: &str, subject: &Subject<'_>) -> Result<String, String> {
    let (_, body) = run(template, Kind::Template, subject)?;
    if body.len() > MAX_OUTPUT_BYTES {
        return Err("it wrote more than 5 MiB".into());
    }
    let json: &RawValue = serde_json::from_str(&body).map_err(|error| {
        format!(
            "what it wrote is not JSON ({error}). A value comes out with its own quotes, so join \
             text inside the braces, as in {{{{ \"Hello \" ~ data.name }}}}"
        )
    })?;
    Ok(json.get().to_owned())
}

/// Whether an expression is true, and what a template writes.
fn run(source: &str, kind: Kind, subject: &Subject<'_>) -> Result<(bool, String), String> {
    let (source, data) = (defused(source, kind).map_err(explain)?, Data::new(subject.data));
    let mut jinja = JINJA.clone();
    jinja.set_fuel(Some(FUEL + (subject.data.len() / BYTES_FOR_EACH_EXTRA_FUEL) as u64));
    let (for_filter, for_output) = (data.clone(), data.clone());
    jinja.add_filter("tojson", move |state: &State<'_, '_>, value: &Value| {
        for_filter.to_json(state, value).map(Value::from_safe_string)
    });
    jinja.add_filter(WRITE, move |state: &State<'_, '_>, value: Value| match value.is_safe() {
        true => Ok(value),
        false => for_output.to_json(state, &value).map(Value::from_safe_string),
    });

    let ran = fuelled(TANK, || {
        let variables = context! { type => subject.event_type, timestamp => subject.timestamp, data => data.root() };
        let (value, text) = program::run(&jinja, &source, kind, variables).map_err(explain)?;
        Ok((value.is_some_and(|value| value.is_true()), text))
    });
    ran.unwrap_or_else(|| Err(TOO_MUCH.into()))
}

/// Finds the mistakes that show without an event.
pub fn check_filter(filter: &str) -> Result<(), String> {
    check_length(filter, MAX_FILTER_BYTES)?;
    if filter.trim_start().starts_with("{{") {
        return Err("is an expression with no braces around it, such as data.total > 100".into());
    }
    let filter = &defused(filter, Kind::Expression).map_err(explain)?;
    check_calls(filter, Kind::Expression)?;
    check_names(JINJA.compile_expression(filter).map_err(explain)?.undeclared_variables(false))
}

/// Finds the mistakes that show without an event.
pub fn check_template(template: &str) -> Result<(), String> {
    check_length(template, MAX_TEMPLATE_BYTES)?;
    let template = &defused(template, Kind::Template).map_err(explain)?;
    check_calls(template, Kind::Template)?;
    check_names(JINJA.template_from_str(template).map_err(explain)?.undeclared_variables(false))
}

fn check_length(source: &str, most: usize) -> Result<(), String> {
    (source.len() <= most).then_some(()).ok_or_else(|| format!("must be at most {most} bytes"))
}

/// The engine finds that a filter, a test or a method is unknown only when it gets there.
fn check_calls(source: &str, kind: Kind) -> Result<(), String> {
    let (program, mut state) =
        (program::compile(source, kind).map_err(explain)?, JINJA.empty_state());
    let is = |kind: ErrorKind, error: Option<Error>| error.is_some_and(|it| it.kind() == kind);
    let fault = |step: &Instruction<'_>| match *step {
        Instruction::ApplyFilter(name, ..)
            if is(ErrorKind::UnknownFilter, state.apply_filter(name, &[]).err()) =>
        {
            Some(format!("`| {name}` is unknown"))
        }
        Instruction::PerformTest(name, ..)
            if is(ErrorKind::UnknownTest, state.perform_test(name, &[]).err()) =>
        {
            Some(format!("`is {name}` is unknown"))
        }
        // `loop.changed` is among these, since it can be made to hold its own loop.
        Instruction::CallMethod(name, _) if name != "cycle" => Some(format!(
            "`.{name}()` is unknown; values have no methods, so use one such as `| items` or `is startingwith`"
        )),
        _ => None,
    };
    (0..).map_while(|index| program.get(index)).find_map(fault).map_or(Ok(()), Err)
}

/// An unknown name would be false or null, and a filter with one would quietly drop every event.
fn check_names(names: impl IntoIterator<Item = String>) -> Result<(), String> {
    let known = |name: &str| {
        ["type", "timestamp", "data"].contains(&name) || JINJA.globals().any(|(it, _)| it == name)
    };
    match names.into_iter().filter(|name| !known(name)).min() {
        Some(name) => {
            Err(format!("`{name}` is unknown; an event has `type`, `timestamp` and `data`"))
        }
        None => Ok(()),
    }
}

fn explain(error: Error) -> String {
    let what = match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => TOO_MUCH.to_owned(),
        (kind, Some(detail)) => format!("{kind}: {detail:.200}"),
        (kind, None) => kind.to_string(),
    };
    error.line().map_or(what.clone(), |line| format!("{what} (line {line})"))
}
