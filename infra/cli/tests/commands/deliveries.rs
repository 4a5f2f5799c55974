//! `deliveries` and `replay`.

use rustix::process::Signal;
use serde_json::Value;

use crate::receiver::Receiver;
use crate::rig::{Platform, Running, run, text};

/// A webhook's ID and its dead letters, one for each type. The receiver has since been mended.
async fn dead_letters(types: &[&str]) -> (Platform, Receiver, String, Vec<Value>) {
    let (platform, receiver) = (Platform::start().await, Receiver::start());
    let webhook = platform.webhook(&receiver.url).await;
    receiver.answer_with(500);
    for event_type in types {
        platform.publish(event_type).await;
    }
    let all = |list: &Value| list["items"].as_array().unwrap().len() == types.len();
    let failed = platform.until("deliveries --status failed", all).await;
    receiver.answer_with(200);
    (platform, receiver, webhook, failed["items"].as_array().unwrap().clone())
}

#[tokio::test]
async fn a_dead_letter_is_found_read_and_retried_or_dismissed() {
    let (platform, _receiver, webhook, failed) = dead_letters(&["a", "b"]).await;
    let [first, second] = [0, 1].map(|index| text(&failed[index]["id"]));
    for filter in [
        format!("--type {}", text(&failed[0]["eventType"])),
        format!("list --event {}", text(&failed[0]["eventId"])),
        format!("--webhook {webhook} --since 1h --limit 1"),
    ] {
        let table = platform.run(&format!("deliveries {filter}")).await.ok();
        assert!(table.contains(&first) && !table.contains(&second), "{filter}: {table}");
    }
    assert_eq!(platform.run("deliveries --until 1h").await.ok(), "");
    platform.run("deliveries --limit 1 list").await.fails_with("after `list`");

    let shown = platform.run(&format!("deliveries get {first}")).await.ok();
    assert!(shown.contains(r#""data":1}"#) && shown.contains("HTTP 500"), "{shown}");
    platform.run(&format!("deliveries retry {first}")).await.ok();
    platform.until(&format!("deliveries get {first}"), |it| it["status"] == "delivered").await;
    let resolved = platform.run(&format!("deliveries resolve {second} --json")).await.json();
    assert_eq!(resolved["status"], "resolved");
}

#[tokio::test]
async fn a_list_reads_as_many_pages_as_its_limit_needs() {
    let (platform, receiver) = (Platform::start().await, Receiver::start());
    platform.webhook(&receiver.url).await;
    run(&mut platform.command("publish"), r#"{"type":"a","data":1}"#.repeat(210)).await.ok();
    let all =
        platform.until("deliveries --limit 1000", |list| list["items"][209].is_object()).await;
    let most = platform.run("deliveries --limit 205 --json").await.json();
    let rest = format!("deliveries --json --cursor {}", text(&most["nextCursor"]));
    let rest = platform.run(&rest).await.json();
    assert_eq!(rest["items"].as_array().unwrap()[..], all["items"].as_array().unwrap()[205..]);
}

#[tokio::test]
async fn a_replay_counts_and_then_sends_what_its_filters_choose() {
    let (platform, receiver, webhook, _) = dead_letters(&["a", "a", "b"]).await;
    assert_eq!(platform.run("replay --dry-run").await.ok(), "Would replay 3 deliveries.\n");
    let replay = format!("replay --webhook {webhook} --type a --since 1h");
    assert_eq!(platform.run(&replay).await.ok(), "Replayed 2 deliveries.\n");
    assert_eq!(receiver.requests(5).await.len(), 5);
    platform.until("replay --dry-run", |job| job["total"] == 1).await;
    assert_eq!(platform.run("replay --dry-run --mode all --json").await.json()["total"], 3);
}

#[tokio::test]
async fn dead_letters_are_listed_and_replayed_by_their_reason() {
    let (platform, receiver, _, failed) = dead_letters(&["a"]).await;
    receiver.answer_with(404);
    let refused = platform.publish("b").await;
    platform.until("deliveries --status failed", |list| list["items"][1].is_object()).await;
    let table = platform.run("deliveries --reason client_error").await.ok();
    assert!(table.contains("404 client_error") && !table.contains(&text(&failed[0]["id"])));

    assert_eq!(platform.run("replay --reason client_error").await.ok(), "Replayed 1 delivery.\n");
    assert_eq!(receiver.ids(3).await[2], refused);
    assert!(platform.run("replay --reason timeout").await.errors.contains("No dead letter"));
    platform.run("deliveries --reason slow").await.fails_with("`server_error`");
}

#[tokio::test]
async fn ctrl_c_leaves_a_replay_running_and_says_how_to_cancel_it() {
    let (platform, _receiver, webhook, _) = dead_letters(&["a"; 8]).await;
    platform.run(&format!("webhooks update {webhook} --set rateLimitPerMinute=1")).await.ok();
    let mut replay = Running::start(&mut platform.command("replay"));
    replay.notes_through("Started job_").await;
    replay.signal(Signal::INT);
    let advice = replay.notes_through("The job goes on").await;
    let cancel = advice.rsplit_once("hookloft ").unwrap().1;
    platform.run(&format!("{cancel} --type a")).await.fails_with("cannot be used with");
    assert!(platform.run(cancel).await.ok().starts_with("Cancelled after"));
}
