//! The runtime's own copies, with which `trihip sweep` times other code than ours.
//! Not part of the stable surface.

use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::stream::Stream;
use crate::types::error::{Error, Result};

/// Makes a device this thread's, as vendor libraries expect.
pub fn bind_thread(device: &Device) -> Result<()> {
    device.backend().bind_thread()
}

/// The driver and its version.
pub fn driver(device: &Device) -> Result<String> {
    device.backend().driver()
}

/// Copies the first half of a buffer over the second, without waiting.
pub fn copy_half(stream: &Stream, buffer: &mut Buffer<u8>) -> Result<()> {
    let (first, half) = (owned(stream, buffer)?, buffer.len() / 2);
    // SAFETY: the halves are apart, and inside this device's allocation.
    let copy = || unsafe { stream.device().backend().copy(stream.raw, first + half, first, half) };
    stream.submit([&buffer.view_mut([2 * half])?.raw], copy)
}

/// Zeroes a buffer, without waiting.
pub fn clear(stream: &Stream, buffer: &mut Buffer<u8>) -> Result<()> {
    let (first, len) = (owned(stream, buffer)?, buffer.len());
    // SAFETY: these are the bytes of this device's allocation.
    let clear = || unsafe { stream.device().backend().clear(stream.raw, first, len) };
    stream.submit([&buffer.view_mut([len])?.raw], clear)
}

/// A vendor library's failure, as one of ours.
pub fn failure(device: &Device, call: &'static str, code: u32, message: String) -> Error {
    Error::Runtime { device: device.id().to_owned(), call, code, message }
}

fn owned(stream: &Stream, buffer: &Buffer<u8>) -> Result<usize> {
    if buffer.device() != stream.device() || buffer.is_empty() {
        return Err(Error::argument(
            "the buffer",
            buffer,
            "it must be memory of the stream's device",
        ));
    }
    Ok(buffer.as_ptr().expose_provenance())
}
