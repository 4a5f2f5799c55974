//! Slow clients, and SIGTERM. `connections` in the suite has the time limits.

use rustix::process::Signal;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{arrival, logged, publish, resume, serve, subscribe};
use crate::receiver::Receiver;
use crate::rig::{KEY, Server, text};

const EVENT: &str = r#"{"type":"a","data":1}"#;

async fn connect(server: &Server, start: &str) -> TcpStream {
    let mut socket = TcpStream::connect(server.url.strip_prefix("http://").unwrap()).await.unwrap();
    socket.write_all(start.as_bytes()).await.unwrap();
    socket
}

/// A publish whose body the server is waiting for.
async fn begin_publish(server: &Server) -> TcpStream {
    let head = format!(
        "POST /api/events HTTP/1.1\r\nHOST: a\r\nAUTHORIZATION: bearer {KEY}\r\n\
         Expect: 100-continue\r\nContent-Length: {}\r\n\r\n",
        EVENT.len()
    );
    let (mut socket, mut answer) = (connect(server, &head).await, [0; 25]);
    socket.read_exact(&mut answer).await.unwrap();
    assert_eq!(&answer, b"HTTP/1.1 100 Continue\r\n\r\n");
    socket
}

#[tokio::test]
async fn slow_clients_hold_up_neither_others_nor_sigterm_which_lets_a_request_finish() {
    let (folder, receiver) = (tempfile::tempdir().unwrap(), Receiver::start());
    let mut server = logged(folder.path()).await;
    let webhook = subscribe(&server, &receiver, "paused").await;
    let mut stalled = Vec::new();
    for _ in 0..50 {
        stalled.push(connect(&server, "").await);
        stalled.push(connect(&server, "POST /api/ev").await);
        stalled.push(begin_publish(&server).await);
    }
    let prompt = publish(&server, 10).await.unwrap();

    let (mut late, mut answer) = (begin_publish(&server).await, String::new());
    server.running.signal(Signal::TERM);
    server.running.read_through("Stopping").await;
    late.write_all(EVENT.as_bytes()).await.unwrap();
    late.read_to_string(&mut answer).await.unwrap();
    assert!(answer.starts_with("HTTP/1.1 202"), "{answer}");
    let late: Value = answer.split_once("\r\n\r\n").unwrap().1.parse().unwrap();
    server.running.notes_through("stopping with work under way").await;
    server.running.finish().await.ok();

    let server = Server::start(&mut serve(folder.path())).await;
    resume(&server, &webhook).await;
    arrival(&receiver, &[prompt, text(&late["id"])]).await;
}
