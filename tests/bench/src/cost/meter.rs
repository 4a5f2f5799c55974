//! Adds up what is billed.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io;
use std::sync::Once;
use std::time::Duration;

use parking_lot::Mutex;

use super::assumptions::{CPU_PER_CALL, LOG_LINE_OVERHEAD, MEGABYTES_PER_CORE};
use super::prices::Unit;

#[derive(Default)]
pub struct Usage {
    /// By unit, and by what it was spent on.
    pub billed: BTreeMap<(Unit, String), f64>,
    /// Backend calls and attempts, by name.
    pub calls: BTreeMap<String, usize>,
    /// For the stream and each queue: how many batches, and how many records in all.
    pub batches: BTreeMap<String, (usize, usize)>,
}

impl Usage {
    pub fn total(&self, unit: Unit) -> f64 {
        let matching = self.billed.iter().filter(|((billed, _), _)| *billed == unit);
        matching.fold(0.0, |sum, (_, quantity)| sum + quantity)
    }
}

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

    pub fn work(&self, cpu: Duration) {
        self.bill(Unit::GbSecond, "work", cpu.as_secs_f64() * MEGABYTES_PER_CORE / 1024.0);
    }

    pub fn call(&self, name: &str) {
        *self.0.lock().calls.entry(name.into()).or_default() += 1;
        self.work(CPU_PER_CALL);
    }

    pub fn batch(&self, source: &str, size: usize) {
        let mut usage = self.0.lock();
        let (batches, records) = usage.batches.entry(source.to_lowercase()).or_default();
        *batches += 1;
        *records += size;
    }

    pub fn log_line(&self, purpose: &str, bytes: usize) {
        self.bill(Unit::LogByte, purpose, (bytes + LOG_LINE_OVERHEAD) as f64);
    }

    /// What has been used since it was last taken.
    pub fn take(&self) -> Usage {
        self.bill(Unit::LogByte, "ours", LOGGED.take() as f64);
        std::mem::take(&mut self.0.lock())
    }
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
