//! What earlier builds stored, which every later one must open and finish.
//!
//! The files in `v1` are never made again. `record` made them, and makes the next format's.
//!
//! | File | Holds |
//! | --- | --- |
//! | `stored.jsonl` | Every kind of item and queue message, and a blob, one to a line |
//! | `earliest.jsonl` | Items to put over those, without the fields that the format gained later |
//! | `master.key` | What the data key is wrapped by. It guards nothing but these files |

mod record;

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hookloft_backend::{Blobs, KeyService, Outgoing, QueueName, Queues};
use hookloft_local::Backend;
use hookloft_local::queue::Lane;

use crate::inbound::senders::{self, SECRET};
use crate::rig::*;

const STORED: &str = include_str!("v1/stored.jsonl");
const EARLIEST: &str = include_str!("v1/earliest.jsonl");

/// In the order that gives them the URLs that are stored.
const RECEIVERS: [&str; 8] =
    ["plain", "shaped", "dead", "flaky", "paused", "limited", "tokens", "slack"];

struct Receivers(Vec<Receiver>);

impl Receivers {
    async fn start(rig: &Rig) -> Self {
        Self(futures_util::future::join_all(RECEIVERS.map(|_| rig.receiver())).await)
    }
}

impl std::ops::Index<&str> for Receivers {
    type Output = Receiver;

    fn index(&self, name: &str) -> &Receiver {
        &self.0[RECEIVERS.iter().position(|other| *other == name).unwrap()]
    }
}

fn token() -> Answer {
    Answer::with_body(200, r#"{"access_token":"fresh","token_type":"bearer"}"#)
}

/// The keys of a data folder that has the fixture's `master.key`.
fn folder_keys(rig: &Rig) -> Arc<dyn KeyService> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("master.key"), include_str!("v1/master.key")).unwrap();
    Backend::open(folder.path(), None, rig.clock.clone()).unwrap().parts.keys
}

/// If `item` is the data key, moves it from under one master key to under another.
async fn rewrap(item: &mut Value, from: &dyn KeyService, to: &dyn KeyService) {
    if item["sk"]["S"] == "dataKey" {
        let mut document: Value = item["doc"]["S"].text().parse().unwrap();
        let key = from.unwrap(&STANDARD.decode(document["wrapped"].text()).unwrap()).await.unwrap();
        document["wrapped"] = json!(STANDARD.encode(to.wrap(&key).await.unwrap()));
        item["doc"]["S"] = json!(document.to_string());
    }
}

fn put(rig: &Rig, table: &str, item: &Value) {
    let request = json!({ "TableName": table, "Item": item }).to_string();
    rig.backend.database.call("PutItem", request.as_bytes()).unwrap();
}

/// Gives the first line, which holds the time and what the API showed only once.
async fn load(rig: &Rig, fixture: &str) -> Value {
    let mut lines = fixture.lines().map(|line| line.parse::<Value>().unwrap());
    let (notes, folder) = (lines.next().unwrap(), folder_keys(rig));
    rig.clock.jump_to(notes["at"].text().parse().unwrap());
    for mut line in lines {
        let kind = line["kind"].take();
        match kind.text() {
            "state" => {
                rewrap(&mut line["item"], &*folder, &*rig.backend.parts.keys).await;
                put(rig, "state", &line["item"]);
            }
            "event" => {
                put(rig, "events", &line["item"]);
                let routed = "DELETE FROM _stream_records";
                rig.backend.database.sql(|connection| connection.execute(routed, [])).unwrap();
            }
            "unrouted event" => put(rig, "events", &line["item"]),
            "blob" => {
                let bytes = line["text"].text().to_owned().into();
                rig.payloads.put(line["name"].text(), bytes).await.unwrap();
            }
            "message" => {
                use QueueName::*;
                let is_lane = |name: &QueueName| line["lane"] == Lane::from(*name) as u8;
                let queue = [Deliveries, Retries, Jobs, Tallies].into_iter().find(is_lane).unwrap();
                let message = Outgoing {
                    body: line["body"].text().into(),
                    group: line["group"].text().into(),
                    delay_seconds: line["delaySeconds"].as_u64().unwrap() as u32,
                };
                rig.backend.queue.send(queue, vec![message]).await.unwrap();
            }
            other => panic!("a line of the kind {other}"),
        }
    }
    notes
}

/// One field of every item of a list, sorted.
async fn column(api: &Api<'_>, list: &str, field: &str) -> Vec<String> {
    let mut values =
        Vec::from_iter(api.all(list).await.iter().map(|it| it[field].text().to_owned()));
    values.sort();
    values
}

