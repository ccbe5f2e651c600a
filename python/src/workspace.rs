//! Scratch memory from the array library's own allocator.
//!
//! That allocator reuses memory in the order of its current stream, which the call runs on, and
//! keeps what a graph captures. So the array can be dropped as soon as the launches are queued.

use std::ffi::CString;

use pyo3::exceptions::{PyException, PyRuntimeWarning};
use pyo3::prelude::*;
use trihip::DType;
use trihip::dynamic::{Operation, Outputs};

use crate::call::Call;
use crate::errors::{Error, Result};

impl Call<'_> {
    pub fn run_with_workspace(&self, operation: &impl Operation, outputs: Outputs) -> Result<()> {
        let py = self.first.object.py();
        // SAFETY: the library keeps its current stream alive, and uses the primary context.
        let asked = self.on_stream(|stream| unsafe { operation.run_or_ask(outputs, stream) })?;
        let Some(needed) = asked else { return Ok(()) };

        let workspace = match self.first.sibling("the workspace", DType::U8, &[needed]) {
            Ok(bytes) => Some(bytes),
            // The libraries have no one exception for a full device.
            Err(Error::Python(cause))
                if cause.is_instance_of::<PyException>(py)
                    && !operation.plan(outputs, None)?.needs_workspace() =>
            {
                let message = format!(
                    "cannot allocate a workspace of {needed} bytes, so this call is slower and may \
                     round differently: {cause}"
                );
                let message = CString::new(message).map_err(PyErr::from)?;
                PyErr::warn(py, &py.get_type::<PyRuntimeWarning>(), &message, 1)?;
                None
            }
            Err(other) => return Err(other),
        };
        let workspace = workspace.as_deref();
        // SAFETY: as above.
        self.on_stream(|stream| unsafe { operation.run(outputs, stream, workspace) })
    }
}
