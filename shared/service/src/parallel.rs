//! Doing many things at once, but not too many.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};

use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// How many calls one operation has open at a time. Each takes a connection, and Lambda allows
/// 1,024 open files.
const PARALLEL_CALLS: usize = 32;

/// Runs calls side by side, within that bound, and gives their results in order.
pub async fn side_by_side<F: Future>(calls: Vec<F>) -> Vec<F::Output> {
    stream::iter(calls).buffered(PARALLEL_CALLS).collect().await
}

/// The same, up to the first error.
pub async fn try_side_by_side<T, E>(
    calls: Vec<impl Future<Output = Result<T, E>>>,
) -> Result<Vec<T>, E> {
    stream::iter(calls).buffered(PARALLEL_CALLS).try_collect().await
}

/// Lets `WIDTH` through at once for each key. A key that nobody holds takes no memory for long.
pub struct Gates<K, const WIDTH: usize>(Mutex<HashMap<K, Weak<Semaphore>>>);

impl<K, const WIDTH: usize> Default for Gates<K, WIDTH> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, const WIDTH: usize> Gates<K, WIDTH> {
    pub async fn enter(&self, key: K) -> OwnedSemaphorePermit {
        self.gate(key).acquire_owned().await.expect("a gate is never closed")
    }

    fn gate(&self, key: K) -> Arc<Semaphore> {
        let mut gates = self.0.lock();
        gates.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            if gates.len() == gates.capacity() {
                gates.retain(|_, gate| gate.strong_count() > 0);
            }
            let gate = Arc::new(Semaphore::new(WIDTH));
            gates.insert(key, Arc::downgrade(&gate));
            gate
        })
    }
}
