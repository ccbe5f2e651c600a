//! How a call would be launched.

use std::cell::RefCell;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use trihip::plan::Limits;

use crate::errors::{Result, wrong_type};
use crate::library::Object;

#[derive(Clone)]
pub struct Request {
    /// Otherwise the plan is for the arrays' device.
    pub limits: Option<Limits>,
}

thread_local! {
    static REQUEST: RefCell<Option<Request>> = const { RefCell::new(None) };
}

/// Set while `plan` is calling an operation, which then plans and does not run.
pub fn requested() -> Option<Request> {
    REQUEST.with_borrow(Clone::clone)
}

/// How `operation(*args, **kwargs)` would be launched, on the arrays' device or on an architecture
/// such as "gfx942". Nothing is run or written.
#[pyfunction]
#[pyo3(signature = (operation, /, *args, target = None, **kwargs))]
pub fn plan<'py>(
    operation: &Object<'py>,
    args: &Bound<'py, PyTuple>,
    target: Option<&str>,
    kwargs: Option<&Bound<'py, PyDict>>,
) -> Result<Object<'py>> {
    let refuse =
        || wrong_type(format!("operation is {operation}, but it must be a function of trihip"));
    let module = operation.getattr_opt("__module__")?.map(|name| name.to_string());
    if module.is_none_or(|name| name.split('.').next() != Some("trihip")) {
        return refuse();
    }
    let before =
        REQUEST.replace(Some(Request { limits: target.map(Limits::for_target).transpose()? }));
    let outcome = operation.call(args, kwargs);
    REQUEST.set(before);
    match outcome? {
        plan if plan.is_instance_of::<Plan>() => Ok(plan),
        _ => refuse(),
    }
}

/// A launch. Of several `launches`, it shows the first that solves, or the one that multiplies.
#[pyclass(frozen, module = "trihip")]
pub struct Plan(pub trihip::plan::Plan);

#[pymethods]
impl Plan {
    /// The kernel variant, or "none" if there is nothing to do. Names may change in any release.
    #[getter]
    fn kernel(&self) -> &'static str {
        self.0.kernel()
    }

    /// Blocks in x, y and z.
    #[getter]
    fn grid(&self) -> (u32, u32, u32) {
        self.0.grid().into()
    }

    /// Threads of a block in x, y and z.
    #[getter]
    fn block(&self) -> (u32, u32, u32) {
        self.0.block().into()
    }

    /// How many times each thread repeats its kernel's fixed share.
    #[getter]
    fn fold(&self) -> u64 {
        self.0.fold()
    }

    /// The most output elements for one thread.
    #[getter]
    fn elements_per_thread(&self) -> u64 {
        self.0.elements_per_thread()
    }

    /// For a product, the share of the dense product's work that it does.
    #[getter]
    fn work_share(&self) -> Option<f64> {
        self.0.work_share()
    }

    /// The scratch memory that the call takes from the arrays' library.
    #[getter]
    fn workspace_bytes(&self) -> usize {
        self.0.workspace_bytes()
    }

    /// Each launch, in order.
    #[getter]
    fn launches(&self) -> Vec<Self> {
        self.0.launches().iter().cloned().map(Self).collect()
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}
