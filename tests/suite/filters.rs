//! A webhook's `filter`.

use crate::inbound::Inbox;
use crate::rig::*;

async fn replayed(api: &Api<'_>, replay: Value) -> Value {
    let job = api.post("/api/webhooks/deliveries/replay", replay).await.expect(202);
    api.rig.pass(MINUTE).await;
    api.get(&format!("/api/jobs/{}", job["id"].text())).await.expect(200)
}

#[tokio::test(start_paused = true)]
async fn only_what_passes_is_sent_and_the_rest_leaves_no_delivery() {
    let rig = Rig::new();
    let api = rig.api();
    let filter = "type == 'order.paid' and data.total > 100 and 'gift' in data.tags";
    let (picky, plain) =
        (api.webhook(json!({ "filter": filter })).await, api.webhook(json!({})).await);
    let long = "x".repeat(20_000);
    let wanted =
        api.publish("order.paid", json!({ "total": 101, "tags": ["gift"], "note": long })).await;
    let small = api.publish("order.paid", json!({ "total": 100, "tags": ["gift"] })).await;
    api.publish("order.made", json!({ "total": 101, "tags": ["gift"] })).await;
    rig.settle().await;

    assert_eq!((picky.accepted(), plain.count()), (vec![wanted], 3));
    assert_eq!(api.deliveries(&format!("webhookId={}", picky.id)).await.len(), 1);
    assert_eq!(api.get(&format!("/api/events/{small}")).await["filteredOut"], json!([picky.id]));
    assert_eq!(api.get(&picky.path).await["filter"], filter);

    api.put(&picky.path, json!({ "filter": null })).await.expect(200);
    api.emit().await;
    assert_eq!(picky.count(), 2);
}

#[tokio::test(start_paused = true)]
async fn what_is_filtered_out_is_not_held_and_takes_no_slot() {
    let rig = Rig::new();
    let api = rig.api();
    let limited = api.webhook(json!({ "filter": "data == 49", "rateLimitPerMinute": 1 })).await;
    let paused = api.webhook(json!({ "filter": "data == 49", "status": "paused" })).await;
    let events = api.publish_many(50).await;
    rig.settle().await;

    assert_eq!(limited.only().id(), events[49]);
    assert_eq!(api.deliveries("status=held").await.len(), 1);
    api.set_status(&paused, "active").await;
    rig.pass(SECOND * 5).await;
    assert_eq!(paused.only().id(), events[49]);
}

#[tokio::test(start_paused = true)]
async fn a_filter_that_fails_makes_a_dead_letter_that_can_be_replayed_once_it_is_mended() {
    let rig = Rig::new();
    let api = rig.api();
    let hook = api.webhook(json!({ "filter": "data.customer.plan == 'pro'" })).await;
    let wanted = api.emit().await;
    let unwanted = api.publish("order.paid", json!({ "total": 1 })).await;
    rig.settle().await;

    let delivery = api.delivery(&wanted).await;
    assert_eq!(
        (&delivery["status"], &delivery["failureReason"]),
        (&json!("failed"), &json!("filter_failed"))
    );
    assert!(delivery["failureMessage"].text().contains("undefined"), "{delivery}");
    assert_eq!((hook.count(), &api.get(&hook.path).await["consecutiveFailures"]), (0, &json!(0)));

    api.put(&hook.path, json!({ "filter": "data.total > 1" })).await.expect(200);
    assert_eq!(replayed(&api, json!({ "failureReason": "timeout" })).await["total"], 0);
    assert_eq!(replayed(&api, json!({ "failureReason": "filter_failed" })).await["done"], 2);
    assert_eq!(hook.accepted(), [wanted]);
    assert_eq!(api.delivery(&unwanted).await["status"], "resolved");
}

#[tokio::test(start_paused = true)]
async fn a_replay_sends_only_what_the_filter_wants_now() {
    let rig = Rig::new();
    let api = rig.api();
    let hook = api.webhook(json!({ "filter": "data == 0" })).await;
    let events = api.publish_many(5).await;
    api.publish("order.paid", json!("x".repeat(20_000))).await;
    rig.settle().await;

    api.put(&hook.path, json!({ "filter": "data in [0, 3]" })).await.expect(200);
    replayed(&api, json!({ "mode": "missing" })).await;
    assert_eq!(hook.accepted(), [&*events[0], &events[3]]);
}

#[tokio::test(start_paused = true)]
async fn a_receipt_says_that_it_was_filtered_out() {
    let rig = Rig::new();
    let inbox = Inbox::open(rig.api(), "hmac", json!({})).await;
    inbox.subscribe(json!({ "filter": "data.wanted" })).await;
    inbox.post(json!({ "wanted": false })).await.expect(200);
    rig.settle().await;

    let receipt = &rig.api().all("/api/webhooks/receipts").await[0];
    assert_eq!(receipt["status"], "unrouted");
    assert!(receipt["reason"].text().contains("filter"));
}

#[tokio::test(start_paused = true)]
async fn a_mistake_that_shows_without_an_event_is_refused() {
    let rig = Rig::new();
    for (filter, words) in [
        ("data.total >", "syntax"),
        ("total > 1", "`total` is unknown"),
        ("{{ data.total > 1 }}", "no braces"),
        (&"1 + ".repeat(600), "at most"),
    ] {
        let reply = rig.api().try_webhook(json!({ "filter": filter })).await;
        reply.problem(422, "filter: ");
        reply.problem(422, words);
    }
    assert_eq!(rig.api().try_webhook(json!({ "filter": " " })).await["filter"], Value::Null);
}
