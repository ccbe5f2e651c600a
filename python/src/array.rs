//! A Python array, shared through DLPack.

use std::ffi::c_void;
use std::sync::{Mutex, PoisonError};

use dlpark::DlpackFlags;
use dlpark::ffi::{DLDevice, DLDeviceType as Kind};
use dlpark::python::ImportedDlpack;
use pyo3::exceptions::PyException;
use pyo3::intern;
use pyo3::prelude::*;
use trihip::{DType, Device, DynView, DynViewMut};

use crate::errors::{HalfAligned, Result, wrong_type, wrong_value};
use crate::helpers::ARRAYS;
use crate::library::{self, Library, Object};
use crate::{dispatcher, dtypes};

#[derive(Clone, Copy, PartialEq)]
pub enum Location {
    Host,
    Rocm(usize),
    Cuda(usize),
}

pub struct Array<'py> {
    pub name: &'static str,
    pub object: Object<'py>,
    pub library: &'static Library,
    pub location: Location,
    pub dtype: DType,
    pub shape: Vec<usize>,
    strides: Vec<isize>,
    /// The element whose indices are all zero.
    pub first: *mut c_void,
    pub conjugate: bool,
    /// It keeps the memory alive.
    shared: ImportedDlpack,
}

impl Location {
    fn of(DLDevice { device_type, device_id }: DLDevice) -> Option<Self> {
        let ordinal = usize::try_from(device_id).ok();
        match device_type {
            Kind::CPU | Kind::CUDAHOST | Kind::ROCMHOST => Some(Self::Host),
            Kind::ROCM => ordinal.map(Self::Rocm),
            Kind::CUDA | Kind::CUDAMANAGED => ordinal.map(Self::Cuda),
            _ => None,
        }
    }

    /// As `Device::open` takes it.
    pub fn id(self) -> String {
        match self {
            Self::Host => "host".to_owned(),
            Self::Rocm(ordinal) => format!("rocm:{ordinal}"),
            Self::Cuda(ordinal) => format!("cuda:{ordinal}"),
        }
    }

    /// It is remembered, so that a call need not write and parse its name.
    pub fn device(self) -> Result<Device> {
        static OPENED: Mutex<Vec<(Location, Device)>> = Mutex::new(Vec::new());
        let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, device)) = opened.iter().find(|(location, _)| *location == self) {
            return Ok(device.clone());
        }
        let device = Device::open(&self.id())?;
        opened.push((self, device.clone()));
        Ok(device)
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
        if array.dtype.is_complex()
            && let Some(stored) = library.unconjugated(object)?
        {
            let array = Self::of_memory(name, library, &stored)?;
            return Self { object: object.clone(), conjugate: true, ..array }.aligned();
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
        let described = shared.validate().and_then(|tensor| {
            let strides = tensor.strides_or_compact()?.iter().map(|&s| s as isize).collect();
            Ok((tensor, strides))
        });
        let (tensor, strides) = described.or_else(|error| {
            wrong_value(format!("{name} has a bad DLPack description: {error}"))
        })?;
        let Some(dtype) = own_type.or(dtypes::from_dlpack(tensor.dtype())) else {
            let dtype = attribute("dtype")?;
            return wrong_type(format!("{name} has type {dtype}, which trihip does not support"));
        };
        let Some(location) = Location::of(tensor.device()) else {
            let device = attribute("device")?;
            return wrong_value(format!(
                "{name} is on {device}, but it must be on the CPU, or an AMD or NVIDIA GPU"
            ));
        };
        let shape = tensor.shape().iter().map(|&size| size as usize).collect();
        let first = tensor.data_ptr().cast_mut().wrapping_byte_add(tensor.byte_offset() as usize);
        let object = object.clone();
        let mut array = Self {
            name,
            object,
            library,
            location,
            dtype,
            shape,
            strides,
            first,
            conjugate: false,
            shared,
        };
        if library.kind == library::Kind::CuPy {
            array.take_strides_in_bytes()?;
        }
        Ok(array)
    }

    fn aligned(self) -> Result<Self> {
        match self.is_half_aligned(self.first.addr()) && !self.shape.contains(&0) {
            true => Err(HalfAligned::new_err(self.object.unbind()).into()),
            false => Ok(self),
        }
    }

    /// Whether an address or a stride, in bytes, suits a complex number's parts but not the whole.
    fn is_half_aligned(&self, bytes: usize) -> bool {
        self.dtype.is_complex() && bytes % self.dtype.size() == self.dtype.size() / 2
    }

    /// CuPy's DLPack strides cannot be trusted. It divides those in bytes as if they were unsigned,
    /// and drops any remainder.
    fn take_strides_in_bytes(&mut self) -> Result<()> {
        let strides = self.object.getattr(intern!(self.object.py(), "strides"))?;
        let size = self.dtype.size() as isize;
        for axis in 0..self.shape.len() {
            let bytes: isize = strides.get_item(axis)?.extract()?;
            self.strides[axis] = bytes / size;
            if bytes % size == 0 || self.shape[axis] == 1 || self.shape.contains(&0) {
                continue;
            }
            return match self.is_half_aligned(bytes.unsigned_abs()) {
                true => Err(HalfAligned::new_err(self.object.clone().unbind()).into()),
                false => wrong_type(format!(
                    "{} has strides of {strides} bytes, but each must be a multiple of {size}",
                    self.name
                )),
            };
        }
        Ok(())
    }

    /// `device` is the one at its location.
    pub fn view<'a>(&'a self, device: &'a Device) -> Result<DynView<'a>> {
        // SAFETY: its library vouches for the elements. It frees and reuses memory in the order of
        // its current stream, which is the one that the operation goes on.
        let view = unsafe {
            DynView::from_raw_as(self.dtype, device, self.first, &self.shape, &self.strides)
        };
        let view = view.or_else(|error| wrong_value(format!("in {}, {error}", self.name)))?;
        Ok(if self.conjugate { view.conj() } else { view })
    }

    /// `device` is the one at its location.
    pub fn view_mut<'a>(&'a self, device: &'a Device) -> Result<DynViewMut<'a>> {
        let name = self.name;
        if self.shared.flags().intersects(DlpackFlags::READ_ONLY | DlpackFlags::IS_COPIED) {
            return wrong_value(format!("{name} is read-only, but an output must be writable"));
        }
        if self.conjugate {
            return wrong_value(format!("{name} is conjugated lazily, but only an input may be"));
        }
        // SAFETY: as in `view`, and the library says that the elements may be written.
        let view = unsafe {
            DynViewMut::from_raw_as(self.dtype, device, self.first, &self.shape, &self.strides)
        };
        view.or_else(|error| wrong_value(format!("in {name}, {error}")))
    }

    /// A new array of its library, on its device.
    pub fn sibling(&self, name: &'static str, dtype: DType, shape: &[usize]) -> Result<Self> {
        let py = self.object.py();
        let dtype = match dtype == self.dtype {
            true => self.object.getattr(intern!(py, "dtype"))?,
            false => self.library.type_object(py, dtype)?,
        };
        // It is new, and so has no state to check.
        Self::of_memory(name, self.library, &self.library.empty(&self.object, shape, &dtype)?)?
            .aligned()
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
