//! AWS's list prices in us-east-1, for arm64 and on-demand tables.

pub const GB: f64 = (1u64 << 30) as f64;

pub const TABLE_GB_MONTH: f64 = 0.25;
pub const RECOVERY_GB_MONTH: f64 = 0.20;
pub const LOG_GB_MONTH: f64 = 0.03;
/// The empty receives of one mapping.
pub const POLLING_MONTH: f64 = 0.26;
pub const KEY_MONTH: f64 = 1.00;
pub const SECRET_MONTH: f64 = 0.40;
pub const ALARM_MONTH: f64 = 0.10;
pub const METRIC_MONTH: f64 = 0.30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    GatewayRequest,
    Invocation,
    GbSecond,
    Write,
    Read,
    QueueRequest,
    FairQueueRequest,
    BucketPut,
    BucketGet,
    KeyRequest,
    LogByte,
}

impl Unit {
    /// The name of a line of the bill.
    pub fn item(self, purpose: &str) -> String {
        let name = self.listing().0;
        if purpose.is_empty() { name.into() } else { format!("{name}: {purpose}") }
    }

    pub fn usd_per_million(self) -> f64 {
        self.listing().1
    }

    fn listing(self) -> (&'static str, f64) {
        match self {
            Self::GatewayRequest => ("API Gateway requests", 1.00),
            Self::Invocation => ("Lambda requests", 0.20),
            Self::GbSecond => ("Lambda GB-seconds", 13.3334),
            Self::Write => ("DynamoDB write units", 0.625),
            Self::Read => ("DynamoDB read units", 0.125),
            Self::QueueRequest => ("SQS requests", 0.40),
            Self::FairQueueRequest => ("SQS fair-queue surcharge", 0.10),
            Self::BucketPut => ("S3 puts and lists", 5.00),
            Self::BucketGet => ("S3 gets", 0.40),
            Self::KeyRequest => ("KMS requests", 3.00),
            Self::LogByte => ("Log bytes", 0.50 * 1e6 / GB),
        }
    }
}
