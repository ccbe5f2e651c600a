//! Reads the package's classes that say which elements of a matrix are live.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyString, PyType};
use trihip::Triangle;
use trihip::dynamic::Region;

use crate::errors::{Result, wrong_type};
use crate::library::Object;
use crate::options::{Diagonal, argument};

static LOWER: PyOnceLock<Py<PyType>> = PyOnceLock::new();
static UPPER: PyOnceLock<Py<PyType>> = PyOnceLock::new();
static BAND: PyOnceLock<Py<PyType>> = PyOnceLock::new();

fn is_a(object: &Object, class: &PyOnceLock<Py<PyType>>, name: &str) -> PyResult<bool> {
    Ok(object.get_type().is(class.import(object.py(), "trihip._parts", name)?))
}

fn diagonal(object: &Object, slot: &Bound<PyString>) -> Result<i64> {
    Ok(object.getattr(slot)?.extract::<Diagonal>()?.0)
}

fn triangle_of(object: &Object) -> Result<Option<Triangle>> {
    let py = object.py();
    let half = if is_a(object, &LOWER, "Lower")? {
        Triangle::lower()
    } else if is_a(object, &UPPER, "Upper")? {
        Triangle::upper()
    } else {
        return Ok(None);
    };
    let part = half.diagonal(diagonal(object, intern!(py, "_k"))?);
    Ok(Some(if object.getattr(intern!(py, "_unit"))?.is_truthy()? { part.unit() } else { part }))
}

argument!(Part(Triangle), |object| match triangle_of(object)? {
    Some(part) => Ok(part),
    None => wrong_type(format!("a part is {object:?}, but it must be a Lower or an Upper")),
});

// What a product takes: a triangle, a band, or with None the whole matrix.
argument!(ProductPart(Region), |object| {
    if object.is_none() {
        Ok(Region::Whole)
    } else if let Some(part) = triangle_of(object)? {
        Ok(Region::Triangle(part))
    } else if is_a(object, &BAND, "Band")? {
        let lowest = diagonal(object, intern!(object.py(), "_lowest"))?;
        Ok(Region::Band(lowest, diagonal(object, intern!(object.py(), "_highest"))?))
    } else {
        wrong_type(format!("a part is {object:?}, but it must be a Band, a Lower or an Upper"))
    }
});
