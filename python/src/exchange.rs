//! DLPack's C exchange table, which recent releases of PyTorch have.
//!
//! It describes a tensor with no Python call and no capsule. That saves about as much time as the
//! checks of `dispatcher` take. dlpark's own use of the table also asks each tensor for a stream.

use dlpark::Managed;
use dlpark::ffi::{DLPACK_MAJOR_VERSION, DLPackExchangeAPI, DLPackManagedTensorFromPyObjectNoSync};
use dlpark::python::ImportedDlpack;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::library::Object;

pub struct Exchange(DLPackManagedTensorFromPyObjectNoSync);

impl Exchange {
    /// That of an array type, if it has one of our major version.
    pub fn of(array_type: &Object) -> PyResult<Option<Self>> {
        let Some(capsule) = array_type.getattr_opt("__dlpack_c_exchange_api__")? else {
            return Ok(None);
        };
        let Ok(capsule) = capsule.cast::<PyCapsule>() else { return Ok(None) };
        let table = capsule.pointer_checked(Some(c"dlpack_exchange_api"))?;
        let table = table.cast::<DLPackExchangeAPI>().as_ptr();
        // SAFETY: a capsule of this name holds a table that lasts as long as the process. Every
        // version starts with the header, and the rest is read only if it has our layout.
        Ok(unsafe {
            ((*table).header.version.major == DLPACK_MAJOR_VERSION)
                .then(|| Self((*table).managed_tensor_from_py_object_no_sync))
        })
    }

    /// # Safety
    /// `array` is of the type that the table came from.
    pub unsafe fn share(&self, array: &Object) -> PyResult<ImportedDlpack> {
        let export = self.0.ok_or_else(|| PyBufferError::new_err("its table has no exporter"))?;
        let mut managed = std::ptr::null_mut();
        // SAFETY: the array is of the right type, and this thread is attached to Python.
        if unsafe { export(array.as_ptr().cast(), &raw mut managed) } != 0 {
            return Err(PyErr::fetch(array.py()));
        }
        // SAFETY: the exporter has just made it, and it is now ours to delete.
        let managed = unsafe { Managed::from_raw(managed) };
        managed.map(ImportedDlpack::Versioned).map_err(|e| PyBufferError::new_err(e.to_string()))
    }
}
