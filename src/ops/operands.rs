//! An operation's views as one list, so that the code that checks and launches them is compiled once.

use smallvec::SmallVec;

use crate::runtime::device::Device;
use crate::runtime::view::{MAX_OPERANDS, Named};
use crate::types::error::Result;

pub(super) type List<'a> = SmallVec<[Named<'a>; MAX_OPERANDS]>;

pub(super) fn check_on(operands: &[Named], device: &Device) -> Result<()> {
    operands.iter().try_for_each(|(name, view)| view.check_on(name, device))
}
