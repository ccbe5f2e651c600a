//! Scratch memory that the caller lends to one call.
//!
//! A planner that could use some lays out its arrays from offset zero, and states the total as a
//! [`Request`]. That depends on the problem and the device alone. So a call has two plans, one with
//! a workspace and one without, and no result depends on a workspace's size or address.

use std::fmt;

use super::Operand;
use crate::types::error::{Error, Result, WORKSPACE};

/// Offset zero is at a multiple of this, as a GPU allocation is.
pub(super) const ALIGNMENT: u64 = 256;

/// The memory that was lent.
#[derive(Clone, Copy)]
pub(crate) struct Workspace {
    address: u64,
    bytes: u64,
}

/// What a call can use.
#[derive(Clone, Copy, Debug)]
pub(super) struct Request {
    /// With room to align any address.
    pub bytes: u64,
    /// It follows "to" in the plan's text.
    purpose: &'static str,
    granted: bool,
    /// What would happen without it, if the call cannot do without.
    required: Option<&'static str>,
}

impl Workspace {
    /// It must be checked to have no gaps before it is planned with.
    pub(crate) fn new(operand: &Operand) -> Self {
        let [address, end] = operand.addresses();
        Self { address, bytes: end - address }
    }

    /// A piece of one that was granted, for a step of the call.
    pub(super) fn at(address: u64, bytes: u64) -> Self {
        Self { address, bytes }
    }
}

impl Request {
    pub(super) fn new(bytes: u64, purpose: &'static str) -> Self {
        Self { bytes: bytes + ALIGNMENT - 1, purpose, granted: false, required: None }
    }

    pub(super) fn required(self, otherwise: &'static str) -> Self {
        Self { required: Some(otherwise), ..self }
    }

    pub(super) fn is_required(&self) -> bool {
        self.required.is_some()
    }

    pub(super) fn check_granted(&self) -> Result<()> {
        let Self { bytes, purpose, granted: false, required: Some(otherwise) } = self else {
            return Ok(());
        };
        let rule = format!("this call needs one of {bytes} bytes, to {purpose}, or {otherwise}");
        Err(Error::Argument { name: WORKSPACE, value: "not given".to_owned(), rule })
    }

    /// The address of offset zero.
    pub(super) fn grant(&mut self, workspace: Workspace) -> Result<u64> {
        if workspace.bytes < self.bytes {
            let (bytes, needed) = (workspace.bytes as usize, self.bytes as usize);
            return Err(Error::WorkspaceTooSmall { bytes, needed });
        }
        self.granted = true;
        Ok(workspace.address.next_multiple_of(ALIGNMENT))
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { bytes, purpose, granted, required } = self;
        match granted {
            true => write!(f, "{bytes} bytes, to {purpose}"),
            false if required.is_some() => {
                write!(f, "none; one of {bytes} bytes is needed, to {purpose}")
            }
            false => write!(f, "none; one of {bytes} bytes would help, to {purpose}"),
        }
    }
}
