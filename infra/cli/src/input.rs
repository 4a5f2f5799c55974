//! The files that commands read, where `-` is standard input.

use std::fs::File;
use std::io::{IsTerminal, Read};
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
        if std::io::stdin().is_terminal() {
            note("Reading standard input; Ctrl-D ends it.");
        }
        return Ok(Input { bytes: Box::new(std::io::stdin()), length: None });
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

/// UTF-8, from that or from UTF-16 with a byte order mark. Bytes that are not UTF-8 are passed on,
/// to be refused by name instead of being replaced in silence.
pub fn decoded(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}
