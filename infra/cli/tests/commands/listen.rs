use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use axum::extract::Query;
use axum::routing::get;
use axum::{Json, Router};
use hookloft_domain::id::EventId;
use hookloft_domain::time::{DAY, Time};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::receiver::{Receiver, closed_port, mock};
use crate::rig::{Platform, Running, SECRET, client, client_of, run, text};

/// Gives the secret too.
async fn listen(command: &mut Command) -> (Running, String) {
    let mut running = Running::start(command);
    let secret = running.read_through("whsec_").await.rsplit(' ').next().unwrap().to_owned();
    (running, secret)
}

#[tokio::test]
async fn later_events_arrive_as_a_webhook_gets_them_with_a_key_that_can_only_view() {
    let (platform, local, real) = (Platform::start().await, Receiver::start(), Receiver::start());
    platform.publish("earlier").await;
    let webhook = platform.webhook(&real.url).await;
    let permissions = ["webhooks.view"];
    let key =
        platform.post("/api/keys", json!({ "name": "CLI", "permissions": permissions })).await;
    let mut command =
        platform.command(&format!("listen {}", local.url.rsplit(':').next().unwrap()));
    let (mut listener, secret) = listen(command.env("HOOKLOFT_API_KEY", text(&key["key"]))).await;

    let data = r#"{ "z": 12345678901234567890123, "a": [1.0, "\u00e9"] }"#;
    let event =
        run(platform.command("trigger order.paid --json --data").arg(data), "").await.json();
    let line = listener.read_through(&text(&event["id"])).await;
    assert!(line.contains("  200  ") && line.contains(" ms ") && line.ends_with("order.paid"));
    let [forwarded] = &local.requests(1).await[..] else { panic!("an earlier event came too") };
    assert!(forwarded.is_signed_with(&secret));
    assert_eq!((forwarded.data(), &forwarded.headers.id), (data, &text(&event["id"])));
    assert_eq!(forwarded.body, real.requests(1).await[0].body);

    let webhooks = platform.run("webhooks --json").await.json();
    assert!(matches!(&webhooks["items"].as_array().unwrap()[..], [only] if only["id"] == webhook));
    assert_eq!(listen(&mut command).await.1, secret);
    assert_ne!(listen(&mut platform.command("listen 9")).await.1, secret);
}

#[tokio::test]
async fn an_inbound_event_is_forwarded_and_a_refusal_is_shown_and_not_repeated() {
    let (platform, local) = (Platform::start().await, Receiver::start());
    let source = json!({ "name": "shop", "provider": "standard", "secret": SECRET });
    let source = platform.post("/api/webhooks/sources", source).await;
    let (mut listener, _) = listen(&mut platform.command(&format!("listen {}", local.url))).await;
    local.answer_with(500);

    let body = r#"{"type":"sold"}"#;
    let signed = run(&mut platform.command(&format!("sign --json --secret {SECRET}")), body).await;
    let mut request = client().post(text(&source["url"])).body(body);
    for (name, value) in signed.json().as_object().unwrap() {
        request = request.header(name, text(value));
    }
    let received: Value = request.send().await.unwrap().json().await.unwrap();
    assert!(listener.read_through("inbound.shop.sold").await.contains("  500  "));
    let next = platform.publish("next").await;
    assert_eq!(local.ids(2).await, [text(&received["eventId"]), next]);
}

#[tokio::test]
async fn none_is_missed_while_the_server_or_the_receiver_is_away() {
    let (mut platform, port) = (Platform::start().await, closed_port());
    let address = platform.server.url.replace("http://", "");
    let words = format!("listen {}", port.local_addr().unwrap());
    let (mut listener, _) = listen(&mut platform.command(&words)).await;

    let mut ids = vec![platform.publish("first").await];
    listener.notes_through("Waiting for").await;
    ids.push(platform.publish("second").await);
    let local = Receiver::on(port);
    assert_eq!(local.ids(2).await, ids);

    // More than a page is published where the listener cannot see it.
    platform.restart_on("127.0.0.1:0").await;
    listener.notes_through("Trying again").await;
    for _ in 0..3 {
        let events = json!({ "events": vec![json!({ "type": "away", "data": 1 }); 100] });
        let batch = platform.post("/api/events/batch", events).await;
        ids.extend(batch["items"].as_array().unwrap().iter().map(|event| text(&event["id"])));
    }
    platform.restart_on(&address).await;
    ids.push(platform.publish("last").await);
    listener.notes_through("answering again").await;
    listener.read_through("  last").await;
    let mut forwarded = local.ids(ids.len()).await;
    assert_eq!(forwarded.last(), ids.last());
    forwarded.sort();
    ids.sort();
    assert_eq!(forwarded, ids);
}

#[tokio::test]
async fn an_event_that_crashes_the_receiver_does_not_hold_up_the_next() {
    let platform = Platform::start().await;
    let url = mock(Router::new().fallback(async |body: String| {
        assert!(!body.contains("poison"), "this receiver hangs up on purpose");
    }));
    let (mut listener, _) = listen(&mut platform.command(&format!("listen {url}"))).await;
    platform.publish("poison").await;
    assert!(listener.read_through("poison").await.contains("poison  no answer: "));
    platform.publish("next").await;
    assert!(listener.read_through("next").await.contains("  200  "));
}

#[tokio::test]
async fn options_choose_the_events_the_body_and_the_secret() {
    let (platform, local) = (Platform::start().await, Receiver::start());
    platform.publish("user.created").await;
    let id = platform.publish("order.paid").await;
    let options = format!("--since 1h --events order.*,cart.* --raw --json --secret {SECRET}");
    let mut listener =
        Running::start(&mut platform.command(&format!("listen {} {options}", local.url)));
    let lines = listener.read_through(&id).await;
    let lines: Vec<Value> = lines.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!((&lines[0]["secret"], &lines[1]["responseStatus"]), (&json!(SECRET), &json!(200)));
    let [request] = &local.requests(1).await[..] else { panic!("another type came too") };
    assert!(request.body == "1" && request.is_signed_with(SECRET));

    platform.run("listen 70000").await.fails_with("a port from 1 to 65535");
    platform.run("listen 9 --since yesterday").await.fails_with("such as 15m");
}

#[tokio::test]
async fn an_event_that_is_listed_a_minute_late_by_a_server_with_another_clock_is_forwarded_once() {
    let now = SystemTime::now() - DAY;
    let event = move |seconds_ago: u64| {
        let at = Time::from(now - Duration::from_secs(seconds_ago));
        json!({ "id": EventId::derive(&[&seconds_ago.to_be_bytes()]), "type": "a", "createdAt": at })
    };
    let polls = Arc::new(AtomicUsize::new(0));
    let list = async move |Query(query): Query<HashMap<String, String>>| {
        let mut items =
            [event(0), event(60)][..polls.fetch_add(1, Ordering::SeqCst).min(2)].to_vec();
        items.retain(|it| query.get("since").is_none_or(|since| text(&it["createdAt"]) >= *since));
        ([("date", httpdate::fmt_http_date(now))], Json(json!({ "items": items })))
    };
    let detail =
        json!({ "type": "a", "timestamp": Time::from(now), "data": null, "erased": false });
    let routes = Router::new().route("/api/events", get(list)).fallback(async || Json(detail));
    let local = Receiver::start();
    let _listener = listen(&mut client_of(&mock(routes), &format!("listen {}", local.url))).await;
    assert_eq!(local.ids(2).await, [0, 60].map(|seconds_ago| text(&event(seconds_ago)["id"])));
}
