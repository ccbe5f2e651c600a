//! A Python array, shared through DLPack.

use std::ffi::c_void;

use dlpark::DlpackFlags;
use dlpark::ffi::{DLDataType, DLDataTypeCode as Code, DLDevice, DLDeviceType as Kind};
use dlpark::python::{ImportedDlpack, from_dlpack};
use pyo3::intern;
use pyo3::prelude::*;
use trihip::{DType, Device, DynView, DynViewMut};

use crate::errors::{Result, wrong_type, wrong_value};
use crate::library::{self, Library, Object};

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
    first: *mut c_void,
    conjugate: bool,
    /// It keeps the memory alive.
    shared: ImportedDlpack,
}

fn dtype_of(DLDataType { code, bits, lanes }: DLDataType) -> Option<DType> {
    use DType::*;
    let family: &[DType] = match code {
        Code::BOOL => &[Bool],
        Code::UINT => &[U8, U16, U32, U64],
        Code::INT => &[I8, I16, I32, I64],
        Code::FLOAT => &[F16, F32, F64],
        Code::BFLOAT => &[BF16],
        Code::COMPLEX => &[Complex64, Complex128],
        _ => &[],
    };
    family.iter().copied().find(|dtype| lanes == 1 && 8 * dtype.size() == usize::from(bits))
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
}

impl<'py> Array<'py> {
    pub fn new(name: &'static str, object: &Object<'py>) -> Result<Self> {
        let library = Library::of(name, object)?;
        let (plain, conjugate) = library.plain(name, object)?;
        let attribute = |which: &str| object.getattr(which).map(|value| value.to_string());
        let unshared = |reason: String| -> Result<String> {
            Ok(format!(
                "{name}, of type {}, cannot be shared through DLPack: {reason}",
                attribute("dtype")?
            ))
        };
        let shared =
            match library.export(&plain).and_then(|it| from_dlpack(it.as_borrowed(), None, None)) {
                Ok(shared) => shared,
                Err(error) => return wrong_type(unshared(error.value(object.py()).to_string())?),
            };
        let described = shared.validate().and_then(|tensor| {
            // CuPy 14 divides a negative stride in bytes as if it were unsigned.
            let size = isize::from(tensor.dtype().bits / 8).max(1);
            let signed = |&stride: &i64| match library.kind {
                library::Kind::CuPy => (stride as isize).wrapping_mul(size) / size,
                _ => stride as isize,
            };
            let strides = tensor.strides_or_compact()?.iter().map(signed).collect();
            Ok((tensor, strides))
        });
        let (tensor, strides) = match described {
            Ok(described) => described,
            Err(error) => return wrong_value(unshared(error.to_string())?),
        };
        let Some(dtype) = dtype_of(tensor.dtype()) else {
            return wrong_type(format!(
                "{name} has type {}, which trihip does not support",
                attribute("dtype")?
            ));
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
        Ok(Self {
            name,
            object,
            library,
            location,
            dtype,
            shape,
            strides,
            first,
            conjugate,
            shared,
        })
    }

    pub fn dtype_object(&self) -> PyResult<Object<'py>> {
        self.object.getattr(intern!(self.object.py(), "dtype"))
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
}
