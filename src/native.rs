//! The runtime's own handles and copies, with which `trihip sweep` times other code than ours.
//! Not part of the stable surface.

use crate::buffer::Buffer;
use crate::device::Device;
use crate::element::Element;
use crate::error::{Error, Result};
use crate::stream::Stream;

/// The device address of a buffer's first element.
pub fn address<T: Element>(buffer: &Buffer<T>) -> usize {
    buffer.address
}

/// Makes the stream's device this thread's, as vendor libraries expect, and gives the `hipStream_t`
/// or `CUstream`.
pub fn adopt(stream: &Stream) -> Result<usize> {
    stream.device().backend().bind_thread().map(|()| stream.raw.0)
}

/// The driver and its version.
pub fn driver(device: &Device) -> Result<String> {
    device.backend().driver()
}

/// Copies the first half of a buffer over the second, without waiting.
pub fn copy_half(stream: &Stream, buffer: &mut Buffer<u8>) -> Result<()> {
    let (first, half) = (owned(stream, buffer)?, buffer.len() / 2);
    // SAFETY: the halves are apart, and inside this device's allocation.
    unsafe { stream.device().backend().copy(stream.raw, first + half, first, half) }
}

/// Zeroes a buffer, without waiting.
pub fn clear(stream: &Stream, buffer: &mut Buffer<u8>) -> Result<()> {
    // SAFETY: these are the bytes of this device's allocation.
    unsafe { stream.device().backend().clear(stream.raw, owned(stream, buffer)?, buffer.len()) }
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
    Ok(buffer.address)
}
