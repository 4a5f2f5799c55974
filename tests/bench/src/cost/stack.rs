//! What AWS does between the functions: the gateway, the mappings and the schedule. Each invocation
//! has a process to itself, so caches are only as warm as they would be on Lambda.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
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

use super::assumptions::{
    CPU_PER_INVOCATION, CPU_PER_RECORD, LAMBDA_LINES, METRICS_LINE, STREAM_POLL, STREAM_SHARDS,
};
use super::deployment::{Function, Mapping};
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
    pub faults: Mutex<Vec<String>>,
    parts: Parts,
    idle: Mutex<BTreeMap<Function, Vec<Process>>>,
}

impl Stack {
    /// It runs for as long as the runtime does.
    pub fn start(backend: Backend, receiver_status: u16) -> Arc<Self> {
        let (feeds, queues): (Vec<_>, Vec<_>) =
            QUEUES.iter().map(|_| mpsc::unbounded_channel()).unzip();
        let feeds = QUEUES.into_iter().zip(feeds).collect();
        let services = Services::new(backend.parts.clone(), feeds, receiver_status);
        let parts = services.parts(&backend);
        let (faults, idle) = Default::default();
        let stack = Arc::new(Self { backend, services, faults, parts, idle });
        for (queue, messages) in QUEUES.into_iter().zip(queues) {
            tokio::spawn(stack.clone().map_queue(queue, messages));
        }
        tokio::spawn(stack.clone().map_stream());
        tokio::spawn(stack.clone().sweep());
        stack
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
        let (process, started) = stack.begin(function);
        let router = process.router.get_or_init(|| routes(process.app.clone())).clone();
        let response = router.oneshot(request).await.into_response();
        stack.end(function, process, started);
        response
    }

    fn new_app(&self) -> Arc<App> {
        App::new(self.parts.clone(), self.services.clone(), embedded::config(Default::default()))
    }

    fn begin(&self, function: Function) -> (Process, Instant) {
        let warm = self.idle.lock().entry(function).or_default().pop();
        let cold = || Process { app: self.new_app(), router: OnceLock::new() };
        (warm.unwrap_or_else(cold), Instant::now())
    }

    fn end(&self, function: Function, process: Process, started: Instant) {
        let (meter, name) = (&self.services.meter, format!("{function:?}"));
        meter.bill(Unit::Invocation, &name, 1.0);
        let waited = started.elapsed().as_secs_f64() * function.megabytes() / 1024.0;
        meter.bill(Unit::GbSecond, &format!("{name} waiting"), waited);
        meter.work(CPU_PER_INVOCATION);
        LAMBDA_LINES.iter().for_each(|line| meter.log_line("the platform's", line.len()));
        self.idle.lock().entry(function).or_default().push(process);
    }

    fn note_batch(&self, source: &str, size: usize, answer: Option<SqsBatchResponse>) {
        self.services.meter.batch(source, size);
        self.services.meter.work(CPU_PER_RECORD * size as u32);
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
        let (process, started) = self.begin(function);
        let answer = if function == Function::Delivery {
            Some(hookloft_delivery::handle(&process.app, event).await)
        } else {
            let trigger = Trigger { records: Some(event.records) };
            hookloft_maintenance::handle(&process.app, trigger).await.ok()
        };
        self.end(function, process, started);
        self.note_batch(&format!("{queue:?}"), batch.len(), answer);
        batch.chunks(SQS_BATCH).for_each(|_| self.services.queue_request(queue, &[]));
        if queue == QueueName::Tallies {
            self.services.meter.log_line("ours", METRICS_LINE);
        }
    }

    async fn map_stream(self: Arc<Self>) {
        loop {
            self.services.stream.notified().await;
            let now = self.parts.clock.now();
            sleep((now.floor(STREAM_POLL) + STREAM_POLL).since(now)).await;
            let mut shards = vec![Vec::new(); STREAM_SHARDS];
            match self.read_stream().await {
                Ok(records) => records
                    .into_iter()
                    .for_each(|record| shards[fastrand::usize(..STREAM_SHARDS)].push(record)),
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
        for batch in shard.chunks(batch_size) {
            let (process, started) = self.begin(function);
            let answer = Invocation::Stream(batch.to_vec()).run(&process.app).await;
            self.end(function, process, started);
            let source = if batch[0].event_name == "REMOVE" { "expiries" } else { "stream" };
            self.note_batch(source, batch.len(), answer);
        }
    }

    /// Its invocations are in the idle bill, so the minutes with nothing due are skipped.
    async fn sweep(self: Arc<Self>) {
        let app = self.new_app();
        loop {
            sleep(MINUTE).await;
            let due = self.services.due.lock().extract_if(..=app.now(), |_| true).count();
            if due > 0
                && let Err(error) = hookloft_maintenance::handle(&app, Trigger::default()).await
            {
                self.faults.lock().push(format!("a sweep failed: {error}"));
            }
        }
    }
}
