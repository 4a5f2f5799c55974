//! Declared event types, and their schemas.

use crate::hostile;
use crate::rig::*;

const PAID: &str = "/api/webhooks/events/order.paid";

fn schema() -> Value {
    json!({ "type": "object", "required": ["total"], "properties": { "total": { "$ref": "#/$defs/amount" } }, "$defs": { "amount": { "type": "integer" } } })
}

async fn publish(api: &Api<'_>, data: Value) -> Reply {
    api.post("/api/events", json!({ "type": "order.paid", "data": data })).await
}

#[tokio::test(start_paused = true)]
async fn the_list_joins_what_is_declared_and_what_the_tenant_has_published() {
    let rig = Rig::new();
    let acme = rig.tenant("acme");
    for name in ["a", "c", "e", "g"] {
        rig.api()
            .put(&format!("/api/webhooks/events/{name}"), json!({ "description": name }))
            .await
            .expect(200);
    }
    for name in ["b", "c", "d", "h"] {
        acme.publish(name, json!(1)).await;
    }
    rig.settle().await;

    for limit in 1..9 {
        let listed = acme.all(&format!("/api/webhooks/events?limit={limit}")).await;
        assert_eq!(listed.iter().map(|it| it["type"].text()).collect::<String>(), "abcdegh");
        assert_eq!(
            (&listed[2]["description"], &listed[3]["description"]),
            (&json!("c"), &Value::Null)
        );
    }
    rig.api().delete("/api/webhooks/events/a").await.expect(204);
    rig.api().delete("/api/webhooks/events/a").await.problem(404, "no such");
    assert_eq!(rig.tenant("globex").all("/api/webhooks/events").await.len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_schema_reads_back_as_it_was_written_and_a_change_keeps_the_rest() {
    let rig = Rig::new();
    let written = r#""schema":{"type":"number","maximum":1e308},"example":9007199254740993"#;
    rig.api().send("PUT", PAID, format!("{{{written}}}")).await.expect(200);
    rig.api().put(PAID, json!({ "description": "Paid" })).await.expect(200);
    assert!(rig.api().get("/api/webhooks/events").await.text.contains(written));
}

#[tokio::test(start_paused = true)]
async fn an_enforced_schema_applies_at_once_in_every_process() {
    let rig = Rig::new();
    let api = rig.tenant("acme");
    let expect_everywhere = async |status: u16| {
        for _ in 0..20 {
            publish(&api, json!({ "total": "secret" })).await.expect(status);
        }
    };
    api.put(PAID, json!({ "schema": schema() })).await.expect(200);
    expect_everywhere(202).await;
    api.put(PAID, json!({ "enforce": true })).await.expect(200);
    expect_everywhere(422).await;

    let refusal = publish(&api, json!({ "total": "secret" })).await;
    refusal.problem(422, "(at /total)");
    assert!(!refusal.text.contains("secret"));
    let events = [json!({ "total": 1 }), json!({})]
        .map(|data| json!({ "type": "order.paid", "data": data }));
    api.post("/api/events/batch", json!({ "events": events })).await.problem(422, "events[1].data");
    publish(&api, json!({ "total": 1 })).await.expect(202);

    api.put(PAID, json!({ "schema": { "type": "object" } })).await.expect(200);
    expect_everywhere(202).await;
    api.put(PAID, json!({ "schema": false })).await.expect(200);
    expect_everywhere(422).await;
    api.delete(PAID).await.expect(204);
    expect_everywhere(202).await;
}

#[tokio::test(start_paused = true)]
async fn a_test_sends_the_example() {
    let rig = Rig::new();
    rig.api().put(PAID, json!({ "schema": schema(), "example": { "total": 5 } })).await.expect(200);
    let hook = rig.api().webhook(json!({})).await;
    rig.api()
        .post(&format!("{}/test", hook.path), json!({ "type": "order.paid" }))
        .await
        .expect(200);
    assert_eq!(hook.only().json()["data"], json!({ "total": 5 }));
}

#[tokio::test]
async fn a_bad_declaration_is_refused_and_no_reference_is_fetched() {
    let rig = Rig::on_network();
    let elsewhere = rig.receiver().await;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "{}").unwrap();
    for (declaration, words) in [
        (json!({ "schema": { "$ref": elsewhere.url } }), "schema: "),
        (json!({ "schema": { "$schema": elsewhere.url } }), "schema: "),
        (json!({ "schema": { "$ref": format!("file://{}", file.path().display()) } }), "schema: "),
        (json!({ "schema": { "type": "text" } }), "schema: "),
        (json!({ "schema": { "pattern": "(a{999}){999}" } }), "schema: "),
        (json!({ "schema": schema(), "example": {} }), "example: does not fit"),
        (json!({ "enforce": true }), "enforce: needs a `schema`"),
    ] {
        rig.api().put(PAID, declaration).await.problem(422, words);
    }
    rig.api().put("/api/webhooks/events/a..b", json!({})).await.problem(422, "type: ");
    assert_eq!(elsewhere.count(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_hostile_schema_is_stopped() {
    let rig = Rig::new();
    for (schema, data) in hostile::schemas() {
        if rig.api().put(PAID, json!({ "schema": schema, "enforce": true })).await.status != 422 {
            publish(&rig.api(), data).await.problem(422, "data: ");
        }
    }
}
