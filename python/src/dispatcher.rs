//! Finds the calls that PyTorch must see: for a gradient, a trace or a transform.
//!
//! Such a call is declined with `NeedsDispatcher` before anything is done, and the package makes it
//! again as a call of an operator. Every other call pays for these checks alone, so each is one call
//! of a function that PyTorch has in C++. The dispatcher would take longer than the launch.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use trihip::DType;
use trihip::dynamic::Location;

use crate::errors::{NeedsDispatcher, Result};
use crate::helpers::ARRAYS;
use crate::library::Object;
use crate::{dtypes, request};

/// A request is the extension's to answer: an operator's own kernel makes one.
fn decline_if(is_needed: impl FnOnce() -> PyResult<bool>) -> Result<()> {
    match !request::is_pending() && is_needed()? {
        true => Err(NeedsDispatcher::new_err(()).into()),
        false => Ok(()),
    }
}

/// Declines under `torch.func`, `torch.jit.trace`, a dispatch mode or forward-mode differentiation.
pub fn check_modes(py: Python) -> Result<()> {
    static TRANSFORMS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static TRACING: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static MODES: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static FORWARD: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let holds = |query: &PyOnceLock<Py<PyAny>>, name: &str| {
        query.import(py, "torch._C", name)?.call0()?.is_truthy()
    };
    decline_if(|| {
        let forward = FORWARD.import(py, "torch.autograd", "forward_ad")?;
        Ok(holds(&TRANSFORMS, "_are_functorch_transforms_active")?
            || holds(&TRACING, "_is_tracing")?
            || holds(&MODES, "_len_torch_dispatch_stack")?
            || forward.getattr(intern!(py, "_current_level"))?.extract::<i64>()? >= 0)
    })
}

pub fn check_grad(tensor: &Object) -> Result<()> {
    static ENABLED: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = tensor.py();
    if !tensor.getattr(intern!(py, "requires_grad"))?.is_truthy()? {
        return Ok(());
    }
    decline_if(|| ENABLED.import(py, "torch", "is_grad_enabled")?.call0()?.is_truthy())
}

/// For a tensor that is of a subclass, or could not be shared.
pub fn check_unusual(tensor: &Object) -> Result<()> {
    let py = tensor.py();
    decline_if(|| {
        ARRAYS.get(py)?.call_method1(intern!(py, "is_for_dispatcher"), (tensor,))?.is_truthy()
    })
}

/// `changes` says whether autocast to a type would cast any operand.
pub fn check_autocast(py: Python, at: Location, changes: impl Fn(DType) -> bool) -> Result<()> {
    static ANY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static ENABLED: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static TYPE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    decline_if(|| {
        if !(changes(DType::BF16) || changes(DType::F16))
            || !ANY.import(py, "torch._C", "_is_any_autocast_enabled")?.call0()?.is_truthy()?
        {
            return Ok(false);
        }
        // PyTorch calls AMD's cards "cuda" too.
        let device = if at == Location::Host { intern!(py, "cpu") } else { intern!(py, "cuda") };
        if !ENABLED.import(py, "torch", "is_autocast_enabled")?.call1((device,))?.is_truthy()? {
            return Ok(false);
        }
        let name = TYPE.import(py, "torch", "get_autocast_dtype")?.call1((device,))?.str()?;
        Ok(dtypes::from_name(name.to_str()?.trim_start_matches("torch.")).is_none_or(&changes))
    })
}

/// The types that autocast converts between.
pub fn is_autocast(dtype: DType) -> bool {
    matches!(dtype, DType::F16 | DType::BF16 | DType::F32)
}
