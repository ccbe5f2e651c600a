//! Scratch memory from the array library's own allocator.
//!
//! That allocator reuses memory in the order of its current stream, which the call runs on, and
//! keeps what a graph captures. So the array can be dropped as soon as the launches are queued.

use std::ffi::CString;

use pyo3::exceptions::{PyException, PyRuntimeWarning};
use pyo3::prelude::*;
use trihip::{DType, DynViewMut};

use crate::array::Array;
use crate::call::Call;
use crate::errors::{Error, Result};
use crate::library::Object;

impl<'py> Call<'py> {
    /// `attempt` runs or plans the operation. It is first given an empty workspace, so a call that
    /// wants none is planned only once. The others are refused, with the size that they need.
    pub fn with_workspace(
        &self,
        attempt: impl Fn(Option<DynViewMut>) -> Result<Object<'py>>,
    ) -> Result<Object<'py>> {
        // SAFETY: it has no element.
        let empty = unsafe {
            DynViewMut::from_raw_as(DType::U8, &self.device, std::ptr::null_mut(), &[0], &[1])?
        };
        let needed = match attempt(Some(empty)) {
            Err(Error::Trihip(trihip::Error::WorkspaceTooSmall { needed, .. })) => needed,
            outcome => return outcome,
        };
        if self.request.is_some() {
            return attempt(Some(DynViewMut::placeholder_as(DType::U8, [needed])?));
        }

        let (Array { library, object, .. }, py) = (&self.first, self.first.object.py());
        match library.empty_bytes(object, needed) {
            Ok(bytes) => {
                attempt(Some(Array::new("the workspace", &bytes)?.view_mut(&self.device)?))
            }
            // The libraries have no one exception for a full device.
            Err(cause) if cause.is_instance_of::<PyException>(py) => {
                let message = format!(
                    "cannot allocate a workspace of {needed} bytes, so this call is slower and may \
                     round differently: {cause}"
                );
                let message = CString::new(message).map_err(PyErr::from)?;
                PyErr::warn(py, &py.get_type::<PyRuntimeWarning>(), &message, 1)?;
                attempt(None)
            }
            Err(interrupt) => Err(interrupt.into()),
        }
    }
}
