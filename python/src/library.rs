//! What differs between PyTorch, CuPy and NumPy. None is imported here but NumPy: whoever has an
//! array has imported its library.

use dlpark::python::{ImportedDlpack, from_dlpack};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString, PyTuple, PyType};
use trihip::DType;

use crate::errors::{Result, wrong_type};
use crate::exchange::Exchange;
use crate::helpers::ARRAYS;
use crate::{dispatcher, dtypes};

pub type Object<'py> = Bound<'py, PyAny>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    PyTorch,
    CuPy,
    NumPy,
}

pub struct Library {
    pub kind: Kind,
    module: Py<PyAny>,
    array_type: Py<PyAny>,
    /// The types whose arrays are known to be no more than their memory.
    plain_types: Vec<Py<PyAny>>,
    exchange: Option<Exchange>,
}

impl Kind {
    fn loaded(self, py: Python) -> PyResult<Option<&'static Library>> {
        static LOADED: [PyOnceLock<Library>; 3] = [const { PyOnceLock::new() }; 3];
        static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
        let slot = &LOADED[self as usize];
        if let Some(library) = slot.get(py) {
            return Ok(Some(library));
        }
        let (name, array_type) = match self {
            Self::PyTorch => (intern!(py, "torch"), "Tensor"),
            Self::CuPy => (intern!(py, "cupy"), "ndarray"),
            Self::NumPy => (intern!(py, "numpy"), "ndarray"),
        };
        let Some(module) = MODULES.import(py, "sys", "modules")?.get_item(name)? else {
            return Ok(None);
        };
        let Some(array_type) = module.getattr_opt(array_type)? else { return Ok(None) };
        let mut plain_types = vec![array_type.clone().unbind()];
        if self == Self::PyTorch {
            // PyTorch may still be in the middle of its import, on another thread.
            let Some(layers) = module.getattr_opt("nn")? else { return Ok(None) };
            plain_types.push(layers.getattr("Parameter")?.unbind());
        }
        let exchange = if self == Self::PyTorch { Exchange::of(&array_type)? } else { None };
        let (module, array_type) = (module.unbind(), array_type.unbind());
        let library = Library { kind: self, module, array_type, plain_types, exchange };
        Ok(Some(slot.get_or_init(py, || library)))
    }
}

