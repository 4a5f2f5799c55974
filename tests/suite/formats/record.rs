//! Makes a fixture by using the product, and stopping it with work of every kind still waiting.
//!
//! `HOOKLOFT_FIXTURE=FILE cargo test --workspace --test suite -- --ignored formats::record`

use hookloft_backend::Blobs;
use hookloft_local::Source;
use hookloft_local::queue::Lane;

use super::{Receivers, folder_keys, rewrap, token};
use crate::inbound::Inbox;
use crate::inbound::senders::SECRET;
use crate::rig::*;

/// Gives the fixture's first line, and the one event that is still in the stream.
async fn use_everything(rig: &Rig) -> (Value, String) {
    let (api, receivers) = (rig.api(), Receivers::start(rig).await);
    let webhook = async |name: &str, mut fields: Value| {
        fields["name"] = json!(name);
        fields["url"] = json!(receivers[name].url);
        fields["subscribedEvents"] = json!([name]);
        api.try_webhook(fields).await.expect(201)
    };
    let path = |webhook: &Value| format!("/api/webhooks/{}", webhook["id"].text());
    receivers["tokens"].answer(token());
    receivers["dead"].answer(Answer::with_body(500, "no ".repeat(500)));
    receivers["flaky"].answer(503);
    receivers["slack"].answer(503);

    let slack = json!({ "slackWebhookUrl": receivers["slack"].url });
    let settings = api.put("/api/webhooks/settings", slack).await.expect(200);
    api.put("/api/settings", json!({ "portalOrigins": ["https://app.example.com"] }))
        .await
        .expect(200);
    let declared =
        json!({ "description": "Declared", "schema": { "type": "string" }, "example": "a" });
    api.put("/api/webhooks/events/plain", declared).await.expect(200);
    let key = json!({ "name": "reader", "permissions": ["webhooks.view"] });
    let key = api.post("/api/keys", key).await.expect(201);
    api.post("/api/portal-links", json!({ "permissions": ["webhooks.view"] })).await.expect(201);

    let auth = json!({ "type": "bearer", "token": "stored" });
    let plain = webhook(
        "plain",
        json!({ "secret": SECRET, "auth": auth, "customHeaders": { "X-Shop": "7" } }),
    )
    .await;
    let auth = json!({ "type": "oauth2", "tokenUrl": receivers["tokens"].url, "clientId": "a", "clientSecret": "b" });
    let shaped = json!({ "auth": auth, "signatureScheme": "v2a", "filter": "data > 5", "transform": "[{{ data }}]" });
    let shaped = webhook("shaped", shaped).await;
    webhook("dead", json!({ "retrySchedule": [] })).await;
    webhook("flaky", json!({ "retrySchedule": [300] })).await;
    let paused = webhook("paused", json!({ "status": "paused" })).await;
    webhook("limited", json!({ "rateLimitPerMinute": 1 })).await;
    let inbox = Inbox::open(rig.api(), "github", json!({})).await;
    inbox.post(json!({ "zen": "unrouted" })).await.expect(200);
    inbox.send(&json!({ "zen": "unsigned" }).into()).await.expect(401);
    let rotation = json!({ "secret": "newer", "overlapSeconds": 300 });
    api.post(&format!("{}/rotate-secret", inbox.path), rotation).await.expect(200);

    let emit = async |event_type: &str, data: Value| {
        let id = api.publish(event_type, data).await;
        rig.settle().await;
        id
    };
    emit("plain", json!("delivered")).await;
    let excluded = emit("shaped", json!(1)).await;
    emit("flaky", json!("scheduled")).await;
    emit("paused", json!("held")).await;
    emit("limited", json!("within the limit")).await;
    emit("limited", json!("over the limit")).await;
    let dismissed = emit("dead", json!("dismissed")).await;
    let retried = emit("dead", json!("retried")).await;
    rig.pass(SECOND).await;
    let since = rig.now();
    emit("dead", json!("replayed")).await;

    api.act("resolve", &dismissed).await.expect(200);
    api.act("retry", &retried).await.expect(202);
    let job =
        api.post("/api/webhooks/deliveries/replay", json!({ "since": since })).await.expect(202);
    api.put(&path(&paused), json!({ "status": "active" })).await.expect(200);
    let rotated = api.post(&format!("{}/rotate-secret", path(&plain)), json!({})).await.expect(200);
    api.publish("plain", json!("counted")).await;
    rig.step(Source::Stream).await;
    rig.step(Source::Queue(Lane::Deliveries)).await;
    api.publish("plain", json!("x".repeat(8200))).await;
    api.publish("shaped", json!(9)).await;
    let keyed = json!({ "type": "plain", "data": "queued", "idempotencyKey": "k" });
    api.post("/api/events", keyed).await.expect(202);
    rig.step(Source::Stream).await;
    let unrouted = api.publish("plain", json!("unrouted")).await;
    let notes = json!({
        "at": rig.now(), "key": key["key"], "rotatedSecret": rotated["secret"], "job": job["id"],
        "shaped": shaped["id"], "publicKey": shaped["publicKey"], "source": inbox.url,
        "externalId": settings["externalId"], "excluded": excluded, "dismissed": dismissed,
    });
    (notes, unrouted)
}

#[tokio::test(start_paused = true)]
#[ignore = "it writes a file"]
async fn record() {
    let rig = Rig::new();
    let ((notes, unrouted), folder) = (use_everything(&rig).await, folder_keys(&rig));
    let mut lines = Vec::new();
    for mut item in rig.items("state") {
        rewrap(&mut item, &*rig.backend.parts.keys, &*folder).await;
        lines.push(json!({ "kind": "state", "item": item }));
    }
    lines.sort_by_key(|line| line["item"]["pk"].to_string());
    // The stream is emptied after each routed event, so this one must come last.
    for item in rig.items("events") {
        let routed = !item["pk"]["S"].text().contains(&unrouted);
        lines
            .push(json!({ "kind": if routed { "event" } else { "unrouted event" }, "item": item }));
    }
    lines.sort_by_key(|line| line["kind"] == "unrouted event");
    for name in rig.payloads.list().await.unwrap() {
        let bytes = rig.payloads.get(&name).await.unwrap().unwrap();
        lines
            .push(json!({ "kind": "blob", "name": name, "text": str::from_utf8(&bytes).unwrap() }));
    }
    let select = "SELECT lane, tenant, visible_at, body FROM queue_messages";
    let messages: Vec<(u8, String, i64, String)> = (rig.backend.database)
        .sql(|connection| {
            connection.prepare(select)?.query_map([], |row| row.try_into())?.collect()
        })
        .unwrap();
    for (lane, group, visible_at, body) in messages {
        let delay = Time::from_millis(visible_at).since(rig.now()).as_secs_f64().ceil() as u32;
        lines.push(json!({ "kind": "message", "lane": lane, "group": group, "delaySeconds": delay, "body": body }));
    }
    let waiting = rig.messages().concat();
    let subjects = ["delivery", "backlog", "webhook", "job", "notification", "source"];
    let kinds = ["deliver", "retry", "tally"].map(|kind| format!(r#""message":{{"{kind}""#));
    let wakes = subjects.map(|subject| format!(r#""subject":{{"{subject}""#));
    let text: String = [notes].iter().chain(&lines).map(|line| format!("{line}\n")).collect();
    std::fs::write(std::env::var("HOOKLOFT_FIXTURE").unwrap(), text).unwrap();
    for kind in kinds.iter().chain(&wakes).chain([&r#""subject":"watch""#.into()]) {
        assert!(waiting.contains(kind), "no message has {kind}");
    }
}
