//! Any kernel's parameters, ready for a launch.

use std::any::Any;
use std::ffi::c_void;

/// A struct of hip/abi. Some are over a kilobyte, and one allocation takes less time than moving
/// that through each of the planner's returns.
pub(crate) struct Params(Box<dyn Any>);

impl Params {
    #[inline]
    pub(crate) fn new<P: Copy + 'static>(params: P) -> Self {
        Self(Box::new(params))
    }

    pub(crate) fn as_ptr(&self) -> *const c_void {
        std::ptr::from_ref(&*self.0).cast()
    }
}
