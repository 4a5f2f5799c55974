//! `serve` and `dev`.

mod backup;
#[cfg(target_os = "linux")]
mod full_disk;
mod slow_clients;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use serde_json::json;
use tokio::process::Command;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::receiver::Receiver;
use crate::rig::{KEY, PATIENCE, Running, SECRET, Server, client, post, server, text};

/// `hookloft serve` with the tests' key, which may send to loopback.
fn serve(folder: &Path) -> Command {
    let mut command = server("serve", folder);
    command.args(["--allow-target", "127.0.0.0/8"]).env("HOOKLOFT_ADMIN_KEY", KEY);
    command
}

/// A server whose log the test can read. It must stay within a pipe's buffer.
async fn logged(folder: &Path) -> Server {
    let mut running = Running::start(&mut serve(folder));
    let first = running.read_through("listening on").await;
    Server { url: first.split([' ', ',']).nth(4).unwrap().into(), running }
}

/// Adds a webhook for every event, and gives its path in the API.
async fn subscribe(server: &Server, receiver: &Receiver, status: &str) -> String {
    let webhook = json!({
        "name": "Test", "url": receiver.url, "subscribedEvents": ["*"], "secret": SECRET, "status": status,
    });
    let created = post(&client(), &format!("{}/api/webhooks", server.url), KEY, webhook).await;
    format!("/api/webhooks/{}", text(&created.unwrap()["id"]))
}

async fn resume(server: &Server, webhook: &str) {
    let request = client().put(format!("{}{webhook}", server.url)).bearer_auth(KEY);
    request.json(&json!({ "status": "active" })).send().await.unwrap().error_for_status().unwrap();
}

/// Publishes a string of `size` bytes, and gives the event's ID.
async fn publish(server: &Server, size: usize) -> reqwest::Result<String> {
    let event = json!({ "type": "a", "data": "x".repeat(size) });
    Ok(text(&post(&client(), &format!("{}/api/events", server.url), KEY, event).await?["id"]))
}

/// Returns once each of these events has arrived, signed.
async fn arrival(receiver: &Receiver, events: &[String]) {
    for count in events.len().. {
        let requests = receiver.requests(count).await;
        assert!(requests.iter().all(|request| request.is_signed_with(SECRET)));
        if events.iter().all(|id| requests.iter().any(|request| request.headers.id == *id)) {
            return;
        }
    }
}

