//! One client's connection, and how long the client may keep it waiting. The limit on a request's
//! body is `hookloft_web::Body`'s.

use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::sync::watch;
use tokio::time::{Sleep, sleep};

/// How long a client may take over a request's head, or leave an answer unread. It also ends an idle
/// connection, so it outlasts the 60 s for which proxies commonly keep one to use again.
const PATIENCE: Duration = Duration::from_secs(75);
const TIMED_OUT: &[u8] =
    b"HTTP/1.1 408 Request Timeout\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

/// Answers requests until the client leaves or stalls. Once `stop` changes, the request under way is
/// the last.
pub async fn converse(
    socket: impl AsyncRead + AsyncWrite + Unpin,
    routes: Router,
    mut stop: watch::Receiver<()>,
) {
    let socket = TokioIo::new(Impatient { socket, stalled: None });
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(PATIENCE)
        .serve_connection(socket, TowerToHyperService::new(routes));
    let ended = tokio::select! {
        ended = &mut connection => ended,
        _ = stop.changed() => {
            Pin::new(&mut connection).graceful_shutdown();
            (&mut connection).await
        }
    };
    let http1::Parts { io, read_buf: unfinished, .. } = connection.into_parts();
    if ended.is_err_and(|error| error.is_timeout()) && !unfinished.is_empty() {
        tracing::warn!("a client was cut off: its request's head took over {PATIENCE:?}");
        _ = io.into_inner().write_all(TIMED_OUT).await;
    }
}

/// A socket whose writes fail once they have made no progress for [`PATIENCE`].
struct Impatient<S> {
    socket: S,
    stalled: Option<Pin<Box<Sleep>>>,
}

impl<S: AsyncRead + Unpin> AsyncRead for Impatient<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Impatient<S> {
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.socket).poll_write_vectored(context, parts);
        if written.is_ready() {
            self.stalled = None;
            return written;
        }
        ready!(
            self.stalled.get_or_insert_with(|| Box::pin(sleep(PATIENCE))).as_mut().poll(context)
        );
        tracing::warn!("a client was cut off: it left an answer unread for {PATIENCE:?}");
        Poll::Ready(Err(ErrorKind::TimedOut.into()))
    }

    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
