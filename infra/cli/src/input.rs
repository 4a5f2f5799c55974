//! The files that commands read, where `-` is standard input.

use std::fs::File;
use std::io::{self, Cursor, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::output::note;

pub struct Input {
    pub bytes: Box<dyn Read + Send>,
    /// Unknown for a pipe.
    pub length: Option<u64>,
}

pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn open(path: &Path) -> anyhow::Result<Input> {
    if is_standard_input(path) {
        if io::stdin().is_terminal() {
            note("Reading standard input; Ctrl-D ends it.");
        }
        return Ok(Input { bytes: Box::new(io::stdin()), length: None });
    }
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let facts = file.metadata()?;
    ensure!(!facts.is_dir(), "{} is a folder; name a file", path.display());
    Ok(Input { bytes: Box::new(file), length: facts.is_file().then_some(facts.len()) })
}

/// Every byte, as it is.
pub fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.bytes.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// UTF-8, from that or from UTF-16. Bytes that are not UTF-8 are passed on, to be refused by name
/// instead of being replaced in silence.
pub fn decoded(mut bytes: impl Read) -> io::Result<impl Read> {
    let mut start = Vec::new();
    bytes.by_ref().take(2).read_to_end(&mut start)?;
    // JSON and headers begin with ASCII, so in UTF-16 with no mark one of these two bytes is zero.
    let mark: &[u8] = match start[..] {
        [_, 0] => b"\xff\xfe",
        [0, _] => b"\xfe\xff",
        _ => b"",
    };
    let marked = mark.chain(Cursor::new(start)).chain(bytes);
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(marked))
}

/// The same, all at once.
pub fn text(bytes: impl Read) -> io::Result<String> {
    io::read_to_string(decoded(bytes)?)
}
