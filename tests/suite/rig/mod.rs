//! An installation in memory, on a clock that tests move.
//!
//! As on Lambda, each request and each batch gets a process to itself, taken from a pool, so every
//! test also crosses the processes' caches. Nothing runs between a test's calls: [`Rig::settle`] and
//! [`Rig::pass`] do the work that is due.

mod api;
mod receiver;
mod services;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Router;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use hookloft_backend::{Blobs, Parts};
use hookloft_domain::address::{Guards, Opening};
pub use hookloft_domain::time::{Clock, DAY, HOUR, MINUTE, SECOND, Time};
use hookloft_domain::webhook::Rules;
use hookloft_egress::{Egress, LazySdk, Transport};
use hookloft_local::database::Database;
use hookloft_local::queue::Lane;
use hookloft_local::{Backend, Invocation, Source};
use hookloft_providers::Providers;
use hookloft_service::{App, Config};
use parking_lot::Mutex;
pub use serde_json::{Value, json};

pub use self::api::{Api, Hook, Reply, Text};
pub use self::receiver::{Answer, Receiver, Request, ScriptedNetwork};
pub use self::services::{ADMIN_KEY, Logs, MemoryBlobs, TestClock, sdk_at};
use crate::simulation::faults::Faults;

pub const OWN_QUEUE: &str = "arn:aws:sqs:us-east-1:123456789012:hookloft-deliveries";
pub const PUBLIC_URL: &str = "https://hooks.example.com";

pub struct Process {
    pub app: Arc<App>,
    router: OnceLock<Router>,
}

impl Process {
    pub fn router(&self) -> Router {
        self.router.get_or_init(|| hookloft_local::router(self.app.clone())).clone()
    }
}

pub struct Rig {
    pub backend: Backend,
    pub clock: Arc<TestClock>,
    pub payloads: Arc<MemoryBlobs>,
    pub stream_failures: Arc<MemoryBlobs>,
    pub faults: Arc<Faults>,
    pub config: Config,
    pub transport: Arc<dyn Transport>,
    /// How many processes take turns. With three, one is always behind on what the others have seen.
    pub processes: usize,
    /// `None` when receivers are real servers on loopback.
    network: Option<Arc<ScriptedNetwork>>,
    parts: Parts,
    idle: Mutex<Vec<Arc<Process>>>,
    last_sweep: Mutex<Time>,
}

impl Rig {
    /// Receivers are called directly, so a test can run on paused time.
    pub fn new() -> Self {
        let clock = Arc::new(TestClock::new());
        let network = Arc::new(ScriptedNetwork::default());
        Self::assemble(clock, network.clone(), Some(network))
    }

    /// Receivers are HTTP servers on loopback, reached by the real strategies.
    pub fn on_network() -> Self {
        Self::with_egress(&Opening::loopback(), "http://127.0.0.1:9")
    }

    pub fn with_egress(opened: &[Opening], aws_endpoint: &str) -> Self {
        let sdk = LazySdk::new(sdk_at(aws_endpoint.to_owned()));
        Self::assemble(
            Arc::new(TestClock::new()),
            Arc::new(Egress::new(&Guards::new(opened), sdk, 100)),
            None,
        )
    }

    fn assemble(
        clock: Arc<TestClock>,
        transport: Arc<dyn Transport>,
        network: Option<Arc<ScriptedNetwork>>,
    ) -> Self {
        let (payloads, stream_failures) =
            (Arc::<MemoryBlobs>::default(), Arc::<MemoryBlobs>::default());
        let database = Database::in_memory().unwrap();
        let keys = Arc::new(services::Keys);
        let backend =
            Backend::new(database, payloads.clone(), stream_failures.clone(), keys, clock.clone())
                .unwrap();
        let faults = Arc::new(Faults::new(clock.clone()));
        let rules = Rules {
            guards: Guards::new(&Opening::loopback()),
            own_resources: vec![OWN_QUEUE.parse().unwrap()],
        };
        Self {
            parts: faults.around(&backend),
            transport: faults.around_transport(transport),
            config: Config {
                retention: Default::default(),
                rules,
                public_url: PUBLIC_URL.parse().unwrap(),
                providers: Providers::built_in(),
                stack: None,
            },
            last_sweep: Mutex::new(clock.now()),
            idle: Mutex::default(),
            processes: 3,
            backend,
            clock,
            payloads,
            stream_failures,
            faults,
            network,
        }
    }

    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// Runs `work` in a process of its own. `None` if that crashed.
    pub async fn in_process<T>(&self, work: impl AsyncFnOnce(&Process) -> T) -> Option<T> {
        let process = {
            let mut idle = self.idle.lock();

            let index = fastrand::usize(..idle.len().max(self.processes));
            if index < idle.len() {
                idle.swap_remove(index)
            } else {
                let app = App::new(self.parts.clone(), self.transport.clone(), self.config.clone());
                Arc::new(Process { app, router: OnceLock::new() })
            }
        };
        let result = Faults::survive(Box::pin(work(&process))).await?;
        self.idle.lock().push(process);
        Some(result)
    }

