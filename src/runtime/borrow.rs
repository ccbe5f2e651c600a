//! Views of memory that another library owns.

use std::ffi::c_void;

use crate::runtime::device::Device;
use crate::runtime::view::{DynView, DynViewMut, RawView, View, ViewMut};
use crate::types::dtype::DType;
use crate::types::element::Element;
use crate::types::error::{Error, Result};
use crate::types::layout::Layout;

impl<'a> RawView<'a> {
    pub(crate) fn borrowed(
        dtype: DType,
        device: &'a Device,
        first: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        let refuse = |rule: String| Error::Argument {
            name: "the pointer",
            value: format!("{first:#x}"),
            rule,
        };
        let layout = Layout::new(shape, strides, 0)?;
        let Some((low, high)) = layout.extent() else {
            return Ok(Self::new(Some((device, 0)), dtype, layout));
        };
        let size = dtype.size();
        if first == 0 || !first.is_multiple_of(size) {
            return Err(refuse(format!(
                "it must be a multiple of {size}, the size of {dtype}, and not null"
            )));
        }
        let [base, end] =
            [low, high + 1].map(|at| first.checked_add_signed(at as isize * size as isize));
        let Some((base, _)) = base.zip(end) else {
            return Err(refuse(format!(
                "a view of {layout} must not pass an end of the address space"
            )));
        };
        // The offset counts from the lowest element, so that slicing cannot make it negative.
        let layout = if low < 0 { Layout::new(shape, strides, -low as usize)? } else { layout };
        Ok(Self::new(Some((device, base)), dtype, layout))
    }
}

impl<'a, T: Element> View<'a, T> {
    /// Borrows another library's memory. `first` points to the element whose indices are all zero,
    /// and must be aligned to the element's size. The strides count elements.
    ///
    /// # Safety
    /// - Every element of the view lies in one allocation that `device` can read.
    /// - From when an operation on the view is run until its stream has finished it, or the last
    ///   replay of a graph that captured it, the allocation stays alive, and nothing else writes
    ///   the elements unless the stream orders it.
    ///
    /// Memory between the elements may be read, and its value is not used. So may the aligned 16
    /// bytes in which the view starts, on a GPU. Uses on different streams are not ordered, as a
    /// [`Buffer`](crate::Buffer)'s are: order them with an [`Event`](crate::Event).
    ///
    /// ```
    /// # use trihip::*;
    /// let (device, values, mut masked) = (Device::open("host")?, [1, 2, 3, 4], [9; 4]);
    /// // SAFETY: the arrays are the host's, and outlive the wait below.
    /// let (input, output) = unsafe {(
    ///     View::from_raw(&device, values.as_ptr(), &[2, 2], &[1, 2])?,
    ///     ViewMut::from_raw(&device, masked.as_mut_ptr(), &[2, 2], &[2, 1])?,
    /// )};
    /// let stream = device.stream()?;
    /// triu(input, output).run(&stream)?;
    /// stream.synchronize()?;
    /// assert_eq!(masked, [1, 3, 0, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub unsafe fn from_raw(
        device: &'a Device,
        first: *const T,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        RawView::borrowed(T::DTYPE, device, first.expose_provenance(), shape, strides)
            .map(Self::new)
    }
}

impl<'a, T: Element> ViewMut<'a, T> {
    /// As [`View::from_raw`], for an output.
    ///
    /// # Safety
    /// The same, and over that time nothing else reads the elements either, unless the stream orders
    /// it. `device` can write them. An input of the same operation may overlap the view: that is
    /// refused, or where the two are the same elements of a mask or a solve, done in place.
    pub unsafe fn from_raw(
        device: &'a Device,
        first: *mut T,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        RawView::borrowed(T::DTYPE, device, first.expose_provenance(), shape, strides)
            .map(Self::new)
    }
}

impl<'a> DynView<'a> {
    /// As [`View::from_raw`], for elements of `dtype`.
    ///
    /// # Safety
    /// The same.
    pub unsafe fn from_raw_as(
        dtype: DType,
        device: &'a Device,
        first: *const c_void,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        RawView::borrowed(dtype, device, first.expose_provenance(), shape, strides).map(Self::new)
    }
}

impl<'a> DynViewMut<'a> {
    /// As [`ViewMut::from_raw`], for elements of `dtype`.
    ///
    /// # Safety
    /// The same.
    pub unsafe fn from_raw_as(
        dtype: DType,
        device: &'a Device,
        first: *mut c_void,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        RawView::borrowed(dtype, device, first.expose_provenance(), shape, strides).map(Self::new)
    }
}
