//! What differs between PyTorch, CuPy and NumPy. None is imported here but NumPy: whoever has an
//! array has imported its library.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;
use trihip::DType;

use crate::errors::{Result, wrong_type, wrong_value};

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
        let library =
            Library { kind: self, module: module.unbind(), array_type: array_type.unbind() };
        Ok(Some(slot.get_or_init(py, || library)))
    }
}

impl Library {
    pub fn of(name: &str, array: &Object) -> Result<&'static Self> {
        for kind in [Kind::PyTorch, Kind::CuPy, Kind::NumPy] {
            if let Some(library) = kind.loaded(array.py())?
                && array.is_instance(library.array_type.bind(array.py()))?
            {
                return Ok(library);
            }
        }
        let found = array.get_type().name()?;
        wrong_type(format!(
            "{name} is of type {found}, but it must be a PyTorch, CuPy or NumPy array"
        ))
    }

    /// The array without any lazy conjugation, which DLPack cannot say, and whether it had one.
    pub fn plain<'py>(&self, name: &str, array: &Object<'py>) -> Result<(Object<'py>, bool)> {
        let py = array.py();
        if self.kind != Kind::PyTorch {
            return Ok((array.clone(), false));
        }
        if array.getattr(intern!(py, "requires_grad"))?.is_truthy()?
            && self.module.bind(py).call_method0(intern!(py, "is_grad_enabled"))?.is_truthy()?
        {
            return wrong_value(format!(
                "{name} requires grad, but trihip has no gradients: detach it, or use torch.no_grad()"
            ));
        }
        if array.call_method0(intern!(py, "is_neg"))?.is_truthy()? {
            return wrong_value(format!("{name} is negated lazily: call resolve_neg() first"));
        }
        Ok(match array.call_method0(intern!(py, "is_conj"))?.is_truthy()? {
            true => (array.call_method0(intern!(py, "conj"))?, true),
            false => (array.clone(), false),
        })
    }

    /// A DLPack capsule. Work goes on the library's own stream, so no streams need be ordered.
    pub fn export<'py>(&self, array: &Object<'py>) -> PyResult<Object<'py>> {
        let py = array.py();
        if self.kind == Kind::PyTorch {
            // Its `__dlpack__` is written in Python, and takes longer than a launch.
            return self.module.bind(py).call_method1(intern!(py, "to_dlpack"), (array,));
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
        let module = self.module.bind(py);
        match self.kind {
            // The public call builds a Python object; this is the one that Triton uses.
            Kind::PyTorch => (module.getattr(intern!(py, "_C"))?)
                .call_method1(intern!(py, "_cuda_getCurrentRawStream"), (ordinal,))?
                .extract(),
            Kind::CuPy => (module.getattr(intern!(py, "cuda"))?)
                .call_method1(intern!(py, "get_current_stream"), (ordinal,))?
                .getattr(intern!(py, "ptr"))?
                .extract(),
            Kind::NumPy => Ok(0),
        }
    }

    /// Lets autograd notice that a tensor which it saved has changed.
    pub fn note_written(&self, array: &Object) -> PyResult<()> {
        let py = array.py();
        if self.kind == Kind::PyTorch {
            let autograd = self.module.bind(py).getattr(intern!(py, "autograd"))?;
            let graph = autograd.getattr(intern!(py, "graph"))?;
            graph.call_method1(intern!(py, "increment_version"), (array,))?;
        }
        Ok(())
    }

    /// The library's own object for a signed integer type.
    pub fn integer_type<'py>(&self, py: Python<'py>, dtype: DType) -> PyResult<Object<'py>> {
        self.module.bind(py).getattr(format!("int{}", 8 * dtype.size()))
    }

    /// A new vector of bytes on the device of `like`.
    pub fn empty_bytes<'py>(&self, like: &Object<'py>, len: usize) -> PyResult<Object<'py>> {
        let py = like.py();
        self.empty(like, &[len], &self.module.bind(py).getattr(intern!(py, "uint8"))?)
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