async fn refusal(command: &mut Command) -> String {
    let output = timeout(PATIENCE, command.output()).await.unwrap().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[tokio::test]
async fn the_demo_shows_a_delivery_and_a_retry_and_prints_a_request_that_works() {
    let folder = tempfile::tempdir().unwrap();
    let mut demo = Server::start(server("dev", folder.path()).arg("--demo")).await;
    let shown = demo.running.read_through("curl ").await;
    assert_eq!(
        (shown.matches("verified").count(), shown.matches("delivered").count()),
        (3, 2),
        "{shown}"
    );
    assert!(shown.contains("(HTTP 500)") && shown.contains("retry: HTTP 200"), "{shown}");

    let curl: Vec<&str> = shown.lines().last().unwrap().split('\'').collect();
    let (url, key) = (curl[0].split(' ').nth(1).unwrap(), curl[1].rsplit(' ').next().unwrap());
    let event = post(&client(), url, key, curl[3].parse().unwrap()).await.unwrap();
    demo.running.read_through(event["id"].as_str().unwrap()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn kill_9_under_load_loses_no_acknowledged_event() {
    let (folder, client) = (tempfile::tempdir().unwrap(), client());
    let received = Arc::new(watch::Sender::new(BTreeSet::<String>::new()));
    let (listener, seen) =
        (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), received.clone());
    let receiver = format!("http://{}/", listener.local_addr().unwrap());
    // It is slow, so that some deliveries are always in flight.
    let receive = async move |headers: HeaderMap, _body: String| {
        tokio::time::sleep(Duration::from_millis(200)).await;
        seen.send_modify(|ids| _ = ids.insert(headers["webhook-id"].to_str().unwrap().into()));
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(receive)).into_future());
    let mut command = serve(folder.path());

    let mut server = Server::start(&mut command).await;
    let webhook = json!({ "name": "Test", "url": receiver, "subscribedEvents": ["*"] });
    post(&client, &format!("{}/api/webhooks", server.url), KEY, webhook).await.unwrap();
    let acknowledged = Arc::new(watch::Sender::new(BTreeSet::<String>::new()));
    for round in 1..=3 {
        let mut publishers = tokio::task::JoinSet::new();
        for size in [10, 10, 10, 100, 1000, 20_000] {
            let (client, url, acknowledged) =
                (client.clone(), format!("{}/api/events", server.url), acknowledged.clone());
            publishers.spawn(async move {
                while let Ok(event) =
                    post(&client, &url, KEY, json!({ "type": "a", "data": "x".repeat(size) })).await
                {
                    acknowledged
                        .send_modify(|ids| _ = ids.insert(event["id"].as_str().unwrap().into()));
                }
            });
        }
        timeout(PATIENCE, acknowledged.subscribe().wait_for(|ids| ids.len() >= round * 300))
            .await
            .unwrap()
            .unwrap();
        server.running.kill().await;
        publishers.join_all().await;
        assert!(!received.borrow().is_superset(&acknowledged.borrow()), "nothing was in flight");
        server = Server::start(&mut command).await;
    }
    let acknowledged = acknowledged.borrow().clone();
    timeout(PATIENCE, received.subscribe().wait_for(|ids| ids.is_superset(&acknowledged)))
        .await
        .unwrap()
        .unwrap();
}

#[tokio::test]
async fn the_first_key_is_shown_once_and_sigterm_stops_cleanly() {
    let (folder, client) = (tempfile::tempdir().unwrap(), client());
    let mut first = Server::start(&mut server("serve", folder.path())).await;
    let key =
        first.running.read_through("shown this once").await.rsplit(' ').next().unwrap().to_owned();
    first.running.kill().await;

    let mut second = Server::start(&mut server("serve", folder.path())).await;
    let webhooks = format!("{}/api/webhooks", second.url);
    for (url, accepted) in [("https://example.com/", true), ("https://127.0.0.1/", false)] {
        let webhook = json!({ "name": "Test", "url": url, "subscribedEvents": ["*"] });
        assert_eq!(post(&client, &webhooks, &key, webhook).await.is_ok(), accepted);
    }
    second.running.signal(rustix::process::Signal::TERM);
    assert!(!second.running.read_through("Stopping").await.contains("hl_"));
    second.running.finish().await.ok();
}

#[tokio::test]
async fn a_folder_that_cannot_be_used_safely_is_refused_with_the_reason() {
    let (folder, receiver) = (tempfile::tempdir().unwrap(), Receiver::start());
    let (mut command, key_file) = (serve(folder.path()), folder.path().join("master.key"));
    let mut first = Server::start(&mut serve(folder.path())).await;
    let webhook = subscribe(&first, &receiver, "paused").await;
    assert!(refusal(&mut command).await.contains("another hookloft"));
    let held = publish(&first, 1).await.unwrap();
    first.running.kill().await;

    let key = std::fs::read_to_string(&key_file).unwrap();
    for (wrong, reason) in [("another key", "is not the one"), ("\n", "is empty")] {
        std::fs::write(&key_file, wrong).unwrap();
        assert!(refusal(&mut command).await.contains(&format!("master.key {reason}")));
    }
    std::fs::remove_file(&key_file).unwrap();
    assert!(refusal(&mut command).await.contains("cannot read master.key") && !key_file.exists());
    std::fs::write(&key_file, format!("{key}\r\n")).unwrap();
    std::fs::write(folder.path().join("format"), "2").unwrap();
    assert!(refusal(&mut command).await.contains("format 2"));

    std::fs::write(folder.path().join("format"), "1").unwrap();
    let mended = Server::start(&mut serve(folder.path())).await;
    resume(&mended, &webhook).await;
    arrival(&receiver, &[held]).await;
}
