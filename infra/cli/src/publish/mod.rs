//! `hookloft publish`: sends a file's events in order, and says exactly how far it got.

mod batches;
mod reader;

use std::path::PathBuf;

use anyhow::Context;
use hookloft_domain::id::EventId;
use indicatif::ProgressBar;
use reqwest::Method;
use serde::{Deserialize, Serialize};

use self::batches::{Batches, Entry};
use self::reader::Place;
use crate::client::{Client, Connection, Failure};
use crate::input;
use crate::interrupt::interruptible;
use crate::list::List;
use crate::output::{self, Format, count, note, say};

#[derive(clap::Args)]
#[command(after_help = "It is safe to run again: events that were sent before are not repeated.")]
pub struct Options {
    /// One event, an array of them, or JSON Lines; - is standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Send the same file again on purpose, under a name that no earlier run had
    #[arg(long, value_name = "NAME")]
    run: Option<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Serialize, Deserialize)]
pub struct Published {
    pub id: EventId,
    pub duplicate: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Tally {
    /// Events that the server has, duplicates included.
    sent: u64,
    duplicates: u64,
    last_sent: Option<Place>,
    last_id: Option<EventId>,
    /// The first and last events of a request that got no clear answer.
    in_doubt: Option<[Place; 2]>,
    error: Option<String>,
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    let client = options.connection.client()?;
    let input = input::open(&options.file)?;
    let bar = output::progress(input.length);
    let batches = Batches::read(bar.wrap_read(input.bytes), &options.run.unwrap_or_default());

    let mut tally = Tally::default();
    let result = interruptible(tally.send_all(&client, batches, &bar)).await;
    bar.finish_and_clear();
    tally.error = result.as_ref().err().map(|error| format!("{error:#}"));
    options.format.show(&tally, || tally.report());
    result
}

impl Tally {
    async fn send_all(
        &mut self,
        client: &Client,
        mut batches: Batches,
        bar: &ProgressBar,
    ) -> anyhow::Result<()> {
        while let Some(batch) = batches.next().await? {
            match self.send(client, &batch).await {
                // One bad event refuses a batch. Sent singly, all before it get through.
                Err(failure) if blames_an_event(&failure) => {
                    for entry in &batch {
                        self.send(client, std::slice::from_ref(entry))
                            .await
                            .context(entry.place)?;
                    }
                }
                result => result?,
            }
            bar.set_message(format!("{} sent", self.sent));
        }
        Ok(())
    }

    async fn send(&mut self, client: &Client, batch: &[Entry]) -> Result<(), Failure> {
        let last = batch[batch.len() - 1].place;
        self.in_doubt = Some([batch[0].place, last]);
        let published = request(client, batch).await.inspect_err(|failure| {
            let refused = failure.status().is_some_and(|status| status < 500);
            self.in_doubt.take_if(|_| refused || !client.was_reached());
        })?;
        self.sent += published.len() as u64;
        self.duplicates += published.iter().filter(|event| event.duplicate).count() as u64;
        self.last_id = published.last().map(|event| event.id);
        (self.last_sent, self.in_doubt) = (Some(last), None);
        Ok(())
    }

    fn report(&self) {
        let (sent, new) = (count(self.sent, "event", "events"), self.sent - self.duplicates);
        let duplicates = count(self.duplicates, "duplicate", "duplicates");
        match (self.last_sent, self.last_id) {
            (Some(last), _) if self.error.is_some() => {
                say(format_args!("Sent {sent}, through {last}: {new} new, {duplicates}."));
            }
            (_, Some(id)) if self.sent == 1 => {
                say(format_args!("Sent {sent}, {id}: {new} new, {duplicates}."));
            }
            (Some(_), _) => say(format_args!("Sent {sent}: {new} new, {duplicates}.")),
            (None, _) => say("Sent no events."),
        }
        if let Some([first, last]) = self.in_doubt {
            say(format_args!("Those from {first} through {last} may or may not have arrived."));
        }
        if self.error.is_some() && (self.sent > 0 || self.in_doubt.is_some()) {
            say("Nothing after that was sent. It is safe to run this again: none is sent twice.");
        } else if self.duplicates > 0 {
            note("Duplicates are not delivered. To send a file again on purpose, add --run NAME.");
        }
    }
}

async fn request(client: &Client, batch: &[Entry]) -> Result<Vec<Published>, Failure> {
    // Alone, an event has the whole of the limits on size and depth.
    if let [only] = batch {
        return Ok(vec![client.insist(Method::POST, "/api/events", Some(&only.json)).await?.body]);
    }
    let events: Vec<&str> = batch.iter().map(|entry| entry.json.as_str()).collect();
    let body = format!(r#"{{"events":[{}]}}"#, events.join(","));
    let answer = client.insist::<List<_>>(Method::POST, "/api/events/batch", Some(&body)).await?;
    Ok(answer.body.items)
}

fn blames_an_event(failure: &Failure) -> bool {
    matches!(failure.status(), Some(400 | 409 | 413 | 422))
}
