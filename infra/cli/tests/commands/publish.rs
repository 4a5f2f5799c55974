use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::StatusCode;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::receiver::{Receiver, closed_port, mock};
use crate::rig::{Ended, PATIENCE, Platform, Running, client_of, run};

fn lines(numbers: std::ops::Range<u32>) -> String {
    numbers.map(|number| format!("{{\"type\":\"a\",\"data\":{number}}}\n")).collect()
}

impl Platform {
    async fn publish_file(&self, options: &str, bytes: impl AsRef<[u8]>) -> Ended {
        let file = self.folder.path().join("events.json");
        std::fs::write(&file, bytes).unwrap();
        run(self.command(format!("publish {options}").trim()).arg(file), "").await
    }
}

#[tokio::test]
async fn every_layout_and_encoding_gives_the_same_events() {
    let (platform, receiver) = (Platform::start().await, Receiver::start());
    platform.webhook(&receiver.url).await;
    let data = r#"["żółć 🎉 ]}\"", 12345678901234567890123]"#;
    let one = format!(r#"{{"type":"a","data":{data}}}"#);
    let pretty = format!("{{\n  \"type\": \"a\",\n  \"data\": {data}\n}}");
    let plain = format!("{one}\n{one}\n");
    assert!(platform.publish_file("", &plain).await.ok().contains("2 events: 2 new"));
    assert!(receiver.requests(2).await.iter().all(|request| request.data() == data));

    for layout in [
        plain,
        format!("\r\n{one}\r\n\r\n \t\r\n{one}"),
        format!("{pretty}{pretty}\n").replace('\n', "\r\n"),
        format!("{one}\n\u{feff}{one}\n"),
        format!("[{one},{one}]"),
        format!("[]\n[\n{pretty}\n]\n[{one}]"),
        format!("{{\n \"events\" : [\n{pretty} ,\n{pretty}\n]\n}}\n"),
    ] {
        let marked = format!("\u{feff}{layout}");
        let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [layout.as_bytes(), marked.as_bytes(), &little, &big, &little[2..], &big[2..]]
        {
            let output = run(&mut platform.command("publish"), bytes).await.ok();
            assert_eq!(output, "Sent 2 events: 0 new, 2 duplicates.\n", "{layout}");
        }
    }
    assert!(platform.publish_file("", &pretty).await.ok().contains("1 event, msg_"));
    assert_eq!(platform.publish_file("", "\n").await.ok(), "Sent no events.\n");
}

#[tokio::test]
async fn a_bad_line_is_named_and_a_rerun_sends_only_the_rest() {
    let platform = Platform::start().await;
    let broken = format!("{}{{\"type\":\"a\",\"data\":}}\n{}", lines(0..149), lines(150..250));
    let output = platform.publish_file("", broken).await.fails_with("line 150: not valid JSON");
    assert!(output.contains("Sent 149 events, through line 149"), "{output}");
    assert!(output.contains("Nothing after that was sent"), "{output}");

    for (options, duplicates) in [("--json", 149), ("--json", 250), ("--json --run again", 0)] {
        let tally = platform.publish_file(options, lines(0..250)).await.json();
        assert_eq!((&tally["sent"], &tally["duplicates"]), (&json!(250), &json!(duplicates)));
    }
}

#[tokio::test]
async fn each_kind_of_bad_event_is_explained_after_those_before_it_are_sent() {
    let platform = Platform::start().await;
    platform.post("/api/events", json!({ "type": "a", "data": 1, "idempotencyKey": "k" })).await;
    let huge = format!(r#"{{"type":"a","data":"{}"}}"#, "x".repeat(4 << 20));
    for (bad, message) in [
        (&br#"{"type":"a"}"#[..], "line 4 (event 3): missing field `data`"),
        (br#"{"event":"a","data":1}"#, "line 4 (event 3): event: unknown field"),
        (br#"{"type":"a b","data":1}"#, "line 4 (event 3): type: an event type is"),
        (br#"{"type":"inbound.a","data":1}"#, "are reserved"),
        (
            br#"{"type":"a","data":2,"idempotencyKey":"k"}"#,
            "line 4 (event 3): idempotencyKey: this",
        ),
        (br#"{"type":"a","data":1"#, "line 4 (event 3): not valid JSON: expected `,` or `}`, by"),
        (b"{\"type\":\"a\",\"data\":\"caf\xe9\"}", "line 4 (event 3): not UTF-8"),
        (b"type,data", "line 4: expected an event"),
        (b",", "line 4: remove the comma between events"),
        (br#"{"events":1}"#, "line 4: `events` must be an array"),
        (huge.as_bytes(), "line 4 (event 3): an event may be 4 MiB"),
    ] {
        let file = [lines(0..2).as_bytes(), b"\n", bad, b"\n", lines(2..4).as_bytes()].concat();
        let tally: Value =
            platform.publish_file("--json", file).await.fails_with(message).parse().unwrap();
        assert_eq!((&tally["sent"], &tally["inDoubt"]), (&json!(2), &json!(null)), "{message}");
    }
    for (cut, message) in [("", "before the array's `]`"), (",]", "comma"), (",{", "event's `}`")] {
        let file = format!("[{}{cut}", lines(0..1));
        assert!(platform.publish_file("", file).await.fails_with(message).contains("Sent 1 event"));
    }
    platform.run("publish missing.json").await.fails_with("cannot read missing.json");
}

#[tokio::test]
async fn events_that_together_pass_the_request_limit_go_in_several_requests() {
    let platform = Platform::start().await;
    let large = json!({ "type": "a", "data": "x".repeat(1_500_000) }).to_string();
    assert!(platform.publish_file("", large.repeat(3)).await.ok().contains("3 new"));
}

#[tokio::test]
async fn after_kill_9_a_rerun_leaves_each_event_stored_once() {
    let (platform, receiver) = (Platform::start().await, Receiver::start());
    platform.webhook(&receiver.url).await;
    let mut publisher = Running::start(&mut platform.command("publish"));
    publisher.write(lines(0..250)).await;
    receiver.requests(1).await;
    publisher.kill().await;

    let tally = platform.publish_file("--json", lines(0..300)).await.json();
    assert!(tally["sent"] == 300 && tally["duplicates"] != 0, "{tally}");
    assert_eq!(platform.run("replay --mode all --dry-run --json").await.json()["total"], 300);
}

fn accepted(request: &str) -> (StatusCode, String) {
    let item = json!({ "id": "msg_06gka3v1s8q7z2m4x9c5t0bn8w", "duplicate": false });
    let count = request.matches("idempotencyKey").count();
    let answer = if count == 1 { item } else { json!({ "items": vec![item; count] }) };
    (StatusCode::ACCEPTED, answer.to_string())
}

#[tokio::test]
async fn a_busy_server_is_sent_the_same_request_again() {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let seen = requests.clone();
    let url = mock(Router::new().fallback(async move |body: String| {
        let mut seen = seen.lock().unwrap();
        seen.push(body.clone());
        match seen.len() {
            1 => (StatusCode::SERVICE_UNAVAILABLE, String::new()),
            2 => (StatusCode::TOO_MANY_REQUESTS, String::new()),
            _ => accepted(&body),
        }
    }));
    assert!(run(&mut client_of(&url, "publish -"), lines(0..5)).await.ok().contains("5 new"));
    let requests = requests.lock().unwrap();
    assert!(requests[0] == requests[1] && requests[0] == requests[2]);
}

#[tokio::test]
async fn ctrl_c_says_what_was_sent_and_what_is_in_doubt() {
    let (answered, stuck) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
    let notices = (answered.clone(), stuck.clone());
    let url = mock(Router::new().fallback(async move |body: String| {
        if body.contains(r#""data":1,"#) {
            notices.1.notify_one();
            std::future::pending::<()>().await;
        }
        notices.0.notify_one();
        accepted(&body)
    }));
    // The pipe stays open, so each event has to go without waiting for a full batch.
    let mut publisher = Running::start(&mut client_of(&url, "publish"));
    for (number, arrival) in [(0, answered), (1, stuck)] {
        publisher.write(lines(number..number + 1)).await;
        timeout(PATIENCE, arrival.notified()).await.unwrap();
    }
    publisher.signal(Signal::INT);
    let report = publisher.read_through("Nothing after that was sent").await;
    assert!(report.contains("Sent 1 event, through line 1"), "{report}");
    assert!(report.contains("from line 2 through line 2 may or may not"), "{report}");
    publisher.finish().await.fails_with("interrupted");
}

#[tokio::test]
async fn a_first_request_is_in_doubt_only_if_it_left() {
    let port = closed_port();
    let url = format!("http://{}", port.local_addr().unwrap());
    let unsent = run(&mut client_of(&url, "publish"), lines(0..1)).await;
    assert_eq!(unsent.fails_with("no answer"), "Sent no events.\n");

    // This server dies with the request in hand.
    let (listener, mut publisher) =
        (port.listen(1).unwrap(), Running::start(&mut client_of(&url, "publish")));
    publisher.write(lines(0..1)).await;
    let (mut connection, _) = timeout(PATIENCE, listener.accept()).await.unwrap().unwrap();
    connection.read_u8().await.unwrap();
    drop((listener, connection));
    publisher.notes_through("Trying again").await;
    publisher.signal(Signal::TERM);
    assert!(publisher.finish().await.fails_with("interrupted").contains("may or may not"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn memory_does_not_grow_with_the_number_of_events() {
    let (sender, mut received) = tokio::sync::watch::channel(0);
    let url = mock(Router::new().fallback(async move |body: String| {
        sender.send_modify(|count| *count += body.matches("idempotencyKey").count());
        accepted(&body)
    }));
    let mut publisher = Running::start(&mut client_of(&url, "publish"));
    let mut peak_kib_after = async |numbers: std::ops::Range<u32>| {
        publisher.write(lines(numbers.clone())).await;
        let all = received.wait_for(|count| *count == numbers.end as usize);
        drop(timeout(PATIENCE, all).await.unwrap().unwrap());
        let status = std::fs::read_to_string(format!("/proc/{}/status", publisher.id())).unwrap();
        let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1);
        peak.unwrap().parse::<u64>().unwrap()
    };
    let (few, many) = (peak_kib_after(0..10_000).await, peak_kib_after(10_000..100_000).await);
    // Keeping the events with their keys would take over twice this.
    assert!(many < few + 4096, "{few} KiB, then {many} KiB");
    assert!(publisher.finish().await.ok().contains("100000 new"));
}
