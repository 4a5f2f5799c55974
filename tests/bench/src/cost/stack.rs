//! What AWS does between the functions: the gateway, the mappings and the schedule. Each invocation
//! has a process to itself, so caches are only as warm as they would be on Lambda.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};
use aws_lambda_events::dynamodb::EventRecord;
use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use axum::Router;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use hookloft_backend::{Outgoing, Parts, QueueName};
use hookloft_domain::time::MINUTE;
use hookloft_local::{Backend, Invocation, Source};
use hookloft_maintenance::Trigger;
use hookloft_service::App;
use parking_lot::Mutex;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::time::{Instant, sleep, timeout_at};
use tower::ServiceExt;

use super::assumptions::{METRICS_LINE, STREAM_POLL, STREAM_SHARDS};
use super::deployment::{Function, Mapping};
use super::meter::Usage;
use super::prices::Unit;
use super::services::{SQS_BATCH, Services};
use crate::embedded;

const QUEUES: [QueueName; 4] =
    [QueueName::Deliveries, QueueName::Retries, QueueName::Jobs, QueueName::Tallies];

struct Process {
    app: Arc<App>,
    router: OnceLock<Router>,
}

pub struct Stack {
    pub backend: Backend,
    pub services: Arc<Services>,
    /// A bill with a failed batch in it would be of some other scenario.
    faults: Mutex<Vec<String>>,
    /// What a sweep uses when nothing is due. That is in the idle bill, and left off the meter.
    pub empty_sweep: Usage,
    parts: Parts,
    idle: Mutex<BTreeMap<Function, Vec<Arc<Process>>>>,
}

impl Stack {
    /// It runs for as long as the runtime does.
    pub async fn start(backend: Backend, receiver_status: u16) -> Arc<Self> {
        let (feeds, queues): (Vec<_>, Vec<_>) =
            QUEUES.iter().map(|_| mpsc::unbounded_channel()).unzip();
        let feeds = QUEUES.into_iter().zip(feeds).collect();
        let services = Services::new(backend.parts.clone(), feeds, receiver_status);
        let parts = services.parts(&backend);
        let (faults, idle, empty_sweep) = Default::default();
        let mut stack = Self { backend, services, faults, empty_sweep, parts, idle };
        stack.sweep().await;
        stack.empty_sweep = stack.services.meter.take();
        let stack = Arc::new(stack);
        for (queue, messages) in QUEUES.into_iter().zip(queues) {
            tokio::spawn(stack.clone().map_queue(queue, messages));
        }
        tokio::spawn(stack.clone().map_stream());
        tokio::spawn(stack.clone().schedule());
        stack
    }

    /// What has been used since it was last taken, unless something has failed.
    pub fn take_usage(&self) -> Result<Usage> {
        let faults = self.faults.lock().join("; ");
        ensure!(faults.is_empty(), "{faults}");
        Ok(self.services.meter.take())
    }

    pub fn gateway(self: &Arc<Self>) -> Router {
        Router::new().fallback(Self::serve).with_state(self.clone())
    }

    async fn serve(State(stack): State<Arc<Self>>, request: Request) -> Response {
        stack.services.meter.bill(Unit::GatewayRequest, "", 1.0);
        let (function, routes): (_, fn(Arc<App>) -> Router) =
            if request.uri().path().starts_with("/api/webhooks/inbound/") {
                (Function::Inbound, hookloft_inbound::router)
            } else {
                (Function::Api, hookloft_api::router)
            };
        let answer = |process: Arc<Process>| async move {
            let router = process.router.get_or_init(|| routes(process.app.clone())).clone();
            router.oneshot(request).await.into_response()
        };
        stack.invoke(function, answer).await
    }

    async fn invoke<F: Future>(
        &self,
        function: Function,
        handler: impl FnOnce(Arc<Process>) -> F,
    ) -> F::Output {
        let warm = self.idle.lock().entry(function).or_default().pop();
        let process = warm.unwrap_or_else(|| {
            let config = embedded::config(Default::default());
            let app = App::new(self.parts.clone(), self.services.clone(), config);
            Arc::new(Process { app, router: OnceLock::new() })
        });
        let answer = self.services.meter.invocation(function, handler(process.clone())).await;
        self.idle.lock().entry(function).or_default().push(process);
        answer
    }

    fn note_batch(&self, source: &str, size: usize, answer: Option<SqsBatchResponse>) {
        self.services.meter.batch(source, size);
        if !answer.is_some_and(|answer| answer.batch_item_failures.is_empty()) {
            self.faults.lock().push(format!("a batch from {source} failed"));
        }
    }

