//! What a benchmark found, for people and for scripts.

use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;
use serde_json::{Value, json};

pub struct Report {
    pub json: Value,
    pub text: String,
    /// What did not succeed. Any makes the command fail, after it has printed the rest.
    pub failures: usize,
}

/// A heading, and the field of each row that goes under it.
pub type Column = (&'static str, &'static str);

impl Report {
    /// A row that has a `failure` counts as one.
    pub fn of_rows(columns: &[Column], rows: Vec<Value>) -> Self {
        let failures = rows.iter().filter(|row| row["failure"].is_string()).count();
        let failure = (failures > 0).then_some(("Failure", "failure"));
        let columns: Vec<Column> = columns.iter().copied().chain(failure).collect();
        Self { text: table(&columns, &rows), json: rows.into(), failures }
    }

    pub fn of_row(columns: &[Column], row: Value) -> Self {
        Self { json: row.clone(), ..Self::of_rows(columns, vec![row]) }
    }

    pub fn print(&self, as_json: bool) {
        if as_json { println!("{:#}", self.json) } else { println!("{}", self.text) }
    }
}

pub fn table(columns: &[Column], rows: &[impl Serialize]) -> String {
    let rows: Vec<Value> = rows.iter().map(|row| json!(row)).collect();
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN);
    table.set_header(columns.iter().map(|(heading, _)| heading));
    for row in &rows {
        table.add_row(columns.iter().map(|(_, field)| cell(&row[field])));
    }
    for (column, (_, field)) in table.column_iter_mut().zip(columns) {
        if rows.iter().any(|row| row[field].is_number()) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.to_string()
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.chars().take(100).collect(),
        Value::Number(number) if number.is_f64() => {
            let number = number.as_f64().unwrap_or_default();
            format!("{number:.*}", if number < 1000.0 { 3 } else { 0 })
        }
        other => other.to_string(),
    }
}

/// Rows with no time, which are the failures, come before all.
pub fn slowest_first(rows: &mut [Value], field: &str) {
    let time = |row: &Value| row[field].as_f64().unwrap_or(f64::INFINITY);
    rows.sort_by(|a, b| time(b).total_cmp(&time(a)));
}