    /// Does all that can be done now.
    pub async fn settle(&self) {
        self.pass(Duration::ZERO).await;
    }

    /// Lives through `duration`, jumping over the stretches in which nothing is due.
    pub async fn pass(&self, duration: Duration) {
        let end = self.now() + duration;
        self.work(|| Some(end)).await;
    }

    /// Works while `script` runs, and then settles. For paused time.
    pub async fn during<T>(&self, script: impl Future<Output = T>) -> T {
        let end = std::cell::Cell::new(None);
        let script = script.inspect(|_| end.set(Some(self.now())));
        futures_util::future::join(script, self.work(|| end.get())).await.0
    }

    async fn work(&self, end: impl Fn() -> Option<Time>) {
        let mut running = FuturesUnordered::<LocalBoxFuture<'_, Option<Source>>>::new();
        let mut routing = false;
        loop {
            let open = end().is_none_or(|end| self.now() <= end + SECOND * 60);
            for source in Source::all().filter(|_| open) {
                while !(routing && source == Source::Stream)
                    && let Some(invocation) = self.backend.take(source, 10).unwrap()
                {
                    routing |= source == Source::Stream;
                    running.push(self.invoke(invocation).map(move |()| Some(source)).boxed_local());
                }
            }
            let sweep = self.next_sweep().await;
            if sweep.is_some_and(|at| at <= self.now()) {
                *self.last_sweep.lock() = self.now();
                running.push(self.sweep().map(|_| None).boxed_local());
                continue;
            }
            let next = Lane::ALL
                .into_iter()
                .filter_map(|lane| self.backend.queue.next_visible(lane))
                .chain(sweep)
                .min();
            match end() {
                Some(end) if running.is_empty() => match next.filter(|next| open && *next <= end) {
                    Some(next) => self.clock.jump_to(next),
                    None => return self.clock.jump_to(end),
                },
                _ => {
                    let pause = next
                        .map_or(SECOND, |next| next.since(self.now()))
                        .clamp(SECOND / 1000, SECOND / 4);
                    tokio::select! {
                        biased;
                        Some(source) = running.next() => routing &= source != Some(Source::Stream),
                        () = tokio::time::sleep(pause) => {}
                    }
                }
            }
        }
    }

    /// Handles one batch from one source, for a test that needs a certain order.
    pub async fn step(&self, source: Source) {
        self.invoke(self.backend.take(source, 10).unwrap().expect("a batch is ready")).await;
    }

    async fn invoke(&self, invocation: Invocation) {
        let answer =
            self.in_process(async |process| invocation.run(&process.app).await).await.flatten();
        let handled = self
            .backend
            .finish(&invocation, answer.filter(|_| !self.faults.loses_answer()))
            .await
            .unwrap();
        if !handled && matches!(invocation, Invocation::Stream(_)) {
            tokio::time::sleep(SECOND).await;
        }
    }

    /// The schedule's invocation. True if it succeeded.
    pub async fn sweep(&self) -> bool {
        let sweep = async |process: &Process| {
            hookloft_maintenance::handle(&process.app, Default::default()).await.is_ok()
        };
        self.in_process(sweep).await.unwrap_or(false)
    }

    /// The first minute at which a sweep would find something.
    async fn next_sweep(&self) -> Option<Time> {
        let earliest =
            "SELECT MIN(CAST(item_json ->> '$.due.N' AS INTEGER)) FROM \"state::gsi::byDue\"";
        let due = self
            .backend
            .database
            .sql(|connection| connection.prepare_cached(earliest)?.query_row([], |row| row.get(0)));
        let stranded = !self.stream_failures.list().await.unwrap().is_empty();
        let due = if stranded {
            Time::default()
        } else {
            Time::from_millis(due.transpose().map(Result::unwrap)?)
        };
        let millis = due.max(*self.last_sweep.lock() + SECOND).millis();
        Some(Time::from_millis((millis + 59_999) / 60_000 * 60_000))
    }

    /// Every item of a table, in DynamoDB's JSON.
    pub fn items(&self, table: &str) -> Vec<Value> {
        let select = format!("SELECT item_json FROM {table}");
        let texts: Vec<String> = self
            .backend
            .database
            .sql(|connection| {
                connection.prepare(&select)?.query_map([], |row| row.get(0))?.collect()
            })
            .unwrap();
        texts.iter().map(|text| serde_json::from_str(text).unwrap()).collect()
    }

    /// The bodies of the messages on all queues.
    pub fn messages(&self) -> Vec<String> {
        let select = "SELECT body FROM queue_messages";
        self.backend
            .database
            .sql(|connection| {
                connection.prepare(select)?.query_map([], |row| row.get(0))?.collect()
            })
            .unwrap()
    }

    /// All that is at rest, as text.
    pub fn stored(&self) -> String {
        let items = Value::from([self.items("events"), self.items("state")].concat());
        format!("{items}\n{}\n{}", self.messages().join("\n"), self.payloads.contents())
    }
}
