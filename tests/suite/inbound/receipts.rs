//! Why did my automation not run?

use super::Inbox;
use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn a_receipt_follows_its_event_and_says_why_it_has_not_completed() {
    let rig = Rig::new();
    let inbox = Inbox::open(rig.api(), "stripe", json!({})).await;
    let newest = async |status: &str, words: &str| {
        let receipt = inbox.receipts("").await.remove(0);
        assert_eq!(receipt["status"], status);
        assert!(receipt["reason"].as_str().unwrap_or_default().contains(words), "{receipt}");
        assert!(inbox.receipts(&format!("status={status}")).await.contains(&receipt));
        receipt
    };
    let post = async |id: u32| {
        rig.pass(SECOND).await;
        inbox.post(json!({ "id": id, "type": "paid" })).await.expect(200)["eventId"].take()
    };
    inbox
        .send(&super::senders::sign("stripe", "wrong", "", rig.now(), json!({}).into()))
        .await
        .problem(401, "secret");
    assert_eq!(newest("rejected", "check the source's secret").await["eventId"], Value::Null);

    let everything = inbox.api.webhook(json!({})).await;
    post(1).await;
    newest("queued", "").await;
    rig.settle().await;
    newest("unrouted", "inbound.src.paid").await;

    let (slow, failing) =
        (inbox.subscribe(json!({})).await, inbox.subscribe(json!({ "retrySchedule": [5] })).await);
    slow.answer(Answer::after(SECOND));
    failing.answer(500);
    let event = post(2).await;
    rig.settle().await;
    assert_eq!(newest("processing", "HTTP 500").await["processingMs"], Value::Null);
    rig.pass(MINUTE).await;
    assert_eq!(newest("failed", "HTTP 500").await["eventId"], event);

    failing.answer(200);
    inbox.api.post("/api/webhooks/deliveries/replay", json!({})).await.expect(202);
    rig.pass(SECOND * 5).await;
    newest("completed", "").await;
    post(3).await;
    rig.settle().await;
    assert_eq!(newest("completed", "").await["processingMs"], 1000);
    post(3).await;
    assert_eq!((inbox.receipts("").await.len(), everything.count()), (4, 0));
}

#[tokio::test(start_paused = true)]
async fn receipts_page_in_one_order_for_few_sources_and_for_many() {
    for sources in [2, 6] {
        let rig = Rig::new();
        let mut expected = Vec::new();
        for _ in 0..sources {
            let inbox = Inbox::open(rig.api(), "hmac", json!({})).await;
            for n in 0..9 {
                rig.api().publish("outbound", json!(n)).await;
                let reply = if n % 3 == 0 {
                    inbox.send(&json!(n).into()).await
                } else {
                    inbox.post(json!(n)).await
                };
                expected.insert(0, (json!(inbox.id), reply["eventId"].clone()));
                rig.pass(SECOND).await;
            }
            assert_eq!(inbox.receipts("limit=2").await.len(), 9);
        }
        for limit in [1, 4, 200] {
            let listed = rig.api().all(&format!("/api/webhooks/receipts?limit={limit}")).await;
            assert_eq!(
                listed
                    .iter()
                    .map(|it| (it["sourceId"].clone(), it["eventId"].clone()))
                    .collect::<Vec<_>>(),
                expected
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_wide_fan_out_shortens_pages_and_skips_no_receipt() {
    let rig = Rig::new();
    let inbox = Inbox::open(rig.api(), "sendgrid", json!({})).await;
    for _ in 0..30 {
        inbox.subscribe(json!({})).await;
    }
    inbox.post((0..150).map(|n| json!({ "sg_event_id": n })).collect::<Value>()).await.expect(200);

    let receipts = rig.api().all("/api/webhooks/receipts?limit=100").await;
    let ids: std::collections::BTreeSet<&str> = receipts.iter().map(|it| it["id"].text()).collect();
    assert_eq!((receipts.len(), ids.len()), (150, 150));
}
