//! Keeps the host's calls from running at once where their memory interleaves.
//!
//! A call on the host has finished when it returns, so Rust's borrows order all that share an
//! element. But a kernel may read the gaps between its view's elements, and after `split_at` these
//! can be another thread's output. On a CPU that is a data race even if the value is not used.

use std::sync::{Condvar, Mutex, PoisonError};

use crate::runtime::access::Access;
use crate::runtime::lock;

/// One table serves all host devices, since they share the process's memory.
static CLAIMS: Mutex<Claims> = Mutex::new(Claims { next: 0, held: Vec::new(), waiting: 0 });
static RELEASED: Condvar = Condvar::new();

struct Claims {
    next: u64,
    /// Of the calls that run or wait, each with its call's number.
    held: Vec<(u64, Access)>,
    waiting: usize,
}

/// A call's right to its memory, until this is dropped.
pub(super) struct Claim(u64);

impl Claim {
    /// Waits for the earlier calls that conflict. As none waits for a later one, none waits for ever.
    pub fn new<'a>(accesses: impl Iterator<Item = &'a Access> + Clone) -> Self {
        let mut claims = lock(&CLAIMS);
        let number = claims.next;
        claims.next += 1;
        claims.held.extend(accesses.clone().map(|access| (number, access.clone())));
        let blocks = |(earlier, held): &(u64, Access)| {
            *earlier < number && accesses.clone().any(|access| access.conflicts_with(held))
        };
        while claims.held.iter().any(blocks) {
            claims.waiting += 1;
            claims = RELEASED.wait(claims).unwrap_or_else(PoisonError::into_inner);
            claims.waiting -= 1;
        }
        Self(number)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut claims = lock(&CLAIMS);
        claims.held.retain(|(number, _)| *number != self.0);
        // Notifying is a system call even when nobody waits.
        if claims.waiting > 0 {
            RELEASED.notify_all();
        }
    }
}