    async fn map_queue(
        self: Arc<Self>,
        queue: QueueName,
        mut visible: UnboundedReceiver<Vec<Outgoing>>,
    ) {
        let Mapping { function, batch_size, window } = Mapping::of_queue(queue);
        while let Some(mut held) = visible.recv().await {
            self.services.queue_request(queue, &held);
            let closes = Instant::now() + window;
            while held.len() < batch_size
                && Instant::now() < closes
                && let Ok(Some(more)) = timeout_at(closes, visible.recv()).await
            {
                self.services.queue_request(queue, &more);
                held.extend(more);
            }
            for batch in held.chunks(batch_size) {
                tokio::spawn(self.clone().handle(function, queue, batch.to_vec()));
            }
        }
    }

    async fn handle(self: Arc<Self>, function: Function, queue: QueueName, batch: Vec<Outgoing>) {
        let record = |(index, message): (usize, &Outgoing)| {
            let mut record = SqsMessage::default();
            (record.message_id, record.body) =
                (Some(index.to_string()), Some(message.body.clone()));
            record
        };
        let mut event = SqsEvent::default();
        event.records = batch.iter().enumerate().map(record).collect();
        let (stack, size) = (&self, batch.len());
        let handler = |process: Arc<Process>| async move {
            let answer = if function == Function::Delivery {
                Some(hookloft_delivery::handle(&process.app, event).await)
            } else {
                let trigger = Trigger { records: Some(event.records) };
                hookloft_maintenance::handle(&process.app, trigger).await.ok()
            };
            stack.note_batch(&format!("{queue:?}"), size, answer);
        };
        self.invoke(function, handler).await;
        batch.chunks(SQS_BATCH).for_each(|_| self.services.queue_request(queue, &[]));
        if queue == QueueName::Tallies {
            self.services.meter.log_line("metrics", METRICS_LINE);
        }
    }

    async fn map_stream(self: Arc<Self>) {
        let mut random = fastrand::Rng::with_seed(0);
        loop {
            self.services.stream.notified().await;
            let now = self.parts.clock.now();
            sleep((now.floor(STREAM_POLL) + STREAM_POLL).since(now)).await;
            let mut shards = vec![Vec::new(); STREAM_SHARDS];
            match self.read_stream().await {
                Ok(records) => records
                    .into_iter()
                    .for_each(|record| shards[random.usize(..STREAM_SHARDS)].push(record)),
                Err(error) => self.faults.lock().push(format!("the stream failed: {error}")),
            }
            shards.into_iter().for_each(|records| _ = tokio::spawn(self.clone().route(records)));
        }
    }

    async fn read_stream(&self) -> Result<Vec<EventRecord>> {
        let mut all = Vec::new();
        while let Some(taken) = self.backend.take(Source::Stream, 1000)? {
            self.backend.finish(&taken, Some(SqsBatchResponse::default())).await?;
            if let Invocation::Stream(records) = taken {
                all.extend(records);
            }
        }
        Ok(all)
    }

    async fn route(self: Arc<Self>, shard: Vec<EventRecord>) {
        let Mapping { function, batch_size, .. } = Mapping::of_stream();
        let stack = &self;
        for batch in shard.chunks(batch_size) {
            let source = if batch[0].event_name == "REMOVE" { "expiries" } else { "stream" };
            let handler = |process: Arc<Process>| async move {
                let answer = Invocation::Stream(batch.to_vec()).run(&process.app).await;
                stack.note_batch(source, batch.len(), answer);
            };
            self.invoke(function, handler).await;
        }
    }

    /// Skips the minutes with nothing due, since they would leave nothing on the meter.
    async fn schedule(self: Arc<Self>) {
        loop {
            sleep(MINUTE).await;
            let now = self.parts.clock.now();
            let due = self.services.due.lock().extract_if(..=now, |_| true).count();
            if due > 0 {
                self.sweep().await;
                self.services.meter.refund(&self.empty_sweep);
            }
        }
    }

    async fn sweep(&self) {
        let handler = |process: Arc<Process>| async move {
            hookloft_maintenance::handle(&process.app, Trigger::default()).await
        };
        if let Err(error) = self.invoke(Function::Maintenance, handler).await {
            self.faults.lock().push(format!("a sweep failed: {error}"));
        }
        self.services.meter.log_line("metrics", METRICS_LINE);
    }
}
