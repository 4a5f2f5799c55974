//! Compiles Jinja so that each value pays for its whole size whenever it is used.
//!
//! The engine's own fuel counts steps, and the top level of what they make. But lists share their
//! parts, so sixty steps can make one that takes years to compare. Weighing each value as it reaches
//! the stack leaves no operation more work than has been paid for.

use std::collections::BTreeMap;

use minijinja::machinery::Instruction::*;
use minijinja::machinery::{self, CodeGenerator, Instruction, Instructions, Token};
use minijinja::value::{Value, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind};

use crate::data::is_data;
use crate::fuel::{charge, exhaust};

/// No template can spell these filters' names.
pub const WEIGH: &str = "#weigh";
/// Turns each value that is written into JSON.
pub const WRITE: &str = "#write";
/// Stands in for `~`.
pub const JOIN: &str = "#join";
/// Values are compared, written and dropped on the stack.
const MAX_DEPTH: usize = 64;
/// So are operators compiled, and a run of them is one level each.
const MAX_TOKENS_IN_A_TAG: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Expression,
    Template,
}

/// The filter behind [`WEIGH`]. An event's own data pays as it is read.
pub fn weigh(value: Value) -> Value {
    fn walk(value: &Value, depth: usize) {
        charge(8 + value.as_str().map_or(0, str::len) / 16);
        let Some(object) = value.as_object().filter(|_| !is_data(value)) else { return };
        if depth > MAX_DEPTH {
            exhaust();
        }
        let is_map = value.kind() == ValueKind::Map;
        for item in object.try_iter().into_iter().flatten() {
            walk(&item, depth + 1);
            is_map
                .then(|| object.get_value(&item))
                .flatten()
                .iter()
                .for_each(|it| walk(it, depth + 1));
        }
    }
    walk(&value, 0);
    value
}

/// `source`, made safe to compile. The compiler works out what it can with no limit, and only `*`
/// can make that more than was written, so each gets a factor of 1 that it cannot see through.
pub fn defused(source: &str, kind: Kind) -> Result<String, Error> {
    let (mut safe, mut copied, mut tokens) = (String::new(), 0, 0);
    for token in machinery::tokenize(source, kind == Kind::Expression, Default::default()) {
        let (token, span) = token?;
        tokens = if matches!(token, Token::VariableEnd | Token::BlockEnd) { 0 } else { tokens + 1 };
        if tokens > MAX_TOKENS_IN_A_TAG {
            return Err(Error::new(ErrorKind::SyntaxError, "an expression is too long"));
        } else if let Token::Mul = token {
            safe.extend([&source[copied..span.end_offset as usize], "(1|abs)*"]);
            copied = span.end_offset as usize;
        }
    }
    Ok(safe + &source[copied..])
}

/// `source` must be [`defused`].
pub fn compile(source: &str, kind: Kind) -> Result<Instructions<'_>, Error> {
    let mut compiler = CodeGenerator::new("", source);
    match kind {
        Kind::Expression => compiler.compile_expr(&machinery::parse_expr(source)?),
        Kind::Template => compiler.compile_stmt(&machinery::parse(source, "", Default::default())?),
    }
    Ok(compiler.finish().0)
}

/// Gives an expression's value, and a template's text.
pub fn run<'a>(
    jinja: &'a Environment<'a>,
    source: &'a str,
    kind: Kind,
    variables: Value,
) -> Result<(Option<Value>, String), Error> {
    let (program, mut text) = (with_weighing(&compile(source, kind)?), String::new());
    let mut output = machinery::make_string_output(&mut text);
    let value = machinery::eval(
        jinja,
        &program,
        variables,
        &BTreeMap::new(),
        &mut output,
        AutoEscape::Json,
    )?
    .0;
    drop(output);
    Ok((value, text))
}

fn with_weighing<'a>(plain: &Instructions<'a>) -> Instructions<'a> {
    let steps: Vec<Vec<Instruction<'a>>> =
        (0..).map_while(|index| plain.get(index)).map(expand).collect();
    // Where each step moves to.
    let mut places = vec![0];
    for step in &steps {
        places.push(places[places.len() - 1] + step.len() as u32);
    }

    let mut weighing = Instructions::new(plain.name(), plain.source());
    for (index, parts) in (0..).zip(steps) {
        for mut part in parts {
            if let Iterate(to)
            | Jump(to)
            | JumpIfFalse(to)
            | JumpIfFalseOrPop(to)
            | JumpIfTrueOrPop(to)
            | BuildMacro(_, to, _) = &mut part
            {
                *to = places[*to as usize];
            }
            weighing.add_with_line(part, plain.get_line(index).unwrap_or(1) as u16);
        }
    }
    weighing
}

/// What takes the place of one step. Operators become the forms that `language` gives them.
fn expand<'a>(step: &Instruction<'a>) -> Vec<Instruction<'a>> {
    let filter = |name: &'static str| ApplyFilter(name, Some(1), !0);
    let compare = |name: &'static str| vec![PerformTest(name, Some(2), !0)];
    match step {
        Emit => vec![filter(WRITE), Emit],
        StringConcat => vec![ApplyFilter(JOIN, Some(2), !0)],
        Eq => compare("=="),
        Ne => compare("!="),
        Lt => compare("<"),
        Lte => compare("<="),
        Gt => compare(">"),
        Gte => compare(">="),
        LoadConst(value) if value.is_kwargs() => vec![step.clone()],
        Lookup(_) | GetAttr(_) | GetItem | LoadConst(_) | Mul | ApplyFilter(..)
        | CallFunction(..) | CallMethod(..) | CallObject(_) => vec![step.clone(), filter(WEIGH)],
        _ => vec![step.clone()],
    }
}
