//! Cutting a stream into events, one at a time, so that its size does not matter.
//!
//! Serde reads each event. This reads only what lies between them: white space, the brackets and
//! commas of an array, and `{"events": …}` around one.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context, anyhow, bail, ensure};
use hookloft_domain::input::MAX_REQUEST_BYTES;
use serde::{Deserialize, Serialize};

use crate::json::Json;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const WRAPPER: &[u8] = br#"{"events""#;
const NOT_AN_EVENT: &str = r#"expected an event, such as {"type":"order.paid","data":{}}"#;

/// Where an event starts. Its number tells it from others on the same line.
#[derive(Clone, Copy, Serialize)]
pub struct Place {
    line: u64,
    event: u64,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { line, event } if line == event => write!(f, "line {line}"),
            Self { line, event } => write!(f, "line {line} (event {event})"),
        }
    }
}

pub struct Reader<R> {
    text: Text<R>,
    events: u64,
    array: Option<Array>,
}

/// The array that the reader is in.
struct Array {
    wrapped: bool,
    has_events: bool,
}

impl<R: Read> Reader<R> {
    pub fn new(bytes: R) -> Self {
        Self { text: Text { bytes: BufReader::new(bytes), line: 1 }, events: 0, array: None }
    }

    pub fn next(&mut self) -> anyhow::Result<Option<(Place, Json)>> {
        let started = self.start().with_context(|| format!("line {}", self.text.line))?;
        let Some((line, start)) = started else { return Ok(None) };
        self.events += 1;
        let place = Place { line, event: self.events };
        Ok(Some((place, self.finish(line, &start).context(place)?)))
    }

    /// Moves into the next event, and gives its line and the bytes of it that had to be read.
    fn start(&mut self) -> anyhow::Result<Option<(u64, Vec<u8>)>> {
        let text = &mut self.text;
        loop {
            if let Some(array) = &mut self.array {
                if text.accept(b']')? {
                    let closed = !array.wrapped || text.accept(b'}')?;
                    ensure!(closed, "expected `}}`, since nothing may stand beside `events`");
                    self.array = None;
                    continue;
                }
                ensure!(text.token()?.is_some(), "the input ends before the array's `]`");
                let follows = std::mem::replace(&mut array.has_events, true);
                ensure!(!follows || text.accept(b',')?, "expected `,` or `]` after an event");
            } else if text.accept(b'[')? {
                self.array = Some(Array { wrapped: false, has_events: false });
                continue;
            } else if text.token()?.is_none() {
                return Ok(None);
            } else if text.skip_mark()? {
                continue;
            }

            match text.token()? {
                Some(b'{') => {}
                Some(b']') if self.array.is_some() => bail!("remove the comma before `]`"),
                Some(b',') if self.array.is_none() => {
                    bail!("remove the comma between events, or put `[` and `]` around them all")
                }
                _ => bail!(NOT_AN_EVENT),
            }
            let line = text.line;
            let start = if self.array.is_none() { text.as_much_of(WRAPPER)? } else { &[] };
            if start != WRAPPER {
                return Ok(Some((line, start.into())));
            }
            ensure!(text.accept(b':')? && text.accept(b'[')?, "`events` must be an array");
            self.array = Some(Array { wrapped: true, has_events: false });
        }
    }

    fn finish(&mut self, line: u64, start: &[u8]) -> anyhow::Result<Json> {
        let mut bytes = start.chain(&mut self.text).take(MAX_REQUEST_BYTES as u64);
        let read = Json::deserialize(&mut serde_json::Deserializer::from_reader(&mut bytes));
        let too_large = bytes.limit() == 0;
        read.map_err(|error| {
            let cause = error.to_string();
            // Serde counts lines from the event's start.
            let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
            match cause {
                _ if error.is_io() => anyhow!("cannot read on: {cause}"),
                _ if too_large => anyhow!("an event may be 4 MiB at most"),
                _ if error.is_eof() => anyhow!("the input ends before this event's `}}`"),
                "invalid unicode code point" => anyhow!("not UTF-8; save the file as UTF-8"),
                _ if self.text.line == line => anyhow!("not valid JSON: {cause}"),
                _ => anyhow!("not valid JSON: {cause}, by line {}", self.text.line),
            }
        })
    }
}

/// Bytes, and the line that the next one is on.
struct Text<R> {
    bytes: BufReader<R>,
    line: u64,
}

impl<R: Read> Text<R> {
    fn peek(&mut self) -> io::Result<Option<u8>> {
        Ok(self.bytes.fill_buf()?.first().copied())
    }

    /// Skips white space, and looks at what follows.
    fn token(&mut self) -> io::Result<Option<u8>> {
        while self.peek()?.is_some_and(|byte| byte.is_ascii_whitespace()) {
            self.read_exact(&mut [0])?;
        }
        self.peek()
    }

    fn accept(&mut self, token: u8) -> io::Result<bool> {
        let found = self.token()? == Some(token);
        self.bytes.consume(found.into());
        Ok(found)
    }

    /// Files that were joined into one stream each bring their own byte order mark.
    fn skip_mark(&mut self) -> anyhow::Result<bool> {
        let start = self.as_much_of(BYTE_ORDER_MARK)?;
        ensure!(start.is_empty() || start == BYTE_ORDER_MARK, NOT_AN_EVENT);
        Ok(!start.is_empty())
    }

    /// Reads the longest start of `opening` that comes next. White space may follow its brace.
    fn as_much_of<'a>(&mut self, opening: &'a [u8]) -> io::Result<&'a [u8]> {
        for (index, byte) in opening.iter().enumerate() {
            if (if index == 1 { self.token()? } else { self.peek()? }) != Some(*byte) {
                return Ok(&opening[..index]);
            }
            self.bytes.consume(1);
        }
        Ok(opening)
    }
}

impl<R: Read> Read for Text<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.bytes.read(buffer)?;
        self.line += buffer[..length].iter().filter(|byte| **byte == b'\n').count() as u64;
        Ok(length)
    }
}
