//! A Python array, shared through DLPack.

use std::ffi::c_void;
use std::ops::Deref;

use dlpark::DlpackFlags;
use dlpark::ffi::{DLDataType, DLDevice};
use dlpark::python::ImportedDlpack;
use pyo3::exceptions::PyException;
use pyo3::intern;
use pyo3::prelude::*;
use trihip::DType;
use trihip::dynamic::{Location, Tensor, dtype_from_dlpack};

use crate::errors::{HalfAligned, Result, wrong_type, wrong_value};
use crate::helpers::ARRAYS;
use crate::library::{self, Library, Object};
use crate::{dispatcher, dtypes};

pub struct Array<'py> {
    pub object: Object<'py>,
    pub library: &'static Library,
    tensor: Tensor,
    /// It keeps the memory alive.
    _shared: ImportedDlpack,
}

impl Deref for Array<'_> {
    type Target = Tensor;

    fn deref(&self) -> &Tensor {
        &self.tensor
    }
}

/// The array's memory, with its type if it was shared as integers of the same size.
fn share(library: &Library, name: &str, array: &Object) -> Result<(ImportedDlpack, Option<DType>)> {
    let py = array.py();
    match library.share(array) {
        Ok(shared) => Ok((shared, None)),
        Err(failure) if failure.is_instance_of::<PyException>(py) => {
            if library.kind == library::Kind::PyTorch {
                dispatcher::check_unusual(array)?;
            }
            let arguments = (name, array, failure.value(py).to_string());
            let (bits, dtype): (Object, String) =
                ARRAYS.get(py)?.call_method1("stand_in", arguments)?.extract()?;
            Ok((library.share(&bits)?, dtypes::from_name(&dtype)))
        }
        Err(interrupt) => Err(interrupt.into()),
    }
}

/// Whether an address or a stride, in bytes, suits a complex number's parts but not the whole.
fn is_half_aligned(dtype: DType, bytes: usize) -> bool {
    dtype.is_complex() && bytes % dtype.size() == dtype.size() / 2
}

/// CuPy's DLPack strides cannot be trusted. It divides those in bytes as if they were unsigned, and
/// drops any remainder.
fn cupy_strides(name: &str, array: &Object, dtype: DType, shape: &[usize]) -> Result<Vec<isize>> {
    let strides = array.getattr(intern!(array.py(), "strides"))?;
    let size = dtype.size() as isize;
    let in_elements = |axis: usize| {
        let bytes: isize = strides.get_item(axis)?.extract()?;
        if bytes % size == 0 || shape[axis] == 1 || shape.contains(&0) {
            return Ok(bytes / size);
        }
        match is_half_aligned(dtype, bytes.unsigned_abs()) {
            true => Err(HalfAligned::new_err(array.clone().unbind()).into()),
            false => wrong_type(format!(
                "{name} has strides of {strides} bytes, but each must be a multiple of {size}"
            )),
        }
    };
    (0..shape.len()).map(in_elements).collect()
}

impl<'py> Array<'py> {
    pub fn new(name: &'static str, object: &Object<'py>) -> Result<Self> {
        Self::of_library(name, Library::of(name, object)?, object)
    }

    pub fn of_library(
        name: &'static str,
        library: &'static Library,
        object: &Object<'py>,
    ) -> Result<Self> {
        library.check_state(name, object)?;
        let array = Self::of_memory(name, library, object)?;
        if array.dtype().is_complex()
            && let Some(stored) = library.unconjugated(object)?
        {
            let array = Self::of_memory(name, library, &stored)?;
            return Self { object: object.clone(), tensor: array.tensor.conjugate(true), ..array }
                .aligned();
        }
        array.aligned()
    }

    fn of_memory(
        name: &'static str,
        library: &'static Library,
        object: &Object<'py>,
    ) -> Result<Self> {
        let (shared, own_type) = share(library, name, object)?;
        let attribute = |which: &str| object.getattr(which).map(|value| value.to_string());
        let described =
            shared.validate().and_then(|tensor| Ok((tensor.strides_or_compact()?, tensor)));
        let (strides, described) = described.or_else(|error| {
            wrong_value(format!("{name} has a bad DLPack description: {error}"))
        })?;
        let DLDataType { code, bits, lanes } = described.dtype();
        let Some(dtype) = own_type.or(dtype_from_dlpack(code.0, bits, lanes)) else {
            let dtype = attribute("dtype")?;
            return wrong_type(format!("{name} has type {dtype}, which trihip does not support"));
        };
        let DLDevice { device_type, device_id } = described.device();
        let Some(location) = Location::from_dlpack(device_type.0, device_id) else {
            let device = attribute("device")?;
            return wrong_value(format!(
                "{name} is on {device}, but it must be on the CPU, or an AMD or NVIDIA GPU"
            ));
        };
        // The description is valid, so no size is negative.
        let shape: &[usize] = bytemuck::cast_slice(described.shape());
        let tensor =
            |strides: &[isize]| Tensor::placeholder(name, location, dtype, shape, Some(strides));
        let tensor = match library.kind {
            library::Kind::CuPy => tensor(&cupy_strides(name, object, dtype, shape)?),
            _ => tensor(bytemuck::cast_slice(&strides)),
        };
        let first: *mut c_void = described.data_ptr().cast_mut();
        // SAFETY: its library vouches for the elements, and says below whether they may be written.
        // It frees and reuses memory in the order of its current stream, which operations go on.
        let tensor =
            unsafe { tensor.at(first.wrapping_byte_add(described.byte_offset() as usize)) };
        let flags = DlpackFlags::READ_ONLY | DlpackFlags::IS_COPIED;
        let tensor = tensor.read_only(shared.flags().intersects(flags));
        Ok(Self { object: object.clone(), library, tensor, _shared: shared })
    }

    fn aligned(self) -> Result<Self> {
        let first = self.address().unwrap_or(0);
        match is_half_aligned(self.dtype(), first) && !self.shape().contains(&0) {
            true => Err(HalfAligned::new_err(self.object.unbind()).into()),
            false => Ok(self),
        }
    }

    /// A new array of its library, on its device.
    pub fn sibling(&self, name: &'static str, dtype: DType, shape: &[usize]) -> Result<Self> {
        let py = self.object.py();
        let dtype = match dtype == self.dtype() {
            true => self.object.getattr(intern!(py, "dtype"))?,
            false => self.library.type_object(py, dtype)?,
        };
        // It is new, and so has no state to check.
        let array =
            Self::of_memory(name, self.library, &self.library.empty(&self.object, shape, &dtype)?)?;
        Self { tensor: array.tensor.newly_allocated(), ..array }.aligned()
    }

    /// What its library means by `dtype`, which is the argument `name`.
    pub fn type_named(&self, name: &str, dtype: &Object<'py>) -> Result<DType> {
        let py = dtype.py();
        let arguments = (name, self.library.module(py), dtype);
        let found = ARRAYS.get(py)?.call_method1(intern!(py, "type_name"), arguments)?;
        match dtypes::from_name(found.extract()?) {
            Some(dtype) => Ok(dtype),
            None => wrong_type(format!("{name} is {found}, which trihip does not support")),
        }
    }
}
