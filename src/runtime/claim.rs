//! Keeps the host's calls from running at once where their memory interleaves.
//!
//! A call on the host has finished when it returns, so Rust's borrows order all that share an
//! element. But a kernel may read the gaps between its view's elements, and after `split_at` these
//! can be another thread's output. On a CPU that is a data race even if the value is not used.

use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::ThreadId;

use crate::backend::fork::PerProcess;
use crate::backend::interrupt;
use crate::runtime::access::Access;
use crate::runtime::lock;
use crate::types::error::Result;

/// One table serves all host devices, since they share the process's memory.
static TABLE: PerProcess<Table> = PerProcess::new();

#[derive(Default)]
struct Table {
    claims: Mutex<Claims>,
    released: Condvar,
}

#[derive(Default)]
struct Claims {
    next: u64,
    /// Of the calls that run or wait, each with its call's number.
    held: Vec<(u64, ThreadId, Access)>,
    waiting: usize,
}

/// A call's right to its memory, until this is dropped.
pub(super) struct Claim(u64, &'static Table);

impl Claim {
    /// Waits for the earlier calls that conflict. As none waits for a later one, none waits for ever.
    pub fn new<'a>(accesses: impl Iterator<Item = &'a Access> + Clone) -> Result<Self> {
        let (table, thread) = (TABLE.get(), std::thread::current().id());
        let mut claims = lock(&table.claims);
        let claim = Self(claims.next, table);
        claims.next += 1;
        claims.held.extend(accesses.clone().map(|access| (claim.0, thread, access.clone())));
        let blocks = |(number, _, held): &(u64, ThreadId, Access)| {
            *number < claim.0 && accesses.clone().any(|access| access.conflicts_with(held))
        };
        while claims.held.iter().any(blocks) {
            // A signal handler runs inside the call that it interrupts, which cannot end before it.
            if claims.held.iter().any(|&(number, owner, _)| number < claim.0 && owner == thread) {
                drop(claims);
                return Err(interrupt::failure(
                    "a signal handler used memory that a call is using",
                ));
            }
            claims.waiting += 1;
            let waited = table.released.wait_timeout(claims, interrupt::PERIOD);
            waited.unwrap_or_else(PoisonError::into_inner).0.waiting -= 1;
            interrupt::check()?;
            claims = lock(&table.claims);
        }
        Ok(claim)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let Self(own, table) = *self;
        let mut claims = lock(&table.claims);
        claims.held.retain(|(number, ..)| *number != own);
        // Notifying is a system call even when nobody waits.
        if claims.waiting > 0 {
            table.released.notify_all();
        }
    }
}
