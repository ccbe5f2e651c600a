//! Python's values as the crate's options.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyComplex, PyFloat, PyString, PyType};
use trihip::{Complex, Packing, Rest, Triangle, Value};

use crate::errors::{Error, Result, wrong_type, wrong_value};
use crate::library::Object;

macro_rules! triangle {
    ($(#[$doc:meta])* $Name:ident, $half:expr) => {
        $(#[$doc])*
        #[pyclass(frozen, eq, hash, get_all, module = "trihip")]
        #[derive(PartialEq, Hash)]
        pub struct $Name {
            k: i64,
            unit: bool,
        }

        #[pymethods]
        impl $Name {
            #[new]
            #[pyo3(signature = (k = Diagonal(0), unit = false), text_signature = "(k=0, unit=False)")]
            fn new(k: Diagonal, unit: bool) -> Self {
                Self { k: k.0, unit }
            }

            /// The elements of a matrix that are in the triangle: the length of its packed form.
            fn count(&self, rows: Size, columns: Size) -> Result<usize> {
                Ok(self.part().count(rows.0, columns.0)?)
            }

            fn __getnewargs__(&self) -> (i64, bool) {
                (self.k, self.unit)
            }

            fn __repr__(&self) -> String {
                let unit = if self.unit { "True" } else { "False" };
                format!("{}(k={}, unit={unit})", stringify!($Name), self.k)
            }
        }

        impl $Name {
            fn part(&self) -> Triangle {
                if self.unit { $half.diagonal(self.k).unit() } else { $half.diagonal(self.k) }
            }
        }
    };
}

triangle! {
    /// Diagonal `k` and what is below it. With `unit`, that diagonal is taken to be ones.
    Lower, Triangle::lower()
}
triangle! {
    /// Diagonal `k` and what is above it. With `unit`, that diagonal is taken to be ones.
    Upper, Triangle::upper()
}

/// Declares an argument type, with how to get it from a Python object.
macro_rules! argument {
    ($Name:ident($Inner:ty), |$object:ident| $body:expr) => {
        #[derive(Clone, Copy)]
        pub struct $Name(pub $Inner);

        impl<'py> FromPyObject<'_, 'py> for $Name {
            type Error = Error;

            fn extract($object: Borrowed<'_, 'py, PyAny>) -> Result<Self> {
                let $object: &Object = &$object;
                $body.map(Self)
            }
        }
    };
}

argument!(Part(Triangle), |object| match (object.cast::<Lower>(), object.cast::<Upper>()) {
    (Ok(lower), _) => Ok(lower.get().part()),
    (_, Ok(upper)) => Ok(upper.get().part()),
    _ => wrong_type(format!("a part is {object:?}, but it must be a Lower or an Upper")),
});

// No matrix reaches the ends of i64, so they stand for all that lies beyond.
argument!(Diagonal(i64), |object| match object.extract() {
    Ok(k) => Ok(k),
    Err(_) => integer(object).and_then(|k| Ok(if k.lt(0)? { i64::MIN } else { i64::MAX })),
});

argument!(Size(usize), |object| object.extract().or_else(|_| {
    wrong_value(format!("a size is {}, but it must be from 0 to 2^58", integer(object)?))
}));

argument!(Number(Value), |object| number(object));

argument!(RestOption(Rest<Value>), |object| match object.cast::<PyString>() {
    Err(_) => number(object).map(Rest::Fill),
    Ok(name) if name == "mirror" => Ok(Rest::Mirror),
    Ok(name) if name == "hermitian" => Ok(Rest::Hermitian),
    Ok(_) => wrong_value(format!(
        "rest is {object:?}, but it must be None, a number, 'mirror' or 'hermitian'"
    )),
});

argument!(PackingOption(Packing), |object| match object.cast::<PyString>() {
    Ok(name) if name == "row" => Ok(Packing::Row),
    Ok(name) if name == "column" => Ok(Packing::Column),
    _ => wrong_value(format!("packing is {object:?}, but it must be 'row' or 'column'")),
});

pub const ZERO: Number = Number(Value::Int(0));
pub const ONE: Number = Number(Value::Int(1));

/// With no `rest`, an output keeps its dead half, and a new one has zeros there.
pub fn rest_of(rest: Option<RestOption>, is_new: bool) -> Rest<Value> {
    rest.map_or(if is_new { Rest::Fill(ZERO.0) } else { Rest::Keep }, |rest| rest.0)
}

fn integer<'py>(object: &Object<'py>) -> Result<Object<'py>> {
    Ok(object.py().import("operator")?.call_method1("index", (object,))?)
}

fn number(object: &Object) -> Result<Value> {
    static NUMBER: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    if let Ok(float) = object.cast::<PyFloat>() {
        return Ok(Value::Float(float.value()));
    }
    // Reading an array of one element would wait for its device.
    if !object.is_instance(NUMBER.import(object.py(), "numbers", "Number")?)? {
        let refuse = |_| wrong_type(format!("{object:?} is not a number"));
        return object.extract::<bool>().map(Value::from).or_else(refuse);
    }
    if let Ok(whole) = object.extract::<i128>() {
        return Ok(Value::Int(whole));
    }
    match object.py().get_type::<PyComplex>().call1((object,)).map(Bound::cast_into::<PyComplex>) {
        Ok(Ok(value)) if value.imag() == 0.0 => Ok(Value::Float(value.real())),
        Ok(Ok(value)) => Ok(Value::Complex(Complex::new(value.real(), value.imag()))),
        _ => wrong_value(format!("{object:?} is too large for any element type")),
    }
}
