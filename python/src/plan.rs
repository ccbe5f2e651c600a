//! How a call would be launched.

use pyo3::prelude::*;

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
