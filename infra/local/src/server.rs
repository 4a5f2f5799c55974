//! The whole platform behind one socket.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use hookloft_egress::{Egress, LazySdk};
use hookloft_service::{App, Config, Error};
use hookloft_web::Problem;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::database::Database;
use crate::{Backend, converse, workers};

const MAX_IDLE_CONNECTIONS: usize = 10_000;
/// How long work under way may take to end. What does not is taken up at the next start.
const GRACE: Duration = Duration::from_secs(8);

pub struct Server {
    pub app: Arc<App>,
    pub backend: Arc<Backend>,
}

impl Server {
    pub fn new(backend: Backend, config: Config) -> Self {
        let sdk = LazySdk::new(async { hookloft_backend::aws::sdk().load().await });
        let egress = Egress::new(&config.rules.guards, sdk, MAX_IDLE_CONNECTIONS);
        Self {
            app: App::new(backend.parts.clone(), Arc::new(egress), config),
            backend: Arc::new(backend),
        }
    }

    /// Fails unless the stored secrets can be read. In a new folder it stores their key.
    pub async fn check_master_key(&self) -> anyhow::Result<()> {
        match self.app.check_master_key().await {
            Err(error @ Error::Backend(hookloft_backend::Error::Unreadable(_))) => {
                Err(error).context("master.key is not the one that this folder's secrets are under")
            }
            other => other.context("cannot use the data folder"),
        }
    }

    /// Serves and delivers until `shutdown` completes.
    pub async fn run(
        self,
        listener: TcpListener,
        shutdown: impl Future<Output = ()>,
    ) -> anyhow::Result<()> {
        let (stop, stopped) = watch::channel(());
        // On threads of their own, so that no request waits behind a burst of their work.
        let threads = tokio::runtime::Builder::new_multi_thread()
            .thread_name("worker")
            .enable_all()
            .build()?;
        let working =
            threads.spawn(workers::run(self.backend.clone(), self.app.clone(), stopped.clone()));
        let durable =
            middleware::from_fn_with_state(self.backend.database.clone(), sync_before_answering);
        let routes = router(self.app.clone()).layer(durable);
        let serving = tokio::spawn(accept(listener, routes, stopped));

        shutdown.await;
        stop.send_replace(());
        if tokio::time::timeout(GRACE, futures_util::future::join(serving, working)).await.is_err()
        {
            tracing::warn!("stopping with work under way, which the next start takes up");
        }
        threads.shutdown_background();
        let compacted = self.backend.database.compact_log();
        compacted.context("stopped with hookloft.db-wal still in use; keep it, and nothing is lost")
    }
}

/// Takes connections until `stop` changes, and then waits for them to end.
async fn accept(listener: TcpListener, routes: Router, mut stop: watch::Receiver<()>) {
    let (mut connections, told) = (JoinSet::new(), stop.clone());
    loop {
        tokio::select! {
            _ = stop.changed() => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((socket, _)) => {
                    _ = socket.set_nodelay(true);
                    connections.spawn(converse(socket, routes.clone(), told.clone()));
                }
                Err(error) => {
                    tracing::error!(%error, "a connection was not accepted");
                    // Most often there are no files left, until another connection ends.
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop(listener);
    while connections.join_next().await.is_some() {}
}

/// The routes of every function that API Gateway would call.
pub fn router(app: Arc<App>) -> Router {
    hookloft_inbound::router(app.clone())
        .merge(hookloft_console::router(app.clone()))
        .merge(hookloft_api::router(app))
}

async fn sync_before_answering(
    State(database): State<Arc<Database>>,
    request: Request,
    next: Next,
) -> Response {
    let writes = !request.method().is_safe();
    let response = next.run(request).await;
    if writes
        && (response.status().is_success() || response.status().is_redirection())
        && let Err(error) = database.sync().await
    {
        return Problem::from(Error::from(error)).into_response();
    }
    response
}
