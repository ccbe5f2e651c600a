//! Python's values as the crate's options.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyFloat, PyInt, PyString};
use trihip::{Complex, DType, Packing, Rest, Value};

use crate::dtypes;
use crate::errors::{Error, Result, wrong_value};
use crate::helpers::NUMBERS;
use crate::library::Object;

/// Declares an argument type, with how to get it from a Python object.
macro_rules! argument {
    ($Name:ident($Inner:ty), |$object:ident| $body:expr) => {
        #[derive(Clone, Copy)]
        pub struct $Name(pub $Inner);

        impl<'py> FromPyObject<'_, 'py> for $Name {
            type Error = crate::errors::Error;

            fn extract($object: Borrowed<'_, 'py, PyAny>) -> Result<Self> {
                let $object: &crate::library::Object = &$object;
                $body.map(Self)
            }
        }
    };
}

pub(crate) use argument;

// No matrix reaches the ends of i64, so they stand for all that lies beyond.
argument!(Diagonal(i64), |object| integer(object).and_then(|k| match k.extract() {
    Ok(k) => Ok(k),
    Err(_) => Ok(if k.lt(0)? { i64::MIN } else { i64::MAX }),
}));

argument!(Size(usize), |object| integer(object).and_then(|size| {
    let refuse = |_| wrong_value(format!("a size is {size}, but it must be from 0 to 2^58"));
    size.extract().or_else(refuse)
}));

argument!(PackingOption(Packing), |object| match object.cast::<PyString>() {
    Ok(name) if name == "row" => Ok(Packing::Row),
    Ok(name) if name == "column" => Ok(Packing::Column),
    _ => wrong_value(format!("packing is {object:?}, but it must be 'row' or 'column'")),
});

fn integer<'py>(object: &Object<'py>) -> Result<Object<'py>> {
    let py = object.py();
    match object.is_instance_of::<PyInt>() {
        true => Ok(object.clone()),
        false => Ok(NUMBERS.get(py)?.call_method1(intern!(py, "integer"), (object,))?),
    }
}

/// A scalar, as the nearest `Value`.
#[derive(Clone, Copy)]
pub struct Number {
    nearest: Value,
    /// It is not a whole number, though `nearest` may be one.
    was_rounded: bool,
}

impl<'py> FromPyObject<'_, 'py> for Number {
    type Error = Error;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> Result<Self> {
        let (py, object): (_, &Object) = (object.py(), &object);
        let nearest = if let Ok(whole) = object.cast::<PyInt>() {
            // Python's stable ABI has a quick conversion only for 64 bits.
            let exact = whole.extract::<i64>().map(i128::from).or_else(|_| whole.extract());
            match exact.map(Value::Int).or_else(|_| whole.extract().map(Value::Float)) {
                Ok(value) => value,
                Err(_) => {
                    return wrong_value(format!("{object:?} is too large for any element type"));
                }
            }
        } else if let Ok(float) = object.cast::<PyFloat>() {
            Value::Float(float.value())
        } else if let Ok(complex) = object.cast::<PyComplex>() {
            Value::Complex(Complex::new(complex.real(), complex.imag()))
        } else {
            let plain = NUMBERS.get(py)?.call_method1(intern!(py, "number"), (object,))?;
            let (Self { nearest, .. }, is_exact): (Self, bool) = plain.extract()?;
            return Ok(Self { nearest, was_rounded: !is_exact });
        };
        Ok(Self { nearest, was_rounded: false })
    }
}

impl Number {
    /// The crate rounds it to a floating-point `dtype`, and refuses what an integer one cannot hold.
    pub fn for_type(self, name: &str, dtype: DType) -> Result<Value> {
        if self.was_rounded && dtypes::is_integer(dtype) {
            return wrong_value(format!(
                "{name} is only near {}, but for {dtype} it must be a whole number",
                self.nearest
            ));
        }
        Ok(self.nearest)
    }
}

/// `rest`, unless it is None.
#[derive(Clone, Copy)]
pub enum RestOption {
    Fill(Number),
    Mirror,
    Hermitian,
}

impl<'py> FromPyObject<'_, 'py> for RestOption {
    type Error = Error;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> Result<Self> {
        let object: &Object = &object;
        match object.cast::<PyString>() {
            Err(_) => object.extract().map(Self::Fill),
            Ok(name) if name == "mirror" => Ok(Self::Mirror),
            Ok(name) if name == "hermitian" => Ok(Self::Hermitian),
            Ok(_) => wrong_value(format!(
                "rest is {object:?}, but it must be None, a number, 'mirror' or 'hermitian'"
            )),
        }
    }
}

/// With no `rest`, an output keeps its dead half.
pub fn rest_of(rest: Option<RestOption>, dtype: DType) -> Result<Rest<Value>> {
    Ok(match rest {
        None => Rest::Keep,
        Some(RestOption::Fill(number)) => Rest::Fill(number.for_type("rest", dtype)?),
        Some(RestOption::Mirror) => Rest::Mirror,
        Some(RestOption::Hermitian) => Rest::Hermitian,
    })
}
