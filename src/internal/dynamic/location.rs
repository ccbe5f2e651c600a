//! Where another library's memory is.

use std::fmt;
use std::sync::OnceLock;

use crate::runtime::device::Device;
use crate::types::error::Result;

/// A device as a tensor library names it. It need not be present.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Host,
    Rocm(usize),
    Cuda(usize),
}

/// The devices opened so far form a list that only grows, so a call reads it with no lock.
struct Opened {
    location: Location,
    device: Device,
    next: OnceLock<Box<Opened>>,
}

impl Location {
    /// Opens the device, or finds it open without writing or parsing its name.
    pub fn device(self) -> Result<&'static Device> {
        static FIRST: OnceLock<Box<Opened>> = OnceLock::new();
        let mut slot = &FIRST;
        loop {
            let opened = match slot.get() {
                Some(opened) => opened,
                None => {
                    let device = Device::open(&self.to_string())?;
                    // Another thread may fill the slot first, with any device.
                    slot.get_or_init(|| {
                        Box::new(Opened { location: self, device, next: OnceLock::new() })
                    })
                }
            };
            if opened.location == self {
                return Ok(&opened.device);
            }
            slot = &opened.next;
        }
    }
}

/// As [`Device::open`] takes it.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => f.write_str("host"),
            Self::Rocm(ordinal) => write!(f, "rocm:{ordinal}"),
            Self::Cuda(ordinal) => write!(f, "cuda:{ordinal}"),
        }
    }
}
