//! What every function does: gather its arrays on one device, find the output, and run or plan.

use std::ptr::with_exposed_provenance_mut;

use pyo3::prelude::*;
use trihip::{DType, Device, DynView, DynViewMut, Stream};

use crate::array::{Array, Location};
use crate::errors::{Result, wrong_type, wrong_value};
use crate::library::Object;
use crate::plan::{self, Request};

pub struct Call<'py> {
    /// It says which library and device the others must be of.
    pub first: Array<'py>,
    pub device: Device,
    pub request: Option<Request>,
}

#[allow(clippy::large_enum_variant)] // There is one for each call.
pub enum Output<'py> {
    Array(Array<'py>),
    /// A plan allocates nothing.
    Placeholder(DType, Vec<usize>),
}

impl<'py> Call<'py> {
    pub fn new(name: &'static str, first: &Object<'py>) -> Result<Self> {
        let first = Array::new(name, first)?;
        Ok(Self { device: Device::open(&first.location.id())?, first, request: plan::requested() })
    }

    /// For a function with no input. A new array is NumPy's, unless `like` gives another kind.
    pub fn without_input(
        py: Python<'py>,
        out: Option<&Object<'py>>,
        like: Option<&Object<'py>>,
        dtype: Option<&Object<'py>>,
    ) -> Result<Self> {
        match (out, like, dtype) {
            (Some(out), None, None) => Self::new("out", out),
            (Some(_), ..) => wrong_value("out is given, so like and dtype must not be".to_owned()),
            (None, None, _) => {
                Self::new("dtype", &py.import("numpy")?.call_method1("empty", (0, dtype))?)
            }
            (None, Some(like), None) => Self::new("like", like),
            (None, Some(like), Some(dtype)) => {
                Self::new("dtype", &Array::new("like", like)?.library.empty(like, &[0], dtype)?)
            }
        }
    }

    pub fn view(&self) -> Result<DynView<'_>> {
        self.first.view(&self.device)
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

    /// `out`, or else a new array. Its type is the first array's, or a signed integer.
    pub fn output(
        &self,
        out: Option<&Object<'py>>,
        dtype: DType,
        shape: impl FnOnce() -> Result<Vec<usize>>,
    ) -> Result<Output<'py>> {
        if let Some(out) = out {
            return self.another("out", out).map(Output::Array);
        }
        let Array { library, object, .. } = &self.first;
        let shape = shape()?;
        // Its limits are checked before the library is asked for it.
        DynViewMut::placeholder_as(dtype, &shape)?;
        if self.request.is_some() {
            return Ok(Output::Placeholder(dtype, shape));
        }
        let dtype = match dtype == self.first.dtype {
            true => self.first.dtype_object()?,
            false => library.integer_type(object.py(), dtype)?,
        };
        Array::new("out", &library.empty(object, &shape, &dtype)?).map(Output::Array)
    }

    /// Other Python threads go on while the host computes. A launch on a GPU is too short for that.
    pub fn run(
        &self,
        operation: impl FnOnce(&Stream) -> trihip::Result<trihip::plan::Plan> + Send,
    ) -> Result<()> {
        let py = self.first.object.py();
        match self.first.location {
            Location::Host => py.detach({
                let device = &self.device;
                || operation(&device.stream()?)
            })?,
            Location::Rocm(ordinal) | Location::Cuda(ordinal) => {
                let raw =
                    with_exposed_provenance_mut(self.first.library.current_stream(py, ordinal)?);
                // SAFETY: the library keeps its current stream alive, and uses the primary context.
                operation(&unsafe { self.device.borrow_stream(raw) })?
            }
        };
        Ok(())
    }
}

impl<'py> Output<'py> {
    pub fn view<'a>(&'a self, call: &'a Call) -> Result<DynViewMut<'a>> {
        match self {
            Self::Array(array) => array.view_mut(&call.device),
            Self::Placeholder(dtype, shape) => Ok(DynViewMut::placeholder_as(*dtype, shape)?),
        }
    }

    pub fn written(&self) -> Result<Object<'py>> {
        let Self::Array(array) = self else { unreachable!("only a plan has a placeholder") };
        array.library.note_written(&array.object)?;
        Ok(array.object.clone())
    }
}

/// Runs an operation and gives its output, or inside `plan` gives its plan.
macro_rules! finish {
    ($call:expr, $output:expr, $operation:expr) => {{
        let operation = $operation;
        match &$call.request {
            Some(request) => {
                let plan = match &request.limits {
                    Some(limits) => operation.plan_for(limits)?,
                    None => operation.plan(&$call.device)?,
                };
                Ok(Bound::new($call.first.object.py(), crate::plan::Plan(plan))?.into_any())
            }
            None => $call.run(|stream| operation.run(stream)).and_then(|()| $output.written()),
        }
    }};
}

pub(crate) use finish;
