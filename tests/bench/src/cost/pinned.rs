//! What each scenario asks of AWS, so that cost cannot creep unseen. After a change that is meant,
//! paste the new counts here, and bring docs/performance.md up to date.

use super::prices::Unit;
use super::scenario::Scenario;

#[track_caller]
fn check(name: &str, pinned: &str) {
    let scenario = Scenario::all(400.0, 200).into_iter().find(|it| it.name == name).unwrap();
    let metered = scenario.meter().unwrap();
    let units = |unit| metered.usage.total(unit);
    let calls = metered.usage.calls.iter().map(|(name, count)| format!("{count} {name}"));
    let counted = format!(
        "{} deliveries: {} write units, {} read units, {} invocations; {}",
        metered.deliveries,
        units(Unit::Write),
        units(Unit::Read),
        units(Unit::Invocation),
        calls.collect::<Vec<_>>().join(", "),
    );
    assert_eq!(counted, pinned);
}

#[test]
fn single() {
    check(
        "single",
        "200 deliveries: 802 write units, 320 read units, 242 invocations; 38 BatchGetItem, \
         25 BatchWriteItem, 5 Decrypt, 11 GetItem, 202 PutItem, 5 Query, 25 SendDeliveries, \
         25 SendTallies, 200 attempt",
    );
}

#[test]
fn fanout10() {
    check(
        "fanout10",
        "2000 deliveries: 2611 write units, 2384 read units, 243 invocations; 56 BatchGetItem, \
         86 BatchWriteItem, 7 Decrypt, 13 GetItem, 211 PutItem, 7 Query, 26 SendDeliveries, \
         26 SendTallies, 2000 attempt",
    );
}

#[test]
fn batch100() {
    check(
        "batch100",
        "200 deliveries: 802 write units, 293 read units, 38 invocations; 32 BatchGetItem, \
         31 BatchWriteItem, 1 Decrypt, 2 GetItem, 2 PutItem, 1 Query, 23 SendDeliveries, \
         23 SendTallies, 200 attempt",
    );
}

#[test]
fn inbound() {
    check(
        "inbound",
        "200 deliveries: 1044 write units, 369 read units, 242 invocations; 61 BatchGetItem, \
         25 BatchWriteItem, 9 Decrypt, 9 GetItem, 203 PutItem, 9 Query, 25 SendDeliveries, \
         37 SendTallies, 41 UpdateItem, 200 attempt",
    );
}

#[test]
fn trickle() {
    check(
        "trickle",
        "40 deliveries: 165 write units, 264 read units, 126 invocations; 82 BatchGetItem, \
         40 BatchWriteItem, 14 GetItem, 45 PutItem, 40 SendDeliveries, 40 SendTallies, \
         40 attempt",
    );
}

#[test]
fn outage() {
    check(
        "outage",
        "50 deliveries: 6431 write units, 9418 read units, 1017 invocations; 925 BatchGetItem, \
         10 BatchWriteItem, 8 Decrypt, 1131 GetItem, 1868 PutItem, 10172 Query, \
         8 SendDeliveries, 356 SendJobs, 500 SendRetries, 50 SendTallies, 437 UpdateItem, \
         500 attempt",
    );
}
