//! The runtime's own copies, with which `trihip sweep` times other code than ours, and the
//! bytes in which the program keeps operands of any type. Not part of the stable surface.

use crate::reference::Comparison;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::stream::Stream;
use crate::runtime::view::{DynView, DynViewMut, RawView};
use crate::types::dtype::DType;
use crate::types::error::{Error, Result};
use crate::types::layout::{Layout, MAX_ELEMENTS};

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

/// The bytes for `len` elements, which are not yet written.
pub fn room_for(stream: &Stream, dtype: DType, len: usize) -> Result<Buffer<u8>> {
    match len.saturating_mul(dtype.size()) {
        bytes if bytes as u64 > MAX_ELEMENTS => {
            Err(Error::OutOfMemory { device: stream.device().id().to_owned(), bytes })
        }
        bytes => Buffer::allocate(stream.device(), bytes),
    }
}

/// Host memory for a download of `bytes`, which may be more than the host has.
pub fn host_words(bytes: usize) -> Result<Vec<u64>> {
    bytemuck::try_zeroed_vec(bytes.div_ceil(8))
        .map_err(|()| Error::OutOfMemory { device: "host".to_owned(), bytes })
}

/// Reads a buffer as elements of `dtype`. Every allocation is aligned for any type.
pub fn view_as<'a>(bytes: &'a Buffer<u8>, dtype: DType, layout: &Layout) -> Result<DynView<'a>> {
    retyped(bytes.view([bytes.len()])?.raw, dtype, layout).map(DynView::new)
}

/// The same, for an output.
pub fn view_mut_as<'a>(
    bytes: &'a mut Buffer<u8>,
    dtype: DType,
    layout: &Layout,
) -> Result<DynViewMut<'a>> {
    let len = bytes.len();
    retyped(bytes.view_mut([len])?.raw, dtype, layout).map(DynViewMut::new)
}

fn retyped<'a>(bytes: RawView<'a>, dtype: DType, layout: &Layout) -> Result<RawView<'a>> {
    layout.check_within(bytes.layout.len() / dtype.size())?;
    Ok(RawView { dtype, layout: layout.clone(), ..bytes })
}

/// The same outcome, with its examples' values converted.
pub fn map_values<T, U>(comparison: Comparison<T>, convert: impl Fn(T) -> U) -> Comparison<U> {
    comparison.map(convert)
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