impl Library {
    pub fn of(name: &str, array: &Object) -> Result<&'static Self> {
        let (py, found) = (array.py(), array.get_type());
        // The exact types come first: `isinstance` is slow to say no of a tensor's class.
        let kinds = [Kind::PyTorch, Kind::CuPy, Kind::NumPy];
        for kind in kinds {
            if let Some(library) = kind.loaded(py)?
                && library.is_plain(&found)
            {
                return Ok(library);
            }
        }
        for kind in kinds {
            if let Some(library) = kind.loaded(py)?
                && array.is_instance(library.array_type.bind(py))?
            {
                if kind == Kind::PyTorch {
                    dispatcher::check_unusual(array)?;
                }
                ARRAYS.get(py)?.call_method1(intern!(py, "check_subclass"), (name, array))?;
                return Ok(library);
            }
        }
        let found = found.name()?;
        wrong_type(format!(
            "{name} is of type {found}, but it must be a PyTorch, CuPy or NumPy array"
        ))
    }

    fn is_plain(&self, found: &Bound<PyType>) -> bool {
        self.plain_types.iter().any(|plain| found.is(plain))
    }

    pub fn module<'py>(&self, py: Python<'py>) -> &Object<'py> {
        self.module.bind(py)
    }

    /// Refuses or declines a tensor with a state that DLPack would leave out.
    pub fn check_state(&self, name: &str, array: &Object) -> Result<()> {
        let py = array.py();
        if self.kind != Kind::PyTorch {
            return Ok(());
        }
        dispatcher::check_grad(array)?;
        if array.call_method0(intern!(py, "is_neg"))?.is_truthy()? {
            let message = format!("{name} is negated lazily: call resolve_neg() first");
            let error = ARRAYS.get(py)?.call_method1("LazyViewError", (message,))?;
            return Err(PyErr::from_value(error).into());
        }
        Ok(())
    }

    /// For a complex array that is conjugated lazily, which DLPack cannot say: one that is not, of
    /// the same memory.
    pub fn unconjugated<'py>(&self, array: &Object<'py>) -> PyResult<Option<Object<'py>>> {
        let py = array.py();
        let is_lazy = self.kind == Kind::PyTorch
            && array.call_method0(intern!(py, "is_conj"))?.is_truthy()?;
        is_lazy.then(|| array.call_method0(intern!(py, "conj"))).transpose()
    }

    /// Work goes on the library's own stream, so no streams need be ordered.
    pub fn share(&self, array: &Object) -> PyResult<ImportedDlpack> {
        // The table's errors hold a backtrace of C++, so a failure is left for the capsule to report.
        if let Some(exchange) = &self.exchange
            && self.is_plain(&array.get_type())
            // SAFETY: each of the plain types is the array type, or a subclass of it.
            && let Ok(shared) = unsafe { exchange.share(array) }
        {
            return Ok(shared);
        }
        from_dlpack(self.capsule(array)?.as_borrowed(), None, None)
    }

    fn capsule<'py>(&self, array: &Object<'py>) -> PyResult<Object<'py>> {
        let py = array.py();
        if self.kind == Kind::PyTorch {
            // Its `__dlpack__` is written in Python, and takes longer than a launch.
            static TO_DLPACK: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
            return TO_DLPACK.import(py, "torch", "to_dlpack")?.call1((array,));
        }
        let options = PyDict::new(py);
        options.set_item(intern!(py, "max_version"), (1, 0))?;
        if self.kind == Kind::CuPy {
            const UNORDERED: i32 = -1;
            options.set_item(intern!(py, "stream"), UNORDERED)?;
        }
        array.call_method(intern!(py, "__dlpack__"), (), Some(&options))
    }

    /// The handle of a GPU's current stream.
    pub fn current_stream(&self, py: Python, ordinal: usize) -> PyResult<usize> {
        match self.kind {
            // The public call builds a Python object; this is the one that Triton uses.
            Kind::PyTorch => {
                static CURRENT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
                CURRENT
                    .import(py, "torch._C", "_cuda_getCurrentRawStream")?
                    .call1((ordinal,))?
                    .extract()
            }
            Kind::CuPy => {
                static CURRENT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
                let stream =
                    CURRENT.import(py, "cupy.cuda", "get_current_stream")?.call1((ordinal,))?;
                stream.getattr(intern!(py, "ptr"))?.extract()
            }
            Kind::NumPy => Ok(0),
        }
    }

    /// Lets autograd notice that a tensor which it saved has changed.
    pub fn note_written(&self, array: &Object) -> PyResult<()> {
        let py = array.py();
        if self.kind == Kind::PyTorch {
            // The public function is written in Python, and takes twice as long as the private one.
            // That takes a tuple in every release with an exchange table, but not in some older ones.
            static PUBLIC: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
            static PRIVATE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
            match self.exchange {
                Some(_) => PRIVATE.import(py, "torch._C", "_increment_version")?.call1(((array,),)),
                None => {
                    PUBLIC.import(py, "torch.autograd.graph", "increment_version")?.call1((array,))
                }
            }?;
        }
        Ok(())
    }

    /// What its functions take as `dtype`.
    pub fn type_object<'py>(&self, py: Python<'py>, dtype: DType) -> PyResult<Object<'py>> {
        let name = PyString::new(py, dtypes::name_of(dtype));
        match self.kind {
            Kind::PyTorch => self.module.bind(py).getattr(name),
            Kind::CuPy | Kind::NumPy => Ok(name.into_any()),
        }
    }

    /// A new array on the device of `like`.
    pub fn empty<'py>(
        &self,
        like: &Object<'py>,
        shape: &[usize],
        dtype: &Object<'py>,
    ) -> PyResult<Object<'py>> {
        let py = like.py();
        let options = PyDict::new(py);
        options.set_item(intern!(py, "dtype"), dtype)?;
        let empty =
            || self.module.bind(py).call_method(intern!(py, "empty"), (shape,), Some(&options));
        match self.kind {
            // This is quicker than naming the device, but of a subclass it would give that subclass.
            Kind::PyTorch if self.is_plain(&like.get_type()) => like.call_method(
                intern!(py, "new_empty"),
                (PyTuple::new(py, shape)?,),
                Some(&options),
            ),
            Kind::PyTorch => {
                options.set_item(intern!(py, "device"), like.getattr(intern!(py, "device"))?)?;
                empty()
            }
            Kind::CuPy => {
                let device = like.getattr(intern!(py, "device"))?;
                device.call_method0(intern!(py, "__enter__"))?;
                let array = empty();
                device
                    .call_method1(intern!(py, "__exit__"), (py.None(), py.None(), py.None()))
                    .and(array)
            }
            Kind::NumPy => empty(),
        }
    }
}
