//! Devices, their streams and their memory, on any backend.

pub(crate) mod access;
pub(crate) mod borrow;
pub(crate) mod buffer;
mod claim;
pub(crate) mod device;
pub(crate) mod event;
pub(crate) mod history;
#[cfg(all(test, feature = "host"))]
mod order_tests;
pub(crate) mod stream;
mod timeline;
pub(crate) mod view;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No caller's code runs under these locks, so a panic cannot leave their contents half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
