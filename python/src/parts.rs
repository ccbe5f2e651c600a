//! The classes that say which elements of a matrix are live.

use std::ops::RangeInclusive;

use pyo3::prelude::*;
use trihip::Triangle;

use crate::errors::{Result, wrong_type};
use crate::options::{Diagonal, Size, argument};

macro_rules! triangle {
    ($(#[$doc:meta])* $Name:ident, $half:expr, $Transpose:ident) => {
        $(#[$doc])*
        #[pyclass(frozen, eq, hash, module = "trihip")]
        #[derive(PartialEq, Hash)]
        pub struct $Name(Triangle);

        #[pymethods]
        impl $Name {
            #[new]
            #[pyo3(signature = (k = Diagonal(0), unit = false), text_signature = "(k=0, unit=False)")]
            fn new(k: Diagonal, unit: bool) -> Self {
                Self(if unit { $half.diagonal(k.0).unit() } else { $half.diagonal(k.0) })
            }

            /// The diagonal that its edge is on.
            #[getter]
            fn k(&self) -> i64 {
                self.0.edge()
            }

            /// Whether its edge is taken to be ones.
            #[getter]
            fn unit(&self) -> bool {
                self.0.is_unit()
            }

            /// Whether it lies below its edge, and not above.
            #[getter]
            fn is_lower(&self) -> bool {
                self.0.is_lower()
            }

            /// The same elements of the transposed matrix.
            #[getter(T)]
            fn transpose(&self) -> $Transpose {
                $Transpose(self.0.transpose())
            }

            /// The elements of a matrix that are in the triangle: the length of its packed form.
            fn count(&self, rows: Size, columns: Size) -> Result<usize> {
                Ok(self.0.count(rows.0, columns.0)?)
            }

            fn __getnewargs__(&self) -> (i64, bool) {
                (self.k(), self.unit())
            }

            fn __repr__(&self) -> String {
                let unit = if self.unit() { "True" } else { "False" };
                format!("{}(k={}, unit={unit})", stringify!($Name), self.k())
            }
        }
    };
}

triangle! {
    /// Diagonal `k` and what is below it. With `unit`, that diagonal is taken to be ones.
    Lower, Triangle::lower(), Upper
}
triangle! {
    /// Diagonal `k` and what is above it. With `unit`, that diagonal is taken to be ones.
    Upper, Triangle::upper(), Lower
}

/// Diagonals `lowest` to `highest`, both included. A causal window of w tokens is `Band(1 - w, 0)`.
#[pyclass(frozen, eq, hash, get_all, module = "trihip")]
#[derive(PartialEq, Hash)]
pub struct Band {
    lowest: i64,
    highest: i64,
}

#[pymethods]
impl Band {
    #[new]
    fn new(lowest: Diagonal, highest: Diagonal) -> Self {
        Self { lowest: lowest.0, highest: highest.0 }
    }

    /// The same elements of the transposed matrix.
    #[getter(T)]
    fn transpose(&self) -> Self {
        Self { lowest: self.highest.saturating_neg(), highest: self.lowest.saturating_neg() }
    }

    fn __getnewargs__(&self) -> (i64, i64) {
        (self.lowest, self.highest)
    }

    fn __repr__(&self) -> String {
        format!("Band(lowest={}, highest={})", self.lowest, self.highest)
    }
}

fn triangle_of(object: &Bound<PyAny>) -> Option<Triangle> {
    let lower = object.cast::<Lower>().map(|lower| lower.get().0);
    lower.or_else(|_| object.cast::<Upper>().map(|upper| upper.get().0)).ok()
}

argument!(Part(Triangle), |object| match triangle_of(object) {
    Some(part) => Ok(part),
    None => wrong_type(format!("a part is {object:?}, but it must be a Lower or an Upper")),
});

/// What a product takes: a triangle, a band, or with None the whole matrix.
#[derive(Clone, Copy, PartialEq)]
pub enum Region {
    Whole,
    Triangle(Triangle),
    Band(i64, i64),
}

argument!(ProductPart(Region), |object| {
    if object.is_none() {
        Ok(Region::Whole)
    } else if let Some(part) = triangle_of(object) {
        Ok(Region::Triangle(part))
    } else if let Ok(band) = object.cast::<Band>() {
        Ok(Region::Band(band.get().lowest, band.get().highest))
    } else {
        wrong_type(format!("a part is {object:?}, but it must be a Band, a Lower or an Upper"))
    }
});

impl Region {
    pub fn triangle(self) -> Option<Triangle> {
        if let Self::Triangle(part) = self { Some(part) } else { None }
    }

    pub fn band(self) -> RangeInclusive<i64> {
        match self {
            // The crate takes every diagonal to mean no band, and would then refuse a `rest`.
            Self::Band(lowest, highest) => lowest.max(-i64::MAX)..=highest,
            _ => i64::MIN..=i64::MAX,
        }
    }
}
