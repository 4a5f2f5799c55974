use async_trait::async_trait;
use aws_sdk_sqs::types::SendMessageBatchRequestEntry as Entry;
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::error::Tries;
use crate::item::{PARALLEL_CALLS, chunks};
use crate::{Error, Outgoing, QueueName, Queues, Result};

/// Our queues, by URL.
pub struct Sqs {
    pub client: aws_sdk_sqs::Client,
    pub deliveries: String,
    pub retries: String,
    pub jobs: String,
    pub tallies: String,
}

#[async_trait]
impl Queues for Sqs {
    async fn send(&self, queue: QueueName, messages: Vec<Outgoing>) -> Result<()> {
        let url = match queue {
            QueueName::Deliveries => &self.deliveries,
            QueueName::Retries => &self.retries,
            QueueName::Jobs => &self.jobs,
            QueueName::Tallies => &self.tallies,
        };
        // Inline payloads are small enough that any ten messages fit in one call.
        let batches: Vec<_> = chunks(messages, 10)
            .map(|batch| self.send_batch(url, queue.is_fair(), batch))
            .collect();
        stream::iter(batches).buffered(PARALLEL_CALLS).try_collect().await
    }
}

impl Sqs {
    async fn send_batch(&self, url: &str, fair: bool, messages: Vec<Outgoing>) -> Result<()> {
        let entry = |(index, message): (usize, Outgoing)| {
            Entry::builder()
                .id(index.to_string())
                .message_body(message.body)
                .set_message_group_id(fair.then_some(message.group))
                .delay_seconds(message.delay_seconds as i32)
                .build()
                .map_err(Error::unavailable)
        };
        let mut entries: Vec<Entry> =
            messages.into_iter().enumerate().map(entry).collect::<Result<_>>()?;
        let mut tries = Tries::default();
        loop {
            let call =
                self.client.send_message_batch().queue_url(url).set_entries(Some(entries.clone()));
            // SQS reports the entries that it refused inside a 200.
            let failed = call.send().await?.failed;
            let Some(first) = failed.first() else { return Ok(()) };
            if first.sender_fault || !tries.again().await {
                return Err(Error::Unavailable(format!("SQS refused a message: {}", first.code)));
            }
            entries.retain(|entry| failed.iter().any(|failure| failure.id == entry.id));
        }
    }
}
