//! What every function does: gather its arrays on one device, find the output, and then run, plan
//! or compare.

use std::ptr::with_exposed_provenance_mut;

use pyo3::prelude::*;
use trihip::plan::Limits;
use trihip::{DType, Device, DynViewMut};

use crate::array::{Array, Location};
use crate::dispatcher;
use crate::errors::{Result, wrong_type, wrong_value};
use crate::interrupt::until_interrupted;
use crate::library::{Kind, Library, Object};
use crate::operation::{Builder, Operation};
use crate::oracle::Oracle;
use crate::plan::Plan;
use crate::request::{self, Request};

/// A new output of this many bytes is asked for only after the call has been checked, so that a
/// mistake is not reported as a lack of memory. That plans the call twice, which takes microseconds:
/// too long for a small call, and less than any device takes to write this much.
const LARGE_OUTPUT: usize = 64 << 20;

pub struct Call<'py> {
    /// It says which library and device the others must be of.
    pub first: Array<'py>,
    pub device: Device,
}

#[allow(clippy::large_enum_variant)] // There is one for each call.
pub enum Output<'py> {
    Given(Array<'py>),
    /// It is allocated only if the call runs.
    New(DType, Vec<usize>),
}

impl<'py> Call<'py> {
    pub fn new(name: &'static str, first: &Object<'py>) -> Result<Self> {
        let library = Library::of(name, first)?;
        if library.kind == Kind::PyTorch {
            dispatcher::check_modes(first.py())?;
        }
        let first = Array::of_library(name, library, first)?;
        Ok(Self { device: first.location.device()?, first })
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
                first.name
            ));
        }
        if array.location != first.location {
            let [own, other] = [&array, first].map(|array| array.location.id());
            return wrong_value(format!("{name} is on {own}, but {} is on {other}", first.name));
        }
        Ok(array)
    }

    /// `out`, or else a new array.
    pub fn output(
        &self,
        out: Option<&Object<'py>>,
        dtype: DType,
        shape: impl FnOnce() -> Result<Vec<usize>>,
    ) -> Result<Output<'py>> {
        match out {
            Some(out) => self.another("out", out).map(Output::Given),
            None => Ok(Output::New(dtype, shape()?)),
        }
    }

    /// Runs an operation and gives its output, unless `plan` or `compare` is calling it.
    pub fn finish(&self, operation: &impl Operation, output: Output<'py>) -> Result<Object<'py>> {
        self.finish_with(operation, output, Ok)
    }

    /// The same, where `present` makes the call's value from the output.
    pub fn finish_with(
        &self,
        operation: &impl Operation,
        output: Output<'py>,
        present: impl FnOnce(Object<'py>) -> Result<Object<'py>>,
    ) -> Result<Object<'py>> {
        let py = self.first.object.py();
        match request::take() {
            None => {
                // As in PyTorch, a call with `out` is not autocast.
                if self.first.library.kind == Kind::PyTorch && matches!(output, Output::New(..)) {
                    let changes = |lower| operation.is_changed_by_autocast(lower);
                    dispatcher::check_autocast(py, self.first.location, changes)?;
                }
                present(self.write(operation, output)?)
            }
            Some(Request::Run) => present(self.write(operation, output)?),
            Some(Request::Plan(limits)) => {
                let plan = self.plan(operation, &output, limits.as_ref())?;
                Ok(Bound::new(py, Plan(plan))?.into_any())
            }
            Some(Request::Compare { actual, slack }) => {
                self.check(operation, &output)?;
                let actual = Array::new("the result", actual.bind(py))?;
                let oracle = Oracle::new(&self.device, &actual, &output, slack)?;
                Ok(operation.compare(&oracle)?.into_pyobject(py)?.into_any())
            }
        }
    }

    /// Refuses what running would, but for faults of the output's memory.
    fn check(&self, operation: &impl Operation, output: &Output) -> Result<()> {
        operation.build(&self.device, output.placeholder()?)?.plan(&self.device, None)?;
        Ok(())
    }

    fn plan(
        &self,
        operation: &impl Operation,
        output: &Output,
        limits: Option<&Limits>,
    ) -> Result<trihip::plan::Plan> {
        let build = || match output {
            Output::Given(array) => operation.build(&self.device, array.view_mut(&self.device)?),
            Output::New(..) => operation.build(&self.device, output.placeholder()?),
        };
        let bytes = build()?.plan(&self.device, limits)?.workspace_bytes();
        let workspace = DynViewMut::placeholder_as(DType::U8, [bytes])?;
        Ok(build()?.workspace(workspace).plan(&self.device, limits)?)
    }

    fn write(&self, operation: &impl Operation, output: Output<'py>) -> Result<Object<'py>> {
        let is_given = matches!(output, Output::Given(_));
        let out = match output {
            Output::Given(out) => out,
            Output::New(dtype, ref shape) => {
                // Even an empty array can have sizes that are over the crate's limits.
                let count = |bytes: usize, &size: &usize| bytes.saturating_mul(size.max(1));
                if shape.iter().fold(dtype.size(), count) >= LARGE_OUTPUT {
                    self.check(operation, &output)?;
                }
                self.first.sibling("out", dtype, shape)?
            }
        };
        self.run_with_workspace(operation, &out)?;
        if is_given {
            out.library.note_written(&out.object)?;
        }
        Ok(out.object)
    }

    /// Other Python threads go on while the host computes. A launch on a GPU is too short for that.
    pub fn run<'a>(&self, builder: impl Builder<'a>) -> Result<()> {
        let (py, device) = (self.first.object.py(), &self.device);
        match self.first.location {
            Location::Host => until_interrupted(py, || builder.run(&device.stream()?))?,
            Location::Rocm(ordinal) | Location::Cuda(ordinal) => {
                let raw =
                    with_exposed_provenance_mut(self.first.library.current_stream(py, ordinal)?);
                // SAFETY: the library keeps its current stream alive, and uses the primary context.
                builder.run(&unsafe { device.borrow_stream(raw) })?
            }
        };
        Ok(())
    }
}

impl Output<'_> {
    pub fn dtype(&self) -> DType {
        match self {
            Self::Given(array) => array.dtype,
            Self::New(dtype, _) => *dtype,
        }
    }

    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Given(array) => &array.shape,
            Self::New(_, shape) => shape,
        }
    }

    /// For a function that is told the size of its matrices.
    pub fn check_matrices(&self, size: [usize; 2]) -> Result<()> {
        match self.shape() {
            shape if shape.ends_with(&size) => Ok(()),
            shape => wrong_value(format!("out has shape {shape:?}, but it must end with {size:?}")),
        }
    }

    fn placeholder<'a>(&self) -> Result<DynViewMut<'a>> {
        Ok(DynViewMut::placeholder_as(self.dtype(), self.shape())?)
    }
}
