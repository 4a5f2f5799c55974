//! What commands print: data on standard output, and all else on standard error.
//!
//! Names, payloads and responses are written by strangers, so no control character in them may
//! reach the terminal.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::sync::LazyLock;
use std::time::Duration;

use comfy_table::{Table, presets};
use hookloft_domain::input::compact;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::json::Object;

/// What a shell reports for a command that SIGPIPE ended.
const CLOSED_PIPE: i32 = 141;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

#[derive(Clone, Copy, clap::Args)]
pub struct Format {
    /// Print JSON, for scripts
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

impl Format {
    /// Prints `value` as one line of JSON if that was asked for, and otherwise calls `for_people`.
    pub fn show(self, value: &impl Serialize, for_people: impl FnOnce()) {
        if !self.json {
            return for_people();
        }
        let json = compact(&crate::json::text(value));
        // What is left of them stands inside strings, where an escape means the same.
        write(escaped(&String::from_utf8_lossy(&json), |it| format!("\\u{:04x}", u32::from(it))));
    }
}

/// Writes text that is known to be safe. With no reader left, the command ends.
pub fn write(text: impl Display) {
    match writeln!(std::io::stdout(), "{text}") {
        Ok(()) => {}
        Err(error) if error.kind() == ErrorKind::BrokenPipe => std::process::exit(CLOSED_PIPE),
        Err(error) => {
            note(format_args!("error: cannot write to standard output: {error}"));
            std::process::exit(1);
        }
    }
}

/// One line of data.
pub fn say(line: impl Display) {
    write(printable(line));
}

/// One line of progress or advice.
pub fn note(line: impl Display) {
    BARS.suspend(|| _ = writeln!(std::io::stderr(), "{}", printable(line)));
}

/// Aligned columns, under `headings` if there are any.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.add_row_if(|_, headings| !headings.is_empty(), headings);
    table.add_rows(rows.into_iter().map(|row| row.iter().map(printable).collect::<Vec<_>>()));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    write(table.trim_fmt());
}

/// A line for each field that has a value.
pub fn fields(object: &Object) {
    let fields = object.names().filter_map(|name| Some((name, object.text(name)?)));
    let width = object.names().map(str::len).max().unwrap_or_default();
    fields.for_each(|(name, value)| say(format_args!("{name:width$}  {value}")));
}

/// A bar, or a spinner if the length is unknown. It is drawn only on a terminal.
pub fn progress(length: Option<u64>) -> ProgressBar {
    let (bar, template) = match length {
        Some(length) => (ProgressBar::new(length), "{wide_bar} {percent}%  {msg}"),
        None => (ProgressBar::no_length(), "{spinner} {msg}"),
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = BARS.add(bar.with_style(style).with_finish(ProgressFinish::AndClear));
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

/// "1 event", "2 events".
pub fn count(number: u64, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

fn printable(text: impl Display) -> String {
    escaped(&text.to_string(), |character| character.escape_default().collect())
}

fn escaped(text: &str, escape: impl Fn(char) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match character.is_control() || reorders {
            true => safe += &escape(character),
            false => safe.push(character),
        }
    }
    safe
}
