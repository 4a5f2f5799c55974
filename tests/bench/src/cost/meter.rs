//! Adds up what is billed.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io;
use std::sync::Once;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::assumptions::{
    CPU_PER_CALL, CPU_PER_INVOCATION, CPU_PER_RECORD, LAMBDA_LINES, LOG_LINE_OVERHEAD,
    MEGABYTES_PER_CORE,
};
use super::deployment::Function;
use super::prices::Unit;

#[derive(Default)]
pub struct Usage {
    /// By unit, and by what it was spent on.
    pub billed: BTreeMap<(Unit, String), f64>,
    /// Backend calls and attempts, by name.
    pub calls: BTreeMap<String, i32>,
    /// For the stream and each queue: how many batches, and how many records in all.
    pub batches: BTreeMap<String, (usize, usize)>,
}

impl Usage {
    pub fn total(&self, unit: Unit) -> f64 {
        let matching = self.billed.iter().filter(|((billed, _), _)| *billed == unit);
        matching.fold(0.0, |sum, (_, quantity)| sum + quantity)
    }

    /// Adds the units and calls of `other`, or takes them off if `times` is negative.
    pub fn add(&mut self, other: &Self, times: i32) {
        for (item, quantity) in &other.billed {
            *self.billed.entry(item.clone()).or_default() += quantity * f64::from(times);
        }
        for (name, count) in &other.calls {
            *self.calls.entry(name.clone()).or_default() += count * times;
        }
        self.billed.retain(|_, quantity| quantity.abs() > 1e-9);
        self.calls.retain(|_, count| *count != 0);
    }
}

struct Running {
    function: Function,
    cpu: Cell<Duration>,
}

tokio::task_local!(static RUNNING: Running);

/// A run has a thread to itself, and so its log.
pub struct Meter(Mutex<Usage>);

impl Meter {
    pub fn new() -> Self {
        static LOG: Once = Once::new();
        LOG.call_once(|| hookloft_service::lambda::log_to(|| Log));
        Self(Mutex::default())
    }

    pub fn bill(&self, unit: Unit, purpose: &str, quantity: f64) {
        if quantity > 0.0 {
            *self.0.lock().billed.entry((unit, purpose.to_lowercase())).or_default() += quantity;
        }
    }

    /// Bills the function that is running.
    pub fn bill_caller(&self, unit: Unit, quantity: f64) {
        self.bill(unit, &RUNNING.with(|it| format!("{:?}", it.function)), quantity);
    }

    /// Bills an invocation. It lasts as long as `handler` waits, and then as long as its work takes.
    pub async fn invocation<T>(&self, function: Function, handler: impl Future<Output = T>) -> T {
        let (started, megabytes) = (Instant::now(), function.megabytes());
        let billed = async {
            let answer = handler.await;
            let cpu = RUNNING.with(|it| it.cpu.get());
            sleep(cpu.mul_f64((MEGABYTES_PER_CORE / megabytes).max(1.0))).await;
            let millis = started.elapsed().as_micros().div_ceil(1000) as f64;
            self.bill_caller(Unit::Invocation, 1.0);
            self.bill_caller(Unit::GbSecond, millis / 1000.0 * megabytes / 1024.0);
            LAMBDA_LINES.iter().for_each(|line| self.log_line("Lambda's own", line.len()));
            answer
        };
        RUNNING.scope(Running { function, cpu: CPU_PER_INVOCATION.into() }, billed).await
    }

    pub fn call(&self, name: &str) {
        *self.0.lock().calls.entry(name.into()).or_default() += 1;
        work(CPU_PER_CALL);
    }

    pub fn batch(&self, source: &str, size: usize) {
        let mut usage = self.0.lock();
        let (batches, records) = usage.batches.entry(source.to_lowercase()).or_default();
        *batches += 1;
        *records += size;
        work(CPU_PER_RECORD * size as u32);
    }

    pub fn log_line(&self, purpose: &str, bytes: usize) {
        self.bill(Unit::LogByte, purpose, (bytes + LOG_LINE_OVERHEAD) as f64);
    }

    pub fn refund(&self, usage: &Usage) {
        self.0.lock().add(usage, -1);
    }

    /// What has been used since it was last taken.
    pub fn take(&self) -> Usage {
        self.bill(Unit::LogByte, "handlers", LOGGED.take() as f64);
        std::mem::take(&mut self.0.lock())
    }
}

fn work(cpu: Duration) {
    RUNNING.with(|it| it.cpu.update(|so_far| so_far + cpu));
}

thread_local!(static LOGGED: Cell<usize> = const { Cell::new(0) });

struct Log;

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let lines = bytes.iter().filter(|byte| **byte == b'\n').count();
        LOGGED.set(LOGGED.get() + bytes.len() + lines * LOG_LINE_OVERHEAD);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
