//! The package's own Python, which handles the arrays and numbers that are not of the plain kinds.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::library::Object;

/// A module of the package, imported when it is first needed.
pub struct Helpers {
    name: &'static str,
    module: PyOnceLock<Py<PyAny>>,
}

pub static ARRAYS: Helpers = Helpers { name: "trihip._arrays", module: PyOnceLock::new() };
pub static NUMBERS: Helpers = Helpers { name: "trihip._numbers", module: PyOnceLock::new() };

impl Helpers {
    pub fn get<'py>(&self, py: Python<'py>) -> PyResult<&Object<'py>> {
        let import = || py.import(self.name).map(|module| module.into_any().unbind());
        Ok(self.module.get_or_try_init(py, import)?.bind(py))
    }
}
