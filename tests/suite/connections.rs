//! How long a client can keep one of `hookloft serve`'s connections waiting.

use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::rig::*;

/// Runs `client` on a connection. Gives the seconds until the server let go, and what it logged.
async fn connect(rig: &Rig, client: impl AsyncFnOnce(&mut DuplexStream)) -> (u64, String) {
    let ((mut near, far), (_running, stop)) = (duplex(1024), watch::channel(()));
    let (logs, start) = (Logs::capture(), Instant::now());
    let server = async {
        rig.in_process(async |process| hookloft_local::converse(far, process.router(), stop).await)
            .await;
        start.elapsed().as_secs()
    };
    let both = futures_util::future::join(server, client(&mut near));
    (timeout(DAY, both).await.unwrap().0, logs.text())
}

async fn rest(socket: &mut DuplexStream) -> String {
    let mut text = String::new();
    socket.read_to_string(&mut text).await.unwrap();
    text
}

#[tokio::test(start_paused = true)]
async fn an_idle_connection_is_closed_quietly() {
    let rig = Rig::new();
    let silent = connect(&rig, async |socket| assert_eq!(rest(socket).await, "")).await;
    assert_eq!(silent, (75, String::new()));

    let used_twice = connect(&rig, async |socket| {
        for _ in 0..2 {
            sleep(SECOND * 70).await;
            socket.write_all(b"GET /healthz HTTP/1.1\r\n\r\n").await.unwrap();
        }
        let answers = rest(socket).await;
        assert!(answers.matches("200 OK").count() == 2 && answers.ends_with('}'), "{answers}");
    });
    assert_eq!(used_twice.await, (70 + 70 + 75, String::new()));
}

#[tokio::test(start_paused = true)]
async fn a_head_that_trickles_in_gets_408() {
    let (seconds, log) = connect(&Rig::new(), async |socket| {
        socket.write_all(b"GET /healthz HTTP/1.1\r\n").await.unwrap();
        while socket.write_all(b"x-more: 1\r\n").await.is_ok() {
            sleep(SECOND * 10).await;
        }
        assert!(rest(socket).await.starts_with("HTTP/1.1 408"));
    })
    .await;
    assert!(seconds == 75 && log.contains("head took over 75s"), "{seconds} {log}");
}

#[tokio::test(start_paused = true)]
async fn a_body_that_stops_short_is_refused_and_not_stored() {
    let rig = Rig::new();
    let (seconds, _) = connect(&rig, async |socket| {
        let head = format!("authorization: Bearer {ADMIN_KEY}\r\ncontent-length: 99");
        let request =
            format!("POST /api/events HTTP/1.1\r\n{head}\r\n\r\n{{\"type\":\"a\",\"data\":1}}");
        socket.write_all(request.as_bytes()).await.unwrap();
        assert!(rest(socket).await.contains("the body did not arrive within 30 s"));
    })
    .await;
    assert_eq!((seconds, rig.items("events").len()), (30, 0));
}

#[tokio::test(start_paused = true)]
async fn a_slow_reader_is_waited_for_until_it_stops_reading() {
    let (seconds, log) = connect(&Rig::new(), async |socket| {
        socket.write_all(b"GET /api/openapi.json HTTP/1.1\r\n\r\n").await.unwrap();
        for _ in 0..3 {
            sleep(MINUTE).await;
            socket.read_exact(&mut [0; 1024]).await.unwrap();
        }
    })
    .await;
    assert!(seconds == 180 + 75 && log.contains("unread for 75s"), "{seconds} {log}");
}
