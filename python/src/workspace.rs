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
use crate::operation::{Builder, Operation};

impl<'py> Call<'py> {
    /// The operation is first given an empty workspace, so one that wants none is planned only once.
    /// The others are refused, with the size that they need.
    pub fn run_with_workspace(&self, operation: &impl Operation, out: &Array) -> Result<()> {
        let (device, py) = (&self.device, self.first.object.py());
        // SAFETY: it has no element.
        let empty = unsafe {
            DynViewMut::from_raw_as(DType::U8, device, std::ptr::null_mut(), &[0], &[1])?
        };
        let needed =
            match self.run(operation.build(device, out.view_mut(device)?)?.workspace(empty)) {
                Err(Error::Trihip(trihip::Error::WorkspaceTooSmall { needed, .. })) => needed,
                outcome => return outcome,
            };

        let workspace = self.first.sibling("the workspace", DType::U8, &[needed]);
        let builder = operation.build(device, out.view_mut(device)?)?;
        match &workspace {
            Ok(bytes) => self.run(builder.workspace(bytes.view_mut(device)?)),
            // The libraries have no one exception for a full device.
            Err(Error::Python(cause)) if cause.is_instance_of::<PyException>(py) => {
                let message = format!(
                    "cannot allocate a workspace of {needed} bytes, so this call is slower and may \
                     round differently: {cause}"
                );
                let message = CString::new(message).map_err(PyErr::from)?;
                PyErr::warn(py, &py.get_type::<PyRuntimeWarning>(), &message, 1)?;
                self.run(builder)
            }
            Err(_) => {
                drop(builder);
                workspace.map(drop)
            }
        }
    }
}
