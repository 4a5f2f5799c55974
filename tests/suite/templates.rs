//! A webhook's `transform`, and its preview.

use crate::hostile;
use crate::rig::*;

async fn preview(rig: &Rig, transform: &str, data: &str) -> Reply {
    let body = format!(r#"{{"transform":{},"data":{data}}}"#, json!(transform));
    rig.api().send("POST", "/api/webhooks/preview", body).await
}

#[tokio::test(start_paused = true)]
async fn the_body_is_what_the_template_writes_with_the_publishers_digits() {
    let rig = Rig::new();
    let api = rig.api();
    let transform = r#"{"kind":{{ type }},"n":{{ data.n }},"p":{{ data.p }},"text":{{ "Hi " ~ data.name }},"all":{{ data.o }}}"#;
    let hook = api.webhook(json!({ "transform": transform })).await;
    let data = r#"{"n":9007199254740993,"p":1.10,"name":"\"Z\"\n","o":{"z":123456789012345678901234567890123456789012,"a":"\u00e9"}}"#;
    let event = api.send("POST", "/api/events", format!(r#"{{"type":"a","data":{data}}}"#)).await;
    rig.settle().await;

    let expected = r#"{"kind":"a","n":9007199254740993,"p":1.10,"text":"Hi \"Z\"\n","all":{"z":123456789012345678901234567890123456789012,"a":"\u00e9"}}"#;
    assert_eq!(hook.only().text(), expected);
    assert!(hook.only().is_signed_by(&hook.secret));
    assert_eq!(api.delivery(event["id"].text()).await["payload"], hook.only().json());
    assert!(preview(&rig, transform, data).await.text.contains(&expected[12..]));
}

#[tokio::test(start_paused = true)]
async fn a_template_that_fails_sends_nothing_and_spares_other_webhooks() {
    let rig = Rig::new();
    let api = rig.api();
    let runaway = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}1";
    let mut broken = Vec::new();
    for transform in [runaway, r#"{"text": "Hi {{ data }}}"#] {
        broken.push(api.webhook(json!({ "transform": transform })).await);
    }
    let plain = api.webhook(json!({})).await;
    api.emit().await;

    assert_eq!((broken[0].count(), broken[1].count(), plain.count()), (0, 0, 1));
    assert_eq!(api.deliveries("failureReason=transform_failed").await.len(), 2);
    let test = api.post(&format!("{}/test", broken[0].path), json!({})).await.expect(200);
    assert!(test["failureMessage"].text().contains("too much work"), "{test}");
}

#[tokio::test(start_paused = true)]
async fn no_template_gets_past_its_limits() {
    let rig = Rig::new();
    let data = hostile::data().to_string();
    for transform in hostile::templates() {
        let reply = preview(&rig, &transform, &data).await;

        assert!(reply.status == 422 || reply["error"].is_string(), "{transform:.200}");
    }
}

#[tokio::test(start_paused = true)]
async fn loops_conditions_macros_and_arithmetic_work() {
    let transform = r#"{% macro line(it) %}{"name": {{ it.name | upper }}, "cents": {{ it.price * 100 // 2 * 2 }}}{% endmacro -%}
        {"lines": [{% for it in data.lines if it.price > 1 or it.gift %}{{ line(it) }}{% if not loop.last %},{% endif %}{% endfor %}],
         "total": {{ data.lines | sum(attribute="price") }}, "note": {{ data.note or "2 * 3" }},
         "tree": [{% for it in [[1, [2]], 3] recursive %}{% if it is number %}{{ it }}{% else %}[{{ loop(it) }}]{% endif %}{% if not loop.last %},{% endif %}{% endfor %}]}"#;
    let data = r#"{"lines": [{"name": "a", "price": 1}, {"name": "b", "price": 2}, {"name": "c", "price": 0, "gift": true}]}"#;
    let lines = json!([{ "name": "B", "cents": 200 }, { "name": "C", "cents": 0 }]);
    let reply = preview(&Rig::new(), transform, data).await;
    assert_eq!(
        reply["body"],
        json!({ "lines": lines, "total": 3, "note": "2 * 3", "tree": [[1, [2]], 3] }),
        "{}",
        reply.text
    );
}

#[tokio::test(start_paused = true)]
async fn a_large_event_can_be_passed_on_whole() {
    let rig = Rig::new();
    let hook =
        rig.api().webhook(json!({ "transform": r#"{"wrapped":{{ data | tojson }}}"# })).await;
    let data = json!(vec![json!({ "id": 1, "name": "x".repeat(20) }); 90_000]);
    let event = rig.api().publish("a", data.clone()).await;
    rig.settle().await;
    assert_eq!(rig.api().delivery(&event).await["failureMessage"], Value::Null);
    assert!(hook.only().json()["wrapped"] == data);
}

#[tokio::test(start_paused = true)]
async fn a_preview_tries_both_on_the_catalogs_example() {
    let rig = Rig::new();
    let api = rig.api();
    api.put("/api/webhooks/events/order.paid", json!({ "example": { "total": 7 } }))
        .await
        .expect(200);
    let trial = json!({ "type": "order.paid", "timestamp": "2030-01-01T01:00:00+01:00", "filter": "data.total > 7", "transform": "[{{ data.total }}, {{ timestamp }}]" });
    assert_eq!(
        api.post("/api/webhooks/preview", trial).await.expect(200),
        json!({ "matches": false, "body": [7, "2030-01-01T00:00:00.000Z"], "error": null })
    );
    preview(&rig, "{% if %}", "1").await.problem(422, "transform: syntax error");
    api.try_webhook(json!({ "transform": "1", "payloadFormat": "raw" }))
        .await
        .problem(422, "payloadFormat");
}

#[tokio::test(start_paused = true)]
async fn values_behave_as_people_who_write_json_expect() {
    let rig = Rig::new();
    let data = r#"{"price":"50.00","none":null,"o":{"a":1},"a":1.000000000000000001,"b":1.000000000000000002,"n":1234567890123456789012345678901234567890}"#;
    for (expression, written) in [
        (
            "[data.missing == null, data.missing != null, data.missing is none, data.none == null]",
            "[true,false,true,true]",
        ),
        (
            "[data.missing < 100, data.none >= 0, 1 < data.o.a < 3, 0 < data.o.a < 3]",
            "[false,false,false,true]",
        ),
        ("[data.price | float > 100, '%.1f' | format(data.price | float)]", r#"[false,"50.0"]"#),
        ("'Order: ' ~ data.o | tojson ~ data.none", r#""Order: {\"a\":1}""#),
        (
            "[data.a, data.b, data.a, 'n' ~ data.n]",
            r#"[1.000000000000000001,1.000000000000000002,1.000000000000000001,"n1234567890123456789012345678901234567890"]"#,
        ),
    ] {
        let reply = preview(&rig, &format!("{{{{ {expression} }}}}"), data).await;
        assert!(
            reply.text.contains(&format!(r#""body":{written},"#)),
            "{expression}: {}",
            reply.text
        );
    }
    assert!(
        preview(&rig, "{{ data.price > 100 }}", data).await["error"].text().contains("| float")
    );
    for unknown in ["data | truncate(5)", "data is large", "type.startswith('a')"] {
        preview(&rig, &format!("{{{{ {unknown} }}}}"), data).await.problem(422, "is unknown");
    }
}
