//! Device memory.

use std::fmt;
use std::marker::PhantomData;

use crate::runtime::device::Device;
use crate::runtime::history::History;
use crate::runtime::view::{RawView, View, ViewMut};
use crate::types::element::Element;
use crate::types::error::{Error, Result};
use crate::types::layout::{IntoLayout, Layout, check_size};

/// Elements in one device's memory, made by [`Stream::upload`](crate::Stream::upload) or
/// [`Stream::zeros`](crate::Stream::zeros). Dropping it waits for the device's running work.
///
/// Its uses take effect in the order of the calls, whichever streams they are on: a read waits for
/// earlier writes, and a write for earlier reads and writes.
pub struct Buffer<T: Element> {
    device: Device,
    address: usize,
    len: usize,
    pub(super) history: History,
    element: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    /// The contents are whatever was there.
    pub(crate) fn allocate(device: &Device, len: usize) -> Result<Self> {
        check_size(len as u128, || "the length of the buffer".to_owned())?;
        let bytes = len.saturating_mul(size_of::<T>());
        if device.memory().is_some_and(|total| bytes as u64 > total) {
            return Err(Error::OutOfMemory { device: device.id().to_owned(), bytes });
        }
        let address = if len == 0 { 0 } else { device.backend().allocate(bytes)? };
        Ok(Self {
            device: device.clone(),
            address,
            len,
            history: History::new(),
            element: PhantomData,
        })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no element.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The device address of its first element, for another library to use while this lives.
    /// Such uses are the caller's to order.
    pub fn as_ptr(&self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.address)
    }

    /// Reads it as an array: give a shape for row-major order, or a [`Layout`].
    pub fn view(&self, layout: impl IntoLayout) -> Result<View<'_, T>> {
        self.raw_view(layout.into_layout()?).map(View::new)
    }

    /// The same, for an output.
    pub fn view_mut(&mut self, layout: impl IntoLayout) -> Result<ViewMut<'_, T>> {
        self.raw_view(layout.into_layout()?).map(ViewMut::new)
    }

    /// An output and inputs in the same buffer. It is an error if the output shares an element with
    /// an input; blocks or interleaved slices of one matrix do not.
    ///
    /// ```
    /// # use trihip::*;
    /// # let stream = Device::best()?.stream()?;
    /// let mut buffer = stream.upload(&[1, 2, 0, 0, 3, 4, 0, 0])?;
    /// let block = |columns| Layout::row_major([2, 4])?.narrow(1, columns);
    /// let (right, [left]) = buffer.views(block(2..4)?, [block(0..2)?])?;
    /// triu(left, right).run(&stream)?;
    /// assert_eq!(stream.download(&buffer)?, [1, 2, 1, 2, 3, 4, 0, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn views<const N: usize>(
        &mut self,
        output: Layout,
        inputs: [Layout; N],
    ) -> Result<(ViewMut<'_, T>, [View<'_, T>; N])> {
        let output = self.raw_view(output)?;
        for layout in &inputs {
            let input = self.raw_view(layout.clone())?;
            output
                .operand("the output")
                .placed()
                .check_apart_from(&input.operand("an input").placed())?;
        }
        let inputs = inputs.map(|layout| View::new(RawView { layout, ..output.clone() }));
        Ok((ViewMut::new(output), inputs))
    }

    fn raw_view(&self, layout: Layout) -> Result<RawView<'_>> {
        layout.check_within(self.len)?;
        let view = RawView::new(Some((&self.device, self.address)), T::DTYPE, layout);
        Ok(RawView { history: Some(&self.history), ..view })
    }
}

impl<T: Element> Drop for Buffer<T> {
    fn drop(&mut self) {
        if self.len > 0 {
            // The runtime's free may miss the work of a stream that has been destroyed. If this wait
            // fails, the free's own is all that is left to try.
            let _ = self.history.finish();
            // SAFETY: this owns the allocation, and no view outlives it.
            unsafe { self.device.backend().free(self.address, self.len * size_of::<T>()) }
        }
    }
}

impl<T: Element> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} {} on {})", self.len, T::DTYPE, self.device)
    }
}
