//! Requests as people really save and type them. Each gives the clean result, or names the cause.

use crate::rig::*;

const EVENT: &str = r#"{"type":"a","data":"café"}"#;

#[tokio::test(start_paused = true)]
async fn a_body_in_another_encoding_is_refused_by_name() {
    let rig = Rig::new();
    let utf16 = |mark: &str, bytes: fn(u16) -> [u8; 2]| {
        format!("{mark}{EVENT}").encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
    };
    for (body, cause) in [
        (utf16("\u{feff}", u16::to_le_bytes), "UTF-16"),
        (utf16("\u{feff}", u16::to_be_bytes), "UTF-16"),
        (utf16("", u16::to_le_bytes), "UTF-16"),
        (utf16("", u16::to_be_bytes), "UTF-16"),
        (EVENT.chars().map(|latin1| latin1 as u8).collect(), "save it as UTF-8"),
        (b"\x1f\x8b\x08\x00".into(), "gzip"),
        (format!("'{EVENT}'").into(), "the shell"),
        ("\u{feff}\r\n".into(), "empty"),
    ] {
        rig.api().send("POST", "/api/events", body).await.problem(400, cause);
    }
}

#[tokio::test(start_paused = true)]
async fn blank_lines_change_nothing_and_a_blank_file_is_no_body() {
    let rig = Rig::new();
    let (api, hook) = (rig.api(), rig.api().webhook(json!({})).await);
    api.send("POST", "/api/events", format!("\u{feff}\r\n\r\n\t{EVENT}\r\n\r\n")).await.expect(202);
    for blank in ["\r\n", "\u{feff}", "\u{feff}\r\n\r\n"] {
        api.send("POST", &format!("{}/rotate-secret", hook.path), blank).await.expect(200);
    }
    rig.settle().await;
    assert_eq!(hook.only().json()["data"], "café");
}

#[tokio::test(start_paused = true)]
async fn headers_are_read_in_any_letter_case_and_the_content_type_not_at_all() {
    let rig = Rig::new();
    let clean = rig.tenant("acme").header("idempotency-key", "ключ");
    let first = clean.send("POST", "/api/events", EVENT).await.expect(202);
    let typed = rig
        .stranger()
        .header("AUTHORIZATION", &format!("BEARER  {ADMIN_KEY} "))
        .header("HOOKLOFT-TENANT", "acme")
        .header("Idempotency-key", "ключ")
        .header("Content-Type", "application/x-www-form-urlencoded");
    let again = typed.send("POST", "/api/events", EVENT).await.expect(202);
    assert_eq!(again, json!({ "id": first["id"], "duplicate": true }));
}

#[tokio::test(start_paused = true)]
async fn other_scripts_are_kept_in_names_and_refused_in_identifiers() {
    let rig = Rig::new();
    let (api, name) = (rig.api(), "注文 طلب заказ 🧾".repeat(18));
    let hook = api.webhook(json!({ "name": name })).await;
    assert_eq!(api.get(&hook.path).await["name"], name);
    let created = api.try_webhook(json!({ "url": "https://bücher.example/é" })).await.expect(201);
    assert_eq!(created["url"], "https://xn--bcher-kva.example/%C3%A9");
    api.post("/api/events", json!({ "type": "заказ", "data": 1 })).await.problem(422, "letters");
    rig.tenant("заказ").get("/api/webhooks").await.problem(422, "Hookloft-Tenant");
}

#[tokio::test(start_paused = true)]
async fn one_instant_can_be_written_in_many_ways() {
    let rig = Rig::new();
    for timestamp in [
        "2030-01-02t03:04:05z",
        "2030-01-02 03:04:05+00",
        "2030-01-02T08:49:05+0545",
        "2030-01-01T19:04:05.0000000-08:00",
        "2030-01-02T03:04:05,000-00:00",
        "2030-01-02T04:04:05+01:00[Europe/Paris]",
    ] {
        let event = json!({ "type": "a", "data": 1, "timestamp": timestamp });
        let published = rig.api().post("/api/events", event).await.expect(202);
        let stored = rig.api().get(&format!("/api/events/{}", published["id"].text())).await;
        assert_eq!(stored["timestamp"], "2030-01-02T03:04:05.000Z", "{timestamp}");
    }
}
