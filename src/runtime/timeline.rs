//! How far a stream has come, and how one stream waits for another.
//!
//! Each use of a buffer takes a ticket from its stream, once its work is queued. Tickets count up
//! from 1, so an event that is recorded now comes after every ticket given so far. Nothing is
//! therefore recorded until someone has to wait, and work that stays on one stream needs no event.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use crate::backend::{RawEvent, RawStream};
use crate::runtime::device::Device;
use crate::runtime::lock;
use crate::types::error::Result;

/// The streams whose waits a timeline remembers. It bounds the memory where streams come and go,
/// and is more than a GPU has hardware queues. Forgetting one only repeats a wait.
const REMEMBERED_WAITS: usize = 64;

/// The part of a stream that buffers and events refer to. It outlives the stream.
pub(super) struct Timeline {
    /// Never used again, as the runtime's handles are.
    id: u64,
    device: Device,
    /// Dangling once `closed`.
    stream: RawStream,
    /// The last ticket given.
    issued: AtomicU64,
    /// The host has seen the work finish up to this ticket.
    finished: AtomicU64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    closed: bool,
    /// The last event recorded for a buffer's sake. It serves all who wait for its tickets.
    latest: Option<Arc<Marker>>,
    /// Other timelines' ids, and the ticket of each up to which this stream has waited.
    waits: VecDeque<(u64, u64)>,
}

/// One of the runtime's events. It is recorded once.
pub(super) struct Marker {
    device: Device,
    event: RawEvent,
    /// The last ticket that it comes after.
    ticket: u64,
}

impl Timeline {
    pub fn new(device: &Device, stream: RawStream) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, SeqCst),
            device: device.clone(),
            stream,
            issued: AtomicU64::new(0),
            finished: AtomicU64::new(0),
            state: Mutex::default(),
        }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// A ticket for all that is on the stream now.
    pub fn take_ticket(&self) -> u64 {
        self.issued.fetch_add(1, SeqCst) + 1
    }

    pub fn has_finished(&self, ticket: u64) -> bool {
        self.finished.load(SeqCst) >= ticket
    }

    /// Whether work that is put on this stream now is sure to run after `other`'s ticket.
    pub fn follows(&self, other: &Self, ticket: u64) -> bool {
        self.id == other.id
            || other.has_finished(ticket)
            || lock(&self.state).waits.iter().any(|&(id, to)| id == other.id && to >= ticket)
    }

    /// Makes it so, unless a graph is being captured: its work runs only when it is replayed, and a
    /// wait across the edge of a capture would break it.
    pub fn follow(&self, other: &Self, ticket: u64) -> Result<()> {
        if self.follows(other, ticket) || self.is_capturing()? {
            return Ok(());
        }
        other.marker_after(ticket)?.map_or(Ok(()), |marker| self.wait(other, &marker))
    }

    /// Waits on the host for a ticket.
    pub fn finish(&self, ticket: u64) -> Result<()> {
        self.marker_after(ticket)?.map_or(Ok(()), |marker| self.synchronize_to(&marker))
    }

    /// Runs `wait`, which returns when the stream's work has finished, and takes note of that.
    pub fn drain(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        // Read first, since other threads may add work during the wait.
        let ticket = self.issued.load(SeqCst);
        wait()?;
        self.finished.fetch_max(ticket, SeqCst);
        Ok(())
    }

    /// Records an event on the stream, which must be open.
    pub fn record(&self) -> Result<Marker> {
        // A captured event is a part of the graph, and says nothing of the stream's own work.
        let ticket = if self.is_capturing()? { 0 } else { self.issued.load(SeqCst) };
        let event = self.device.backend().record_event(self.stream)?;
        Ok(Marker { device: self.device.clone(), event, ticket })
    }

    /// Makes the stream, which must be open, wait for a marker of `other`.
    pub fn wait(&self, other: &Self, marker: &Marker) -> Result<()> {
        self.device.backend().wait_event(self.stream, marker.event)?;
        let waits = &mut lock(&self.state).waits;
        if let Some((_, to)) = waits.iter_mut().find(|(id, _)| *id == other.id) {
            *to = marker.ticket.max(*to);
            return Ok(());
        }
        if waits.len() == REMEMBERED_WAITS {
            waits.pop_front();
        }
        waits.push_back((other.id, marker.ticket));
        Ok(())
    }

    pub fn synchronize_to(&self, marker: &Marker) -> Result<()> {
        self.device.backend().synchronize_event(marker.event)?;
        self.finished.fetch_max(marker.ticket, SeqCst);
        Ok(())
    }

    pub fn has_reached(&self, marker: &Marker) -> Result<bool> {
        let complete = self.device.backend().query_event(marker.event)?;
        if complete {
            self.finished.fetch_max(marker.ticket, SeqCst);
        }
        Ok(complete)
    }

    /// Asks the runtime whether the last recorded event has completed, for `has_finished` to know.
    pub fn poll(&self) {
        let latest = lock(&self.state).latest.clone();
        // After a failure the work only goes on counting as unfinished.
        let _ = latest.map(|marker| self.has_reached(&marker));
    }

    /// Of a stream that is open.
    pub fn is_capturing(&self) -> Result<bool> {
        self.device.backend().is_capturing(self.stream)
    }

    /// Gives up the stream's handle. Unfinished work is waited for, or else left with an event.
    pub fn close(&self, may_wait: bool) {
        let ticket = self.issued.load(SeqCst);
        if !self.has_finished(ticket) && (may_wait || self.marker_after(ticket).is_err()) {
            // It fails only if the device has, and then its work no longer runs.
            let _ = self.drain(|| self.device.backend().synchronize(self.stream));
        }
        let mut state = lock(&self.state);
        state.closed = true;
        if state.latest.as_ref().is_none_or(|marker| marker.ticket < ticket) {
            // Finished or captured: there is nothing that buffers could wait for.
            self.finished.fetch_max(ticket, SeqCst);
        }
    }

    /// An event after a ticket, or none if its work has finished or a graph is being captured.
    fn marker_after(&self, ticket: u64) -> Result<Option<Arc<Marker>>> {
        // The lock keeps the stream from closing while its handle is in use.
        let mut state = lock(&self.state);
        if self.has_finished(ticket) {
            return Ok(None);
        }
        if state.latest.as_ref().is_none_or(|marker| marker.ticket < ticket) {
            if state.closed || self.is_capturing()? {
                return Ok(None);
            }
            state.latest = Some(Arc::new(self.record()?));
        }
        Ok(state.latest.clone())
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        // SAFETY: this owns the event.
        unsafe { self.device.backend().destroy_event(self.event) }
    }
}
