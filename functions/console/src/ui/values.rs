//! How values are written for people.

use std::fmt::Display;
use std::time::Duration;

use hookloft_domain::input::indented;
use hookloft_domain::time::Time;
use maud::{Markup, html};
use serde::Serialize;

/// More of a payload than this makes a slow page, and is a download.
pub const SHOWN_BYTES: usize = 64 * 1024;

pub fn text(value: impl Display) -> Markup {
    html! { (value.to_string()) }
}

pub fn code(value: impl Display) -> Markup {
    html! { code { (value.to_string()) } }
}

pub fn or_dash(value: Option<Markup>) -> Markup {
    value.unwrap_or_else(|| html! { span.muted { "–" } })
}

/// The API's word for a value.
pub fn word(value: impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|it| it.as_str().map(str::to_owned))
        .unwrap_or_default()
}

/// One of our own messages, with its `names` set as code.
pub fn sentence(message: &str) -> Markup {
    let first =
        message.split(' ').next().filter(|word| word.bytes().all(|it| it.is_ascii_lowercase()));
    let mut message = message.to_owned();
    first.and_then(|_| message.get_mut(..1)).into_iter().for_each(str::make_ascii_uppercase);
    html! {
        @for (index, part) in message.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

/// A status, coloured by the style sheet.
pub fn badge(status: impl Serialize) -> Markup {
    let status = word(status);
    html! { span.badge data-status=(status) { (status) } }
}

/// Text, and a button that copies it.
pub fn copyable(value: impl Display) -> Markup {
    html! { span.copyable { code { (value.to_string()) } button.copy type="button" { "Copy" } } }
}

/// The same for several lines.
pub fn block(text: &str) -> Markup {
    html! { .block { pre tabindex="0" { (text) } button.copy type="button" { "Copy" } } }
}

pub fn json(json: &str) -> Markup {
    // Indenting multiplies the size of what nests deep.
    let laid_out = Some(json).filter(|it| it.len() <= SHOWN_BYTES).map(indented);
    match laid_out.filter(|text| text.len() <= SHOWN_BYTES * 4) {
        Some(text) => block(&text),
        None => html! {
            .block { pre tabindex="0" { (json[..json.floor_char_boundary(SHOWN_BYTES)]) } }
            @if json.len() > SHOWN_BYTES {
                p.muted { "The first 64 KiB of " (count(json.len() as u64)) " bytes." }
            }
        },
    }
}

pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// A count that stopped at `enough`.
pub fn count_up_to(number: u64, enough: u64) -> String {
    count(number) + if number >= enough { "+" } else { "" }
}

pub fn millis(ms: u64) -> String {
    match ms {
        ..1000 => format!("{ms} ms"),
        1000..10_000 => format!("{} s", (ms / 100) as f64 / 10.0),
        _ => span(Duration::from_millis(ms)),
    }
}

fn span(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..90 => format!("{seconds} s"),
        seconds @ ..5400 => format!("{} min", (seconds + 30) / 60),
        seconds @ ..172_800 => format!("{} h", (seconds + 1800) / 3600),
        seconds => format!("{} days", (seconds + 43_200) / 86_400),
    }
}

/// How long ago, or how soon.
pub fn relative(time: Time, now: Time) -> Markup {
    let words = match (now.since(time).as_secs(), time.since(now).as_secs()) {
        (0, 0) => "just now".into(),
        (_, 0) => format!("{} ago", span(now.since(time))),
        _ => format!("in {}", span(time.since(now))),
    };
    html! { time datetime=(time.to_string()) title=(in_utc(time)) { (words) } }
}

pub fn moment(time: Time, now: Time) -> Markup {
    html! { (in_utc(time)) " " span.muted { (relative(time, now)) } }
}

fn in_utc(time: Time) -> String {
    format!("{:.19} UTC", time.to_string().replace('T', " "))
}
