//! Lets the Python package stop a long call on the host, as Ctrl-C should.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::types::error::{Error, Result};

/// How often a waiting thread asks. Asking takes Python's lock from its other threads.
pub(crate) const PERIOD: Duration = Duration::from_millis(50);

/// Whether to stop. It is `extern "C"` so that it cannot unwind past workers that are still running.
type Ask = extern "C" fn() -> bool;

thread_local! {
    /// With when it is next due. The time is kept across launches, since a solve has many short ones.
    static ASK: Cell<Option<(Ask, Instant)>> = const { Cell::new(None) };
}

/// Runs `work`. While one of its operations waits for the host, this thread calls `ask` from time to
/// time. If that gives `true`, the operation stops with an [`Error::Runtime`], and its output is
/// partly written.
pub fn interruptible<R>(ask: Ask, work: impl FnOnce() -> R) -> R {
    struct Restore(Option<(Ask, Instant)>);
    impl Drop for Restore {
        fn drop(&mut self) {
            ASK.set(self.0);
        }
    }
    let _outer = Restore(ASK.replace(Some((ask, Instant::now() + PERIOD))));
    work()
}

/// An error if the call is to stop. No lock may be held, since `ask` can start another operation.
pub(crate) fn check() -> Result<()> {
    let Some((ask, _)) = ASK.get().filter(|&(_, due)| due <= Instant::now()) else { return Ok(()) };
    ASK.set(Some((ask, Instant::now() + PERIOD)));
    if ask() { Err(failure("it was interrupted")) } else { Ok(()) }
}

pub(crate) fn failure(message: &str) -> Error {
    Error::Runtime { device: "host".into(), call: "launch", code: 1, message: message.into() }
}
