//! Checking events, giving them keys, and gathering them into requests.

use std::io::Read;
use std::time::Duration;

use anyhow::{Context, anyhow};
use hookloft_domain::event::NewEvent;
use hookloft_domain::id::{base32, digest};
use hookloft_domain::input::{JsonError, MAX_REQUEST_BYTES, compact, read_json};
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio::time::{Instant, timeout_at};

use super::reader::{Place, Reader};
use crate::input::decoded;
use crate::json::{self, Object};

const MAX_EVENTS: usize = 100;
/// Leaves room for what is written around and between the events.
const MAX_BYTES: usize = MAX_REQUEST_BYTES - 1024;
/// How long an event from a slow pipe waits for company.
const LINGER: Duration = Duration::from_millis(200);
/// Few, since each may be 4 MiB.
const READ_AHEAD: usize = 8;

pub struct Entry {
    pub place: Place,
    /// The event, with its idempotency key.
    pub json: String,
}

pub struct Batches {
    entries: Receiver<anyhow::Result<Entry>>,
    /// What ended the last batch, and starts the next.
    left_over: Option<anyhow::Result<Entry>>,
}

impl Batches {
    pub fn read(bytes: impl Read + Send + 'static, run: &str) -> Self {
        let (sender, entries) = channel(READ_AHEAD);
        let history = digest(&[run.as_bytes()]);
        // The runtime would wait at exit for one of its own threads, stuck on a silent pipe.
        std::thread::spawn(move || {
            if let Err(error) = read_into(&sender, bytes, history) {
                _ = sender.blocking_send(Err(error));
            }
        });
        Self { entries, left_over: None }
    }

    /// The next batch. A bad event is an error only once all before it have been given.
    pub async fn next(&mut self) -> anyhow::Result<Option<Vec<Entry>>> {
        let first = match self.left_over.take() {
            None => self.entries.recv().await,
            left_over => left_over,
        };
        let Some(first) = first.transpose()? else { return Ok(None) };
        let (mut bytes, mut batch) = (first.json.len(), vec![first]);
        let deadline = Instant::now() + LINGER;
        while batch.len() < MAX_EVENTS && self.left_over.is_none() {
            match timeout_at(deadline, self.entries.recv()).await {
                Ok(Some(Ok(entry))) if bytes + entry.json.len() <= MAX_BYTES => {
                    bytes += entry.json.len();
                    batch.push(entry);
                }
                Ok(Some(other)) => self.left_over = Some(other),
                Ok(None) | Err(_) => break,
            }
        }
        Ok(Some(batch))
    }
}

/// Reads until the input ends, an event is bad, or no more are wanted.
fn read_into(
    entries: &Sender<anyhow::Result<Entry>>,
    bytes: impl Read,
    mut history: [u8; 32],
) -> anyhow::Result<()> {
    let mut reader = Reader::new(decoded(bytes)?);
    while let Some((place, json)) = reader.next()? {
        let json = keyed(json.get(), &mut history).context(place)?;
        entries.blocking_send(Ok(Entry { place, json }))?;
    }
    Ok(())
}

/// Checks an event, and gives it a key if it has none.
///
/// The key is a hash of every event up to this one. So a rerun repeats it, even after a later line
/// was mended, while two equal events in a file, or in files that differ before them, stay two.
fn keyed(json: &str, history: &mut [u8; 32]) -> anyhow::Result<String> {
    let event: NewEvent = read_json(json.as_bytes()).map_err(|error| match error {
        JsonError::Invalid(invalid) if invalid.field == "body" => anyhow!(invalid.reason),
        error => anyhow!("{error}"),
    })?;
    event.validate()?;
    *history = digest(&[history, &compact(json)]);
    let key = event.idempotency_key.unwrap_or_else(|| format!("publish:{}", base32(history)));
    Ok(json::text(&serde_json::from_str::<Object>(json)?.with("idempotencyKey", Some(key))))
}
