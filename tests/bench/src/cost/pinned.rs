//! What each scenario asks of AWS, so that cost cannot creep unseen. After a change that is meant,
//! paste the new counts here, and bring docs/performance.md up to date. The runs are short, so
//! the counts include the start of some processes.

use super::meter::Usage;
use super::prices::Unit;
use super::scenario::{self, Scenario};

fn counts(usage: &Usage) -> String {
    let calls = usage.calls.iter().map(|(name, count)| format!("{count} {name}"));
    format!(
        "{} write units, {} read units, {} invocations; {}",
        usage.total(Unit::Write),
        usage.total(Unit::Read),
        usage.total(Unit::Invocation),
        calls.collect::<Vec<_>>().join(", "),
    )
}

#[track_caller]
fn check(name: &str, pinned: &str) {
    let scenario = Scenario::all(400.0, 100).into_iter().find(|it| it.name == name).unwrap();
    let metered = scenario.meter().unwrap();
    assert_eq!(format!("{} deliveries: {}", metered.deliveries, counts(&metered.usage)), pinned);
}

#[test]
fn single() {
    check(
        "single",
        "100 deliveries: 402 write units, 229 read units, 126 invocations; 39 BatchGetItem, \
         13 BatchWriteItem, 9 Decrypt, 26 GetItem, 102 PutItem, 9 Query, 13 SendDeliveries, \
         13 SendTallies, 100 attempt",
    );
}

#[test]
fn fanout10() {
    check(
        "fanout10",
        "1000 deliveries: 1311 write units, 1289 read units, 127 invocations; 46 BatchGetItem, \
         44 BatchWriteItem, 10 Decrypt, 27 GetItem, 111 PutItem, 10 Query, 14 SendDeliveries, \
         14 SendTallies, 1000 attempt",
    );
}

#[test]
fn batch100() {
    check(
        "batch100",
        "100 deliveries: 402 write units, 152 read units, 22 invocations; 18 BatchGetItem, \
         16 BatchWriteItem, 1 GetItem, 2 PutItem, 12 SendDeliveries, 12 SendTallies, \
         100 attempt",
    );
}

#[test]
fn inbound() {
    check(
        "inbound",
        "100 deliveries: 553 write units, 218 read units, 126 invocations; 40 BatchGetItem, \
         14 BatchWriteItem, 10 Decrypt, 10 GetItem, 103 PutItem, 10 Query, 14 SendDeliveries, \
         21 SendTallies, 50 UpdateItem, 100 attempt",
    );
}

#[test]
fn trickle() {
    check(
        "trickle",
        "20 deliveries: 82 write units, 146 read units, 65 invocations; 48 BatchGetItem, \
         20 BatchWriteItem, 7 GetItem, 22 PutItem, 20 SendDeliveries, 20 SendTallies, \
         20 attempt",
    );
}

#[test]
fn outage() {
    check(
        "outage",
        "10 deliveries: 1901 write units, 4099 read units, 370 invocations; 359 BatchGetItem, \
         10 BatchWriteItem, 307 GetItem, 572 PutItem, 5149 Query, 4 SendDeliveries, \
         169 SendJobs, 100 SendRetries, 94 SendTallies, 157 UpdateItem, 100 attempt",
    );
}

#[test]
fn idle() {
    assert_eq!(
        counts(&scenario::idle_day().unwrap()),
        "0 write units, 11520 read units, 1440 invocations; 1440 ListObjects, 23040 Query"
    );
}
