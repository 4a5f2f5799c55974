//! The whole platform behind one socket.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use hookloft_egress::{Egress, LazySdk};
use hookloft_service::{App, Config, Error};
use hookloft_web::Problem;
use tokio::net::TcpListener;
use tokio::sync::watch;

use crate::database::Database;
use crate::{Backend, workers};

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

    /// Serves and delivers until `shutdown` completes.
    pub async fn run(
        self,
        listener: TcpListener,
        shutdown: impl Future<Output = ()>,
    ) -> anyhow::Result<()> {
        let (stop, mut stopped) = watch::channel(());
        // On threads of their own, so that no request waits behind a burst of their work.
        let threads = tokio::runtime::Builder::new_multi_thread()
            .thread_name("worker")
            .enable_all()
            .build()?;
        let working =
            threads.spawn(workers::run(self.backend.clone(), self.app.clone(), stopped.clone()));
        let listener = listener.tap_io(|socket| _ = socket.set_nodelay(true));
        let durable =
            middleware::from_fn_with_state(self.backend.database.clone(), sync_before_answering);
        let serving = axum::serve(listener, router(self.app.clone()).layer(durable))
            .with_graceful_shutdown(async move { _ = stopped.changed().await });
        let serving = tokio::spawn(serving.into_future());

        shutdown.await;
        stop.send_replace(());
        if tokio::time::timeout(GRACE, futures_util::future::join(serving, working)).await.is_err()
        {
            tracing::warn!("stopping with work under way, which the next start takes up");
        }
        threads.shutdown_background();
        Ok(self.backend.database.compact_log()?)
    }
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
