//! The services around the functions. Each bills what it is asked, and takes its assumed time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use hookloft_backend::{Blobs, KeyService, Outgoing, Parts, QueueName, Queues, Result};
use hookloft_domain::attempt::Outcome;
use hookloft_domain::time::Time;
use hookloft_egress::{Request, Transport};
use hookloft_local::{Backend, tables};
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use tokio::time::sleep;

use super::assumptions::{DYNAMO_BATCH, DYNAMO_READ, DYNAMO_WRITE, KMS, RECEIVER, S3, SQS};
use super::meter::Meter;
use super::prices::Unit;
use crate::dynamo::{self, Call};

pub const ATTEMPT: &str = "attempt";
/// The most messages in one call to SQS.
pub const SQS_BATCH: usize = 10;
const SQS_UNIT_BYTES: usize = 64 * 1024;

/// Gets the messages of one send that become visible together.
pub type Feed = mpsc::UnboundedSender<Vec<Outgoing>>;

pub struct Services {
    pub meter: Meter,
    /// Told of each write to the events table.
    pub stream: Notify,
    /// The times at which the sweep may have something to do.
    pub due: Mutex<BTreeSet<Time>>,
    feeds: BTreeMap<QueueName, Feed>,
    local: Parts,
    receiver_status: u16,
}

impl Services {
    pub fn new(local: Parts, feeds: BTreeMap<QueueName, Feed>, receiver_status: u16) -> Arc<Self> {
        let (meter, stream, due) = (Meter::new(), Notify::new(), Mutex::default());
        Arc::new(Self { meter, stream, due, feeds, local, receiver_status })
    }

    pub fn parts(self: &Arc<Self>, backend: &Backend) -> Parts {
        let services = self.clone();
        Parts {
            dynamo: dynamo::observed(backend.database.clone(), move |call| services.dynamo(&call)),
            queues: self.clone(),
            payloads: Arc::new(Bucket(self.clone(), self.local.payloads.clone())),
            stream_failures: Arc::new(Bucket(self.clone(), self.local.stream_failures.clone())),
            keys: self.clone(),
            ..self.local.clone()
        }
    }

    fn dynamo(&self, call: &Call<'_>) -> Duration {
        let ((table, indexes), request) = (call.units(), call.request);
        self.meter.call(call.operation);
        if call.is_read() {
            self.meter.bill_caller(Unit::Read, table + indexes);
        } else {
            let written = subject(call);
            self.meter.bill(Unit::Write, written, table);
            self.meter.bill(Unit::Write, &format!("indexes of {written}"), indexes);
            if written == tables::EVENTS {
                self.stream.notify_one();
            }
            // A record is written with its due time, and the sweep moves that on.
            let due = [&request["Item"]["due"], &request["ExpressionAttributeValues"][":next"]];
            let due = due.iter().find_map(|due| due["N"].as_str()?.parse().ok());
            self.due.lock().extend(due.map(Time::from_millis));
        }
        match call.operation {
            "GetItem" | "Query" => DYNAMO_READ,
            "PutItem" | "UpdateItem" | "DeleteItem" => DYNAMO_WRITE,
            _ => DYNAMO_BATCH,
        }
    }

    /// Bills one send, receive or delete. A delete carries no bodies.
    pub fn queue_request(&self, queue: QueueName, messages: &[Outgoing]) {
        let bytes: usize = messages.iter().map(|message| message.body.len()).sum();
        let units = bytes.div_ceil(SQS_UNIT_BYTES).max(1) as f64;
        self.meter.bill(Unit::QueueRequest, &format!("{queue:?}"), units);
        if queue.is_fair() {
            self.meter.bill(Unit::FairQueueRequest, "", units);
        }
    }

    async fn request(&self, name: &str, unit: Unit, latency: Duration) {
        self.meter.call(name);
        self.meter.bill(unit, "", 1.0);
        sleep(latency).await;
    }
}

/// What a write is of.
fn subject(Call { request, .. }: &Call<'_>) -> &'static str {
    let batch = &request["RequestItems"];
    let items = [&request["Item"], &request["Key"], &batch[tables::STATE][0]["PutRequest"]["Item"]];
    let key = items.iter().find_map(|item| item["pk"]["S"].as_str()).unwrap_or_default();
    if request["TableName"] == tables::EVENTS || batch[tables::EVENTS].is_array() {
        tables::EVENTS
    } else if key.starts_with("d#") {
        "deliveries"
    } else {
        "statistics and the rest"
    }
}

#[async_trait]
impl Queues for Services {
    async fn send(&self, queue: QueueName, messages: Vec<Outgoing>) -> Result<()> {
        for batch in messages.chunks(SQS_BATCH) {
            self.meter.call(&format!("Send{queue:?}"));
            self.queue_request(queue, batch);
            for together in batch.chunk_by(|a, b| a.delay_seconds == b.delay_seconds) {
                let (feed, together) = (self.feeds[&queue].clone(), together.to_vec());
                tokio::spawn(async move {
                    sleep(SQS + Duration::from_secs(together[0].delay_seconds.into())).await;
                    _ = feed.send(together);
                });
            }
        }
        sleep(SQS).await;
        Ok(())
    }
}

struct Bucket(Arc<Services>, Arc<dyn Blobs>);

#[async_trait]
impl Blobs for Bucket {
    async fn put(&self, name: &str, bytes: Bytes) -> Result<()> {
        self.0.request("PutObject", Unit::BucketPut, S3).await;
        self.1.put(name, bytes).await
    }

    async fn get(&self, name: &str) -> Result<Option<Bytes>> {
        self.0.request("GetObject", Unit::BucketGet, S3).await;
        self.1.get(name).await
    }

    /// S3 does not bill a delete.
    async fn delete(&self, name: &str) -> Result<()> {
        self.0.meter.call("DeleteObject");
        sleep(S3).await;
        self.1.delete(name).await
    }

    async fn list(&self) -> Result<Vec<String>> {
        self.0.request("ListObjects", Unit::BucketPut, S3).await;
        self.1.list().await
    }
}

#[async_trait]
impl KeyService for Services {
    async fn wrap(&self, data_key: &[u8]) -> Result<Vec<u8>> {
        self.request("Encrypt", Unit::KeyRequest, KMS).await;
        self.local.keys.wrap(data_key).await
    }

    async fn unwrap(&self, wrapped: &[u8]) -> Result<Vec<u8>> {
        self.request("Decrypt", Unit::KeyRequest, KMS).await;
        self.local.keys.unwrap(wrapped).await
    }

    /// Only setting up uses the first key.
    async fn admin_key(&self) -> Result<Option<String>> {
        self.local.keys.admin_key().await
    }
}

#[async_trait]
impl Transport for Services {
    async fn send(&self, _: Request<'_>) -> Outcome {
        self.meter.call(ATTEMPT);
        sleep(RECEIVER).await;
        Outcome::answered(self.receiver_status)
    }
}
