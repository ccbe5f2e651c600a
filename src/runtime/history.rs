//! The uses of a GPU's buffer that may still be running, so that later ones can wait for them.
//!
//! Rust's borrows keep two calls that conflict from being made at once, but a borrow ends when the
//! call returns, and the work goes on. This carries the order of the calls over to the device.

use std::fmt;
use std::sync::{Arc, Mutex};

use crate::runtime::access::Access;
use crate::runtime::lock;
use crate::runtime::timeline::Timeline;
use crate::types::error::Result;

/// The separate ranges of reads, and as many of writes, that are kept for each stream. More are
/// merged, which may add a wait but loses none. Two let a stream work on both sides of another's part.
const RANGES: usize = 2;

/// From this many uses on, the list is cleared of completed ones before it grows. Only many
/// short-lived streams make it so long, so other programs never pay for asking the runtime.
const LONG: usize = 16;

pub(crate) struct History(Mutex<Vec<Use>>);

struct Use {
    access: Access,
    timeline: Arc<Timeline>,
    ticket: u64,
}

impl History {
    /// It has room for all that one stream can add.
    pub(super) fn new() -> Self {
        Self(Mutex::new(Vec::with_capacity(2 * RANGES)))
    }

    /// Makes a stream wait for the uses that conflict with its next.
    pub(super) fn order(&self, timeline: &Timeline, access: &Access) -> Result<()> {
        let uses = lock(&self.0);
        let mut conflicts = uses.iter().filter(|old| old.access.conflicts_with(access));
        conflicts.try_for_each(|old| timeline.follow(&old.timeline, old.ticket))
    }

    /// Adds a use whose work is on the stream.
    pub(super) fn add(&self, timeline: &Arc<Timeline>, mut access: Access) {
        let mut uses = lock(&self.0);
        // A query of an event would break a capture.
        if uses.len() >= LONG
            && uses.len() == uses.capacity()
            && timeline.is_capturing() == Ok(false)
        {
            uses.iter().for_each(|old| old.timeline.poll());
        }
        // Whoever would wait for an old use that this one covers and follows can wait for this.
        uses.retain(|old| {
            let replaced =
                access.covers(&old.access) && timeline.follows(&old.timeline, old.ticket);
            !replaced && !old.timeline.has_finished(old.ticket)
        });
        let alike = uses.iter().enumerate().filter(|(_, old)| {
            Arc::ptr_eq(&old.timeline, timeline) && old.access.writes == access.writes
        });
        if let Some(last) = alike.map(|(index, _)| index).nth(RANGES - 1) {
            access.absorb(&uses.remove(last).access);
        }
        // The ticket is taken last, so that it comes after each wait that `follows` relied on.
        uses.push(Use { access, timeline: timeline.clone(), ticket: timeline.take_ticket() });
    }

    /// Waits on the host for every use.
    pub(super) fn finish(&self) -> Result<()> {
        lock(&self.0).iter().try_for_each(|old| old.timeline.finish(old.ticket))
    }

    #[cfg(all(test, feature = "host"))]
    pub(super) fn len(&self) -> usize {
        lock(&self.0).len()
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History").finish_non_exhaustive()
    }
}
