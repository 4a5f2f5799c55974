//! `hookloft dev --demo`: a receiver, and a client that uses the API as any other would.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode};
use hookloft_domain::access::{Caller, Permission};
use hookloft_domain::time::{Clock, DAY, SystemClock};
use hookloft_service::{App, NewKey};
use hookloft_signing::{Headers, Secret};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::client::Client;
use crate::output::say;

pub const TENANT: &str = "demo";

const FAILING_TYPE: &str = "invoice.overdue";

pub async fn run(app: Arc<App>, url: String) {
    if let Err(error) = show(&app, url).await {
        eprintln!("The demo stopped: {error:#}");
    }
}

async fn show(app: &App, url: String) -> anyhow::Result<()> {
    let secret = Secret::generate();
    let api = Client::new(&url, demo_key(app).await?, None)?;
    // An earlier demo's receiver has gone.
    for old in api.get::<Value>("/api/webhooks").await?["items"].as_array().into_iter().flatten() {
        api.delete::<()>(&format!("/api/webhooks/{}", text(&old["id"]))).await?;
    }

    let webhook = json!({
        "name": "Demo",
        "subscribedEvents": ["*"],
        "retrySchedule": [2, 5],
        "secret": secret.reveal(),
        "url": start_receiver(secret).await?,
    });
    let webhook: Value = api.send(Method::POST, "/api/webhooks", &webhook).await?;
    println!(
        "\n1. Created webhook {} for a receiver at {}",
        text(&webhook["id"]),
        text(&webhook["url"])
    );

    println!("\n2. Publishing order.paid");
    publish_and_follow(&api, "order.paid", json!({ "orderId": "ord_1042", "total": 4200 })).await?;
    println!("\n3. Publishing {FAILING_TYPE}, which the receiver fails once");
    publish_and_follow(&api, FAILING_TYPE, json!({ "invoiceId": "inv_77" })).await?;

    let Client { url, key, .. } = api;
    println!("\nStill serving; Ctrl-C stops. Publish your own event:\n");
    println!(
        r#"curl {url}/api/events -H 'Authorization: Bearer {key}' -d '{{"type":"order.paid","data":{{"total":1}}}}'"#
    );
    Ok(())
}

/// A key for the tenant `demo` alone, so that nothing else in the folder is touched.
async fn demo_key(app: &App) -> anyhow::Result<String> {
    let operator =
        app.authorize(Caller::administrator(), TENANT.parse().ok(), Permission::Keys).await?;
    let new = NewKey {
        name: "Demo".into(),
        permissions: Permission::ALL.into(),
        platform: false,
        expires_at: Some(app.now() + DAY),
    };
    Ok(app.create_key(&operator, new).await?.1)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Publishes an event, and prints its delivery's log once that has ended.
async fn publish_and_follow(api: &Client, event_type: &str, data: Value) -> anyhow::Result<()> {
    let event = json!({ "type": event_type, "data": data });
    let event: Value = api.send(Method::POST, "/api/events", &event).await?;
    let path = format!("/api/events/{}", text(&event["id"]));
    let ended = async {
        loop {
            let delivery = api.get::<Value>(&path).await?["deliveries"][0].clone();
            if matches!(text(&delivery["status"]), "delivered" | "failed") {
                let path = format!("/api/webhooks/deliveries/{}", text(&delivery["id"]));
                return api.get::<Value>(&path).await;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    let delivery = tokio::time::timeout(Duration::from_secs(30), ended)
        .await
        .context("the delivery did not end")??;
    println!("   log:      {}", text(&delivery["status"]));
    for attempt in delivery["attempts"].as_array().into_iter().flatten() {
        let kind = if attempt["number"] == 1 { "first attempt" } else { "retry" };
        let result = attempt["errorMessage"]
            .as_str()
            .map_or_else(|| format!("HTTP {}", attempt["responseStatus"]), str::to_owned);
        println!("             {} {kind}: {result}", text(&attempt["at"]));
    }
    Ok(())
}

struct Receiver {
    secret: Secret,
    has_failed: AtomicBool,
}

async fn start_receiver(secret: Secret) -> std::io::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/", listener.local_addr()?);
    let state = Arc::new(Receiver { secret, has_failed: AtomicBool::new(false) });
    let routes =
        axum::Router::new().fallback(receive).layer(axum::extract::DefaultBodyLimit::disable());
    tokio::spawn(axum::serve(listener, routes.with_state(state)).into_future());
    Ok(url)
}

async fn receive(
    State(receiver): State<Arc<Receiver>>,
    headers: HeaderMap,
    body: Bytes,
) -> StatusCode {
    let header = |name: &str| {
        headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned()
    };
    let signed = Headers {
        id: header("webhook-id"),
        timestamp: header("webhook-timestamp"),
        signature: header("webhook-signature"),
    };
    if let Err(error) = signed.verify(&receiver.secret, &body, SystemClock.now().seconds()) {
        println!("   receiver: refused a request: {error}");
        return StatusCode::UNAUTHORIZED;
    }
    let event: Value = serde_json::from_slice(&body).unwrap_or_default();
    let fails = event["type"] == FAILING_TYPE && !receiver.has_failed.swap(true, Ordering::Relaxed);
    let status = if fails { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::OK };
    say(format_args!("   receiver: {:.200}", String::from_utf8_lossy(&body)));
    println!("             {} signed {}: verified, answered {status}", signed.id, signed.signature);
    status
}
