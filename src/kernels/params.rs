//! Any kernel's parameters, ready for a launch.

use std::ffi::c_void;
use std::mem::MaybeUninit;

/// Room for the largest struct of hip/abi, as `new` asserts. A box would allocate on every call.
pub(crate) struct Params(MaybeUninit<[u64; 202]>);

impl Params {
    #[inline]
    pub(crate) fn new<P: Copy>(params: P) -> Self {
        const { assert!(size_of::<P>() <= size_of::<Self>() && align_of::<P>() <= align_of::<Self>()) };
        let mut room = Self(MaybeUninit::uninit());
        // SAFETY: the room is large enough and aligned, as just asserted.
        unsafe { room.0.as_mut_ptr().cast::<P>().write(params) };
        room
    }

    pub(crate) fn as_ptr(&self) -> *const c_void {
        self.0.as_ptr().cast()
    }
}
