//! Devices, their streams and their memory, on any backend.

pub(crate) mod borrow;
pub(crate) mod buffer;
pub(crate) mod device;
pub(crate) mod stream;
pub(crate) mod view;
