//! DLPack's tensors. The header takes these structs from `dlpack.h`.

#![allow(missing_docs, reason = "DLPack documents its fields")]

use std::ffi::c_void;

use trihip::DType;
use trihip::dynamic::{Location, Tensor, dtype_from_dlpack, dtype_to_dlpack};

use crate::status::trihip_status::{TRIHIP_BAD_TYPE, TRIHIP_UNAVAILABLE};
use crate::status::{Failure, Result, bad_argument, null};

#[repr(C)]
#[derive(Clone, Copy)]
pub struct DLDevice {
    device_type: u32,
    device_id: i32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct DLDataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

#[repr(C)]
pub struct DLTensor {
    data: *mut c_void,
    device: DLDevice,
    ndim: i32,
    dtype: DLDataType,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

// DLPack's sizes and strides are read in place, as `usize` and `isize`.
const _: () = assert!(size_of::<usize>() == size_of::<i64>());

impl DLDevice {
    pub(crate) fn location(self, name: &str) -> Result<Location> {
        let Self { device_type, device_id } = self;
        Location::from_dlpack(device_type, device_id).ok_or_else(|| Failure {
            status: TRIHIP_UNAVAILABLE,
            message: format!(
                "{name} has device type {device_type} and id {device_id}, but it must be the CPU, \
                 or an AMD or NVIDIA GPU"
            ),
        })
    }
}

impl DLDataType {
    pub(crate) fn of(dtype: DType) -> Self {
        let (code, bits) = dtype_to_dlpack(dtype);
        Self { code, bits, lanes: 1 }
    }

    fn dtype(self, name: &str) -> Result<DType> {
        let Self { code, bits, lanes } = self;
        dtype_from_dlpack(code, bits, lanes).ok_or_else(|| Failure {
            status: TRIHIP_BAD_TYPE,
            message: format!(
                "{name} has the DLPack type of code {code}, {bits} bits and {lanes} lanes, which \
                 trihip does not support"
            ),
        })
    }
}

// Only C makes a `DLTensor`, so one that is at hand meets the header's contract.
impl DLTensor {
    /// In a query, a tensor may have no memory yet.
    pub(crate) fn described(&self, name: &'static str, is_query: bool) -> Result<Tensor> {
        let (location, dtype, shape) =
            (self.device.location(name)?, self.dtype.dtype(name)?, self.shape(name)?);
        // SAFETY: if there are strides, there is one for each axis.
        let strides =
            (!self.strides.is_null()).then(|| unsafe { slice(self.strides.cast(), shape.len()) });
        let tensor = Tensor::placeholder(name, location, dtype, shape, strides);
        let first = match self.data.is_null() {
            true if is_query => return Ok(tensor),
            // An offset must not hide a null pointer from the crate's check.
            true => self.data,
            false => self.data.wrapping_byte_add(self.byte_offset as usize),
        };
        // SAFETY: the caller of the exported function vouches for the elements.
        Ok(unsafe { tensor.at(first) })
    }

    fn shape(&self, name: &str) -> Result<&[usize]> {
        let Ok(axes) = usize::try_from(self.ndim) else {
            return Err(bad_argument(format!("{name}'s ndim"), self.ndim, "it cannot be negative"));
        };
        // SAFETY: there is a size for each axis.
        unsafe { sizes(&format_args!("{name}'s shape"), self.shape, axes) }
    }
}

/// A list of sizes or positions.
///
/// # Safety
/// `first` is null, or points to `len` values.
pub(crate) unsafe fn sizes<'a>(
    name: &dyn std::fmt::Display,
    first: *const i64,
    len: usize,
) -> Result<&'a [usize]> {
    if len > 0 && first.is_null() {
        return Err(null(name));
    }
    // SAFETY: the caller vouches for them.
    let values = unsafe { slice(first, len) };
    if let Some(at) = values.iter().position(|&value| value < 0) {
        return Err(bad_argument(format!("{name}[{at}]"), values[at], "it cannot be negative"));
    }
    // SAFETY: the same, and values that are not negative have the bits of a `usize`.
    Ok(unsafe { slice(first.cast(), len) })
}

/// # Safety
/// `first` points to `len` values, or to anything if that is zero.
unsafe fn slice<'a, T>(first: *const T, len: usize) -> &'a [T] {
    // SAFETY: the caller vouches for them.
    if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, len) } }
}
