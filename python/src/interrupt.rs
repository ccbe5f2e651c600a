//! Ctrl-C, and Python's other signals, during a call on the host.

use std::cell::Cell;

use pyo3::prelude::*;

use crate::errors::Result;

thread_local! {
    /// What a signal's handler raised.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

extern "C" fn should_stop() -> bool {
    // A daemon thread cannot attach while the interpreter exits, and has no signal to handle.
    let raised = Python::try_attach(|py| py.check_signals().err()).flatten();
    raised.map(|error| RAISED.set(Some(error))).is_some()
}

/// Lets other threads run, and signals' handlers too. If one raises, so does this, once the kernel
/// has stopped.
pub fn until_interrupted<T: Send>(
    py: Python,
    work: impl FnOnce() -> trihip::Result<T> + Send,
) -> Result<T> {
    let outcome = py.detach(|| trihip::interruptible(should_stop, work));
    RAISED.take().map_or(Ok(()), Err)?;
    Ok(outcome?)
}
