//! A receiver on loopback, over HTTP or TLS, that notes what it accepts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use http::{Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpSocket;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep};
use tokio_rustls::TlsAcceptor;

use crate::progress::progress;
use crate::{payload, tls};

/// How a receiver answers.
#[derive(Clone, Copy)]
pub enum Manner {
    Prompt,
    After(Duration),
    Failing,
}

/// When each event first reached each webhook, by the webhook's number and the event's.
pub type Arrivals = HashMap<(usize, usize), Instant>;

#[derive(Default)]
struct Log {
    arrivals: Arrivals,
    repeats: usize,
}

pub struct Receiver {
    origin: String,
    log: Arc<Mutex<Log>>,
    accepting: AbortHandle,
}

impl Receiver {
    pub fn start(manner: Manner) -> Result<Self> {
        Self::listen(manner, None)
    }

    /// Also gives the path of its certificate, which is made in `folder`.
    pub fn start_tls(folder: &Path) -> Result<(Self, PathBuf)> {
        let (tls, certificate) = tls::acceptor(folder)?;
        Ok((Self::listen(Manner::Prompt, Some(tls))?, certificate))
    }

    fn listen(manner: Manner, tls: Option<TlsAcceptor>) -> Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.bind(([127, 0, 0, 1], 0).into())?;
        // A wide fan-out dials all at once, and a full backlog would cost it a second.
        let listener = socket.listen(4096)?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let origin = format!("{scheme}://{}", listener.local_addr()?);
        let log = Arc::<Mutex<Log>>::default();
        let shared = log.clone();
        let accepting = tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                _ = socket.set_nodelay(true);
                let (tls, log) = (tls.clone(), shared.clone());
                tokio::spawn(async move {
                    match tls {
                        None => converse(socket, manner, &log).await,
                        Some(tls) => {
                            if let Ok(socket) = tls.accept(socket).await {
                                converse(socket, manner, &log).await;
                            }
                        }
                    }
                });
            }
        });
        Ok(Self { origin, log, accepting: accepting.abort_handle() })
    }

    pub fn url(&self, webhook: usize) -> String {
        format!("{}/{webhook}", self.origin)
    }

    pub fn repeats(&self) -> usize {
        self.log.lock().repeats
    }

    /// What has arrived since it was last taken.
    pub fn take(&self) -> Arrivals {
        std::mem::take(&mut self.log.lock().arrivals)
    }

    /// Waits for `count` arrivals, and takes them.
    pub async fn expect(&self, count: usize) -> Result<Arrivals> {
        progress("deliveries", count, async || Ok(self.log.lock().arrivals.len())).await?;
        Ok(self.take())
    }

    /// [`Self::expect`], giving the time from `start` to the last of them.
    pub async fn time_until(&self, count: usize, start: Instant) -> Result<Duration> {
        Ok(self.expect(count).await?.into_values().max().context("nothing was sent")? - start)
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

async fn converse(socket: impl AsyncRead + AsyncWrite + Unpin, manner: Manner, log: &Mutex<Log>) {
    let service = service_fn(|request| answer(request, manner, log));
    _ = http1::Builder::new().serve_connection(TokioIo::new(socket), service).await;
}

async fn answer(
    request: Request<Incoming>,
    manner: Manner,
    log: &Mutex<Log>,
) -> hyper::Result<Response<String>> {
    let webhook = request.uri().path()[1..].parse().ok();
    let body = request.into_body().collect().await?.to_bytes();
    let mut response = Response::default();
    match manner {
        Manner::Failing => *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE,
        Manner::After(delay) => sleep(delay).await,
        Manner::Prompt => {
            if let Some(delivery) = webhook.zip(payload::number_in(&body)) {
                let mut log = log.lock();
                log.repeats += usize::from(log.arrivals.contains_key(&delivery));
                log.arrivals.entry(delivery).or_insert_with(Instant::now);
            }
        }
    }
    Ok(response)
}
