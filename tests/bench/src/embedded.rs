//! The local runtime inside this process, for benchmarks that need to reach into it.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use hookloft_domain::address::{Guards, Opening};
use hookloft_domain::retention::Retention;
use hookloft_domain::time::{Clock, SECOND};
use hookloft_domain::webhook::Rules;
use hookloft_local::{Backend, Server};
use hookloft_providers::Providers;
use hookloft_service::Config;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::time::sleep;

use crate::client::{ADMIN_KEY, Client};

/// A name that never resolves.
pub const PUBLIC_URL: &str = "https://hooks.example.invalid";

pub fn config(retention: Retention) -> Config {
    Config {
        retention,
        rules: Rules { guards: Guards::new(&Opening::loopback()), own_resources: Vec::new() },
        public_url: PUBLIC_URL.parse().expect("it is a URL"),
        providers: Providers::built_in(),
        stack: None,
    }
}

pub fn open(folder: &Path, clock: Arc<dyn Clock>) -> Result<Backend> {
    Backend::open(folder, Some(ADMIN_KEY.into()), clock)
}

/// Serves on loopback while `work` runs. The data folder is free again when this returns.
pub async fn serving<T>(server: Server, work: impl AsyncFnOnce(Client) -> Result<T>) -> Result<T> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let client = Client::at(&format!("http://{}", listener.local_addr()?))?;
    let folder_lock = Arc::downgrade(&server.backend.parts.keys);
    let (stop, stopped) = oneshot::channel::<()>();
    let running = tokio::spawn(server.run(listener, async { _ = stopped.await }));
    let result = work(client).await;
    drop(stop);
    running.await??;
    for _ in (0..500).take_while(|_| folder_lock.strong_count() > 0) {
        sleep(SECOND / 100).await;
    }
    result
}
