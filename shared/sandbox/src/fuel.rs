//! Fuel for the work that libraries do on our values. They have no way to be told to stop, so
//! running out unwinds them.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Enough for a few looks at each value of the largest events that people send.
pub const TANK: usize = 3_000_000;

thread_local! {
    static LEFT: Cell<usize> = const { Cell::new(0) };
}

struct OutOfFuel;

/// Runs `work` on so much `fuel`. `None` if that was not enough.
pub fn fuelled<T>(fuel: usize, work: impl FnOnce() -> T) -> Option<T> {
    LEFT.set(fuel);
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => Some(result),
        Err(cause) if cause.is::<OutOfFuel>() => None,
        Err(panic) => resume_unwind(panic),
    }
}

pub fn charge(fuel: usize) {
    LEFT.set(LEFT.get().checked_sub(fuel).unwrap_or_else(|| exhaust()));
}

pub fn exhaust() -> ! {
    resume_unwind(Box::new(OutOfFuel))
}
