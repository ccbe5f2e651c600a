//! Points in a stream's work, for which other streams and the host can wait.

use std::fmt;
use std::sync::Arc;

use crate::runtime::stream::Stream;
use crate::runtime::timeline::{Marker, Timeline};
use crate::types::error::{Error, Result};

/// The work that was on a stream when [`Stream::record_event`] was called. It may outlive the stream.
///
/// A [`Buffer`](crate::Buffer) needs none, as its uses are ordered already. Events order borrowed
/// memory, and let the host wait for a part of a stream's work.
///
/// ```
/// # use trihip::*;
/// let device = Device::best()?;
/// let (first, second) = (device.stream()?, device.stream()?);
/// let mut matrix = first.upload(&[1, 2, 3, 4])?;
/// triu_in_place(matrix.view_mut([2, 2])?).run(&first)?;
/// let masked = first.record_event()?;
/// second.wait_event(&masked)?;
/// second.synchronize()?;
/// assert!(masked.is_complete()?);
/// # Ok::<(), Error>(())
/// ```
pub struct Event {
    timeline: Arc<Timeline>,
    marker: Marker,
}

impl Stream {
    /// An event that completes when the work now on this stream has finished.
    pub fn record_event(&self) -> Result<Event> {
        let timeline = self.timeline();
        Ok(Event { marker: timeline.record()?, timeline: timeline.clone() })
    }

    /// Makes this stream's later work wait for an event of the same device. The host does not wait.
    pub fn wait_event(&self, event: &Event) -> Result<()> {
        let (found, expected) = (event.timeline.device(), self.device());
        if found != expected {
            let (found, expected) = (found.id().into(), expected.id().into());
            return Err(Error::WrongDevice { operand: "the event", found, expected });
        }
        self.timeline().wait(&event.timeline, &event.marker)
    }
}

impl Event {
    /// Waits on the host until it is complete.
    pub fn synchronize(&self) -> Result<()> {
        self.timeline.synchronize_to(&self.marker)
    }

    /// Whether its work has finished. This does not wait.
    pub fn is_complete(&self) -> Result<bool> {
        self.timeline.has_reached(&self.marker)
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event(on {})", self.timeline.device())
    }
}
