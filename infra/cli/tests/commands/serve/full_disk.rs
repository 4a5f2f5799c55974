//! A disk that fills up.

use std::path::Path;

use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};

use super::{arrival, logged, publish, resume, serve, subscribe};
use crate::receiver::Receiver;
use crate::rig::{KEY, Server, client};

/// No file of the server's may grow past `bytes`, which it cannot tell from a full disk.
fn leave_room(folder: &Path, bytes: Option<u64>) {
    let pid = std::fs::read_to_string(folder.join("lock")).unwrap().parse().unwrap();
    prlimit(Pid::from_raw(pid), Resource::Fsize, Rlimit { current: bytes, maximum: None }).unwrap();
}

/// Publishes until it is refused, and gives the events that were acknowledged.
async fn fill(server: &Server, folder: &Path) -> Vec<String> {
    leave_room(folder, Some(1 << 20));
    let mut acknowledged = Vec::new();
    loop {
        match publish(server, [10, 4000, 20_000][acknowledged.len() % 3]).await {
            Ok(id) => acknowledged.push(id),
            Err(refusal) => {
                assert_eq!(refusal.status().map(u16::from), Some(503), "{refusal}");
                assert!(!acknowledged.is_empty());
                return acknowledged;
            }
        }
    }
}

#[tokio::test]
async fn writes_get_503_until_there_is_room_and_reads_go_on() {
    let (folder, receiver) = (tempfile::tempdir().unwrap(), Receiver::start());
    let mut server = logged(folder.path()).await;
    let webhook = subscribe(&server, &receiver, "active").await;
    let mut events = fill(&server, folder.path()).await;
    assert!(server.running.notes_through("a request failed").await.contains("disk"));
    leave_room(folder.path(), Some(0));
    for size in [10, 20_000] {
        assert_eq!(publish(&server, size).await.unwrap_err().status().unwrap(), 503);
    }
    let read = client().get(format!("{}{webhook}", server.url)).bearer_auth(KEY).send().await;
    assert_eq!(read.unwrap().status(), 200);

    leave_room(folder.path(), None);
    events.push(publish(&server, 10).await.unwrap());
    arrival(&receiver, &events).await;
}

#[tokio::test]
async fn stopping_on_it_loses_nothing() {
    let (folder, receiver) = (tempfile::tempdir().unwrap(), Receiver::start());
    let server = logged(folder.path()).await;
    let webhook = subscribe(&server, &receiver, "paused").await;
    let events = fill(&server, folder.path()).await;
    leave_room(folder.path(), Some(0));
    server.running.signal(Signal::TERM);
    server.running.finish().await.fails_with("keep it, and nothing is lost");

    let server = Server::start(&mut serve(folder.path())).await;
    resume(&server, &webhook).await;
    arrival(&receiver, &events).await;
}
