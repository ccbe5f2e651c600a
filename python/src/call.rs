//! What every function does: gather its arrays on one device, find the output, and then run, plan
//! or compare.

use std::ffi::c_void;
use std::ptr::{null_mut, with_exposed_provenance_mut};

use pyo3::prelude::*;
use trihip::dynamic::{Location, Outputs};
use trihip::{DType, Device};

use crate::array::Array;
use crate::dispatcher;
use crate::errors::{Result, wrong_type, wrong_value};
use crate::interrupt::until_interrupted;
use crate::library::{Kind, Library, Object};
use crate::operation::Operation;
use crate::oracle::Oracle;
use crate::plan::Plan;
use crate::request::{self, Request};

pub struct Call<'py> {
    /// It says which library and device the others must be of.
    pub first: Array<'py>,
    pub device: &'static Device,
}

impl<'py> Call<'py> {
    pub fn new(name: &'static str, first: &Object<'py>) -> Result<Self> {
        let library = Library::of(name, first)?;
        if library.kind == Kind::PyTorch {
            dispatcher::check_modes(first.py())?;
        }
        let first = Array::of_library(name, library, first)?;
        Ok(Self { device: first.location().device()?, first })
    }

    /// For a function with no input. A new array is NumPy's, unless `like` gives another kind. Also
    /// gives the type that `dtype` names.
    pub fn without_input(
        py: Python<'py>,
        out: Option<&Object<'py>>,
        like: Option<&Object<'py>>,
        dtype: Option<&Object<'py>>,
    ) -> Result<(Self, Option<DType>)> {
        let call = match (out, like, dtype) {
            (Some(out), None, None) => Self::new("out", out)?,
            (Some(_), ..) => {
                return wrong_value("out is given, so like and dtype must not be".to_owned());
            }
            (None, Some(like), _) => Self::new("like", like)?,
            (None, None, _) => {
                Self::new("like", &py.import("numpy")?.call_method1("empty", (0,))?)?
            }
        };
        let dtype = dtype.map(|dtype| call.first.type_named("dtype", dtype)).transpose()?;
        Ok((call, dtype))
    }

    pub fn another(&self, name: &'static str, object: &Object<'py>) -> Result<Array<'py>> {
        let (array, first) = (Array::new(name, object)?, &self.first);
        let [own, other] = [&array, first].map(|array| array.library.kind);
        if own != other {
            return wrong_type(format!(
                "{name} is a {own:?} array, but {} is a {other:?} one",
                first.name()
            ));
        }
        array.check_beside(first)?;
        Ok(array)
    }

    /// The same for an argument that may be None.
    pub fn optional(
        &self,
        name: &'static str,
        object: Option<&Object<'py>>,
    ) -> Result<Option<Array<'py>>> {
        object.map(|object| self.another(name, object)).transpose()
    }

    /// Runs an operation and gives its output, which is `out` or else a new array, unless `plan` or
    /// `compare` is calling it.
    pub fn finish(
        &self,
        operation: &impl Operation,
        out: Option<&Object<'py>>,
    ) -> Result<Object<'py>> {
        self.finish_with(operation, out, None, Ok)
    }

    /// The same, where a second result goes to `second`, and `present` makes the call's value from
    /// the output.
    pub fn finish_with(
        &self,
        operation: &impl Operation,
        out: Option<&Object<'py>>,
        second: Option<&Array<'py>>,
        present: impl FnOnce(Object<'py>) -> Result<Object<'py>>,
    ) -> Result<Object<'py>> {
        let py = self.first.object.py();
        let (given, placeholder) = (self.optional("out", out)?, &mut None);
        let outputs = Outputs {
            out: match &given {
                Some(array) => array,
                None => placeholder.insert(operation.new_result(self.first.location())?),
            },
            second: second.map(|array| &**array),
        };
        match request::take() {
            // As in PyTorch, a call with `out` is not autocast.
            None if self.first.library.kind == Kind::PyTorch && given.is_none() => {
                let changes = |lower| operation.is_changed_by_autocast(lower);
                dispatcher::check_autocast(py, self.first.location(), changes)?;
            }
            None | Some(Request::Run) => {}
            Some(Request::Plan(limits)) => {
                let plan = operation.plan(outputs, limits.as_ref())?;
                return Ok(Bound::new(py, Plan(plan))?.into_any());
            }
            Some(Request::Compare { actual, slack }) => {
                operation.check(outputs)?;
                let actual = Array::new("the result", actual.bind(py))?;
                let oracle = Oracle::new(&actual, outputs, slack)?;
                return Ok(operation.compare(&oracle)?.into_pyobject(py)?.into_any());
            }
        }

        let result = match out {
            Some(out) => {
                self.run_with_workspace(operation, outputs)?;
                self.first.library.note_written(out)?;
                out.clone()
            }
            None => {
                operation.check_before_allocating(outputs)?;
                let new = self.first.sibling("out", outputs.out.dtype(), outputs.out.shape())?;
                self.run_with_workspace(operation, Outputs { out: &new, ..outputs })?;
                new.object
            }
        };
        if let Some(second) = second {
            second.library.note_written(&second.object)?;
        }
        present(result)
    }

    /// Gives `work` the library's current stream. Other Python threads go on while the host computes.
    /// A launch on a GPU is too short for that.
    pub fn on_stream<T: Send>(
        &self,
        work: impl FnOnce(*mut c_void) -> trihip::Result<T> + Send,
    ) -> Result<T> {
        let py = self.first.object.py();
        match self.first.location() {
            Location::Host => until_interrupted(py, || work(null_mut())),
            Location::Rocm(ordinal) | Location::Cuda(ordinal) => Ok(work(
                with_exposed_provenance_mut(self.first.library.current_stream(py, ordinal)?),
            )?),
        }
    }
}
