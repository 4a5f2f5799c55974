//! What cannot be counted here, and so is assumed.

use std::time::Duration;

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub const RECEIVER: Duration = ms(200);
pub const DYNAMO_READ: Duration = ms(5);
pub const DYNAMO_WRITE: Duration = ms(8);
pub const DYNAMO_BATCH: Duration = ms(15);
pub const SQS: Duration = ms(15);
pub const S3: Duration = ms(30);
pub const KMS: Duration = ms(15);

pub const CPU_PER_INVOCATION: Duration = ms(1);
pub const CPU_PER_CALL: Duration = Duration::from_micros(300);
pub const CPU_PER_RECORD: Duration = Duration::from_micros(100);
/// Lambda gives a whole core at this size, and a share of one below it.
pub const MEGABYTES_PER_CORE: f64 = 1769.0;

/// A new on-demand table has four partitions, each with a shard of the stream.
pub const STREAM_SHARDS: usize = 4;
pub const STREAM_POLL: Duration = ms(250);

/// What CloudWatch adds to each line of a log.
pub const LOG_LINE_OVERHEAD: usize = 26;
/// The metrics of one sweep or one batch of tallies, which a function prints only on AWS.
pub const METRICS_LINE: usize = 300;
/// What Lambda logs about each invocation.
pub const LAMBDA_LINES: [&str; 3] = [
    "START RequestId: 00000000-0000-0000-0000-000000000000 Version: $LATEST\n",
    "END RequestId: 00000000-0000-0000-0000-000000000000\n",
    "REPORT RequestId: 00000000-0000-0000-0000-000000000000\tDuration: 200.00 ms\t\
     Billed Duration: 200 ms\tMemory Size: 256 MB\tMax Memory Used: 30 MB\t\n",
];
/// What DynamoDB adds to each stored item and index entry.
pub const ITEM_OVERHEAD: usize = 100;

/// `Delivered` and `DeliveryP99Ms`, which an idle stack does not send.
pub const TRAFFIC_METRICS: f64 = 2.0;
pub const DAYS_IN_A_MONTH: f64 = 30.0;

pub fn in_words() -> Vec<String> {
    vec![
        "Metered locally and priced from the us-east-1 list, with no free tier or volume discount. \
         It has never run on AWS."
            .into(),
        format!(
            "One tenant sends 1 KB events, evenly spaced, to receivers that answer in {RECEIVER:?} \
             with an empty body."
        ),
        format!(
            "The stream has {STREAM_SHARDS} shards, each read every {STREAM_POLL:?}. A receive from \
             SQS gets what one send put there, and costs one delete. Batch sizes follow from that."
        ),
        format!(
            "DynamoDB takes {DYNAMO_READ:?} to read, {DYNAMO_WRITE:?} to write and \
             {DYNAMO_BATCH:?} for a batch; SQS {SQS:?}, S3 {S3:?} and KMS {KMS:?}."
        ),
        format!(
            "Work takes {CPU_PER_INVOCATION:?} of a core for an invocation, {CPU_PER_CALL:?} for a \
             call or an attempt, and {CPU_PER_RECORD:?} for a record or a message. A function has a \
             whole core at {MEGABYTES_PER_CORE} MB, and its share of one below that."
        ),
        format!(
            "A log line is billed with {LOG_LINE_OVERHEAD} more bytes, and a line of metrics is \
             {METRICS_LINE} bytes."
        ),
        "Functions and connections are warm, and events expire in full batches. Empty polls, and \
         what a sweep costs when nothing is due, are in the idle bill. Data transfer is not counted."
            .into(),
        "The idle bill is the first year's: each rotation of the KMS key is billed as a key. The \
         dashboard is among the account's free ones."
            .into(),
        "In `outage` the webhook is never disabled, and the count ends after the last attempt. What \
         open dead letters cost after that is left out. The alert checks of those days are shared by \
         few events, so a larger outage costs less for each."
            .into(),
    ]
}
