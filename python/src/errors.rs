//! The crate's errors as Python's.

use pyo3::PyErr;
use pyo3::exceptions::{PyException, PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};

pyo3::create_exception!(
    trihip._core,
    HalfAligned,
    PyException,
    "Its argument is a complex array that is aligned only for its parts. The package makes an \
     aligned copy, and calls again."
);

pyo3::create_exception!(
    trihip._core,
    NeedsDispatcher,
    PyTypeError,
    "PyTorch must see this call. The package makes it again, as a call of an operator."
);

pub enum Error {
    Python(PyErr),
    /// It stays typed until it is raised, so that a call can act on it.
    Trihip(trihip::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

pub fn wrong_type<T>(message: String) -> Result<T> {
    Err(Error::Python(PyTypeError::new_err(message)))
}

pub fn wrong_value<T>(message: String) -> Result<T> {
    Err(Error::Python(PyValueError::new_err(message)))
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let error = match error {
            Error::Python(error) => return error,
            Error::Trihip(error) => error,
        };
        let message = error.to_string();
        match error {
            trihip::Error::DType { .. } => PyTypeError::new_err(message),
            trihip::Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
            trihip::Error::Unavailable { .. } | trihip::Error::Runtime { .. } => {
                PyRuntimeError::new_err(message)
            }
            trihip::Error::Tuning { fault: trihip::TuningFault::Unreadable(kind), .. } => {
                std::io::Error::new(kind, message).into()
            }
            _ => PyValueError::new_err(message),
        }
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<trihip::Error> for Error {
    fn from(error: trihip::Error) -> Self {
        Self::Trihip(error)
    }
}