async fn reads_what_was_stored(api: &Api<'_>, notes: &Value) {
    let names = ["dead", "flaky", "limited", "paused", "plain", "shaped"];
    assert_eq!(column(api, "/api/webhooks", "name").await, names);
    let mut statuses = column(api, "/api/webhooks/deliveries", "status").await;
    statuses.dedup();
    assert_eq!(statuses, ["delivered", "failed", "pending", "resolved"]);
    assert_eq!(column(api, "/api/webhooks/receipts", "status").await, ["rejected", "unrouted"]);
    assert_eq!(column(api, "/api/keys", "name").await, ["reader"]);
    assert_eq!(api.all("/api/portal-links").await.len(), 1);
    assert_eq!(api.all("/api/webhooks/notifications").await[0]["count"], 3);
    assert!(column(api, "/api/audit", "action").await.contains(&"webhook.updated".into()));
    assert!(column(api, "/api/tenants", "id").await.contains(&"default".into()));
    let types = api.all("/api/webhooks/events").await;
    assert!(types.iter().any(|it| it["type"] == "plain" && it["description"] == "Declared"));
    assert!(types.iter().any(|it| it["type"] == "flaky"));
    assert_eq!(api.get("/api/webhooks/settings").await["externalId"], notes["externalId"]);

    let excluded = api.get(&format!("/api/events/{}", notes["excluded"].text())).await.expect(200);
    assert_eq!((&excluded["data"], excluded["filteredOut"].list().len()), (&json!(1), 1));
    let dead = api.delivery(notes["dismissed"].text()).await;
    assert_eq!(dead["attempts"][0]["responseBody"], "no ".repeat(500));
    api.rig.stranger().key(notes["key"].text()).get("/api/webhooks").await.expect(200);
}

async fn finishes_what_was_waiting(api: &Api<'_>, notes: &Value) {
    let (rig, receivers) = (api.rig, Receivers::start(api.rig).await);
    receivers["tokens"].answer(token());
    // The secret before the source's rotation is still good.
    let url = notes["source"].text();
    let signed = senders::sign("github", SECRET, url, rig.now(), json!({}).into());
    let sender =
        rig.stranger().header("x-hub-signature-256", signed.header("x-hub-signature-256").unwrap());
    sender.send("POST", url.strip_prefix(PUBLIC_URL).unwrap(), signed.body).await.expect(200);
    // Short of the ten minutes after which the sweep would make up for a message that was not read.
    rig.pass(MINUTE * 9).await;

    let data = |name| {
        let mut data =
            Vec::from_iter(receivers[name].requests().iter().map(|it| it.json()["data"].take()));
        data.sort_by_key(Value::to_string);
        data
    };
    assert_eq!(data("plain"), [json!("queued"), json!("unrouted"), json!("x".repeat(8200))]);
    assert_eq!(data("dead"), ["replayed", "retried"]);
    assert_eq!(data("flaky"), ["scheduled"]);
    assert_eq!(data("paused"), ["held"]);
    assert_eq!(data("limited"), ["over the limit"]);
    let (plain, shaped) = (receivers["plain"].last(), receivers["shaped"].only());
    assert!(plain.is_signed_by(SECRET) && plain.is_signed_by(notes["rotatedSecret"].text()));
    assert_eq!(
        [plain.header("authorization"), plain.header("x-shop")],
        [Some("Bearer stored"), Some("7")]
    );
    assert_eq!((shaped.text(), shaped.header("authorization")), ("[9]", Some("Bearer fresh")));
    let (key, endpoint) = (notes["publicKey"].text().parse().unwrap(), notes["shaped"].text());
    shaped.signed().verify_v2a(&key, endpoint, &shaped.body, shaped.at.seconds()).unwrap();
    assert!(receivers["slack"].requests().iter().any(|it| it.text().contains("dead")));
    assert_eq!(api.get(&format!("/api/jobs/{}", notes["job"].text())).await["status"], "finished");
    assert_eq!(api.deliveries("status=pending").await, [Value::Null; 0]);
}

#[tokio::test(start_paused = true)]
async fn format_1_is_read_and_its_waiting_work_is_finished() {
    for (fixture, origins) in [(STORED.to_owned(), 1), (format!("{STORED}{EARLIEST}"), 0)] {
        let (rig, logs) = (Rig::new(), Logs::capture());
        let (api, notes) = (rig.api(), load(&rig, &fixture).await);
        assert_eq!(api.get("/api/settings").await["portalOrigins"].list().len(), origins);
        reads_what_was_stored(&api, &notes).await;
        finishes_what_was_waiting(&api, &notes).await;
        let stats = api.get("/api/webhooks/stats").await.expect(200);
        assert_eq!([&stats["delivered"], &stats["failed"], &stats["received"]], [12, 3, 2]);
        assert!(!logs.text().contains(r#""level":"ERROR""#), "{}", logs.text());
    }
}
