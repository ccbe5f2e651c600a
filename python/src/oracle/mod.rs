//! Under `trihip.testing`: compares someone's result with what the crate's oracle expects.

mod elements;
mod operand;

use std::ops::Range;

pub use elements::{element, typed_rest};
pub(crate) use elements::{with_product_types, with_solvable_type, with_type};
pub use operand::Operand;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyComplex;
use trihip::dynamic::{Outputs, Tensor};
use trihip::reference::{self, Comparison, Expected};
use trihip::{Element, Value};

use crate::array::Array;
use crate::errors::{Result, wrong_type, wrong_value};

/// The elements that are compared between two looks for Ctrl-C: under a second for a K of 4096.
pub const PIECE: usize = 1 << 16;

pub struct Oracle<'a> {
    py: Python<'a>,
    pub outputs: Outputs<'a>,
    /// It has the output's shape and type.
    pub actual: Operand<'a>,
    /// What the output held before the call. A new one counts as zeros.
    pub old: Operand<'a>,
    pub slack: f64,
}

/// The fields of `trihip.testing.Comparison`.
#[derive(IntoPyObject)]
pub struct Outcome {
    checked: u64,
    pub mismatches: u64,
    pub examples: Vec<Example>,
    is_residual: bool,
    is_strict_match: bool,
    worst_error: Option<f64>,
    rms_error: Option<f64>,
}

#[derive(IntoPyObject)]
pub struct Example {
    /// In row-major order, which the axes that a vector gains do not change.
    pub position: usize,
    actual: Py<PyAny>,
    expected: Py<PyAny>,
    bound: Option<f64>,
}

impl Outcome {
    /// For a solution that was multiplied back. The oracle expects that product, but to the user it
    /// is b that is right.
    pub fn of_residual(mut self) -> Self {
        for example in &mut self.examples {
            std::mem::swap(&mut example.actual, &mut example.expected);
        }
        Self { is_residual: true, ..self }
    }

    /// Adds that of a second result, whose positions then follow the first's.
    pub fn followed_by(mut self, mut second: Self) -> Self {
        second.examples.iter_mut().for_each(|example| example.position += self.checked as usize);
        self.examples.append(&mut second.examples);
        self.examples.truncate(8);
        let worse = |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(f64::max);
        Self {
            checked: self.checked + second.checked,
            mismatches: self.mismatches + second.mismatches,
            is_strict_match: self.is_strict_match && second.is_strict_match,
            worst_error: worse(self.worst_error, second.worst_error),
            rms_error: worse(self.rms_error, second.rms_error),
            ..self
        }
    }
}

impl<'a> Oracle<'a> {
    pub fn new(actual: &'a Array<'a>, outputs: Outputs<'a>, slack: f64) -> Result<Self> {
        let (dtype, shape) = (outputs.out.dtype(), outputs.out.shape());
        if actual.dtype() != dtype {
            return wrong_type(format!(
                "the result has type {}, but this call's has type {dtype}",
                actual.dtype()
            ));
        }
        if actual.shape() != shape {
            return wrong_value(format!(
                "the result has shape {:?}, but this call's has shape {shape:?}",
                actual.shape()
            ));
        }
        let (py, old) = (actual.object.py(), Operand::new(outputs.out)?);
        Ok(Self { py, outputs, actual: Operand::new(actual)?, old, slack })
    }

    pub fn operand<'b>(&self, array: &'b Tensor) -> Result<Operand<'b>> {
        Operand::new(array)
    }

    pub fn judge<T: Element>(&self, expected: &Expected<T>) -> Result<Outcome> {
        self.judge_values(expected, self.actual.clone())
    }

    /// The same for other values than the result's.
    pub fn judge_values<T: Element>(
        &self,
        expected: &Expected<T>,
        values: Operand,
    ) -> Result<Outcome> {
        // A mask that keeps everything lists them in row-major order.
        let shape = [&[1, 1], values.shape()].concat();
        let matrices = values.broadcast_to(&shape)?;
        let values = reference::band(.., matrices.input::<T>()?).expected()?.to_vec()?;
        self.judge_pieces(expected.shape(), PIECE, |piece| {
            expected.compare_piece(piece.start, &values[piece])
        })
    }

    /// `compare` takes up to `step` row-major positions of an array of this shape.
    pub fn judge_pieces<T: Element>(
        &self,
        shape: &[usize],
        step: usize,
        compare: impl Fn(Range<usize>) -> trihip::Result<Comparison<T>> + Sync,
    ) -> Result<Outcome> {
        let (mut comparison, len) = (Comparison::default(), shape.iter().product());
        for first in (0..len).step_by(step) {
            let piece = first..usize::min(first + step, len);
            comparison = comparison.merge(self.py.detach(|| compare(piece))?);
            self.py.check_signals()?;
        }
        let mut examples = Vec::new();
        for example in &comparison.examples {
            let values = [example.actual, example.expected].map(elements::value_of);
            examples.push(self.example(&example.index, shape, values, example.bound)?);
        }
        Ok(Outcome {
            checked: comparison.checked,
            mismatches: comparison.mismatches,
            examples,
            is_residual: false,
            is_strict_match: comparison.is_strict_match(),
            worst_error: comparison.worst_error(),
            rms_error: comparison.rms_error(),
        })
    }

    fn example(
        &self,
        index: &[usize],
        shape: &[usize],
        values: [Value; 2],
        bound: Option<f64>,
    ) -> PyResult<Example> {
        let [actual, expected] = values.map(|value| match value {
            Value::Int(whole) => whole.into_py_any(self.py),
            Value::Float(real) => real.into_py_any(self.py),
            Value::Complex(z) => PyComplex::from_doubles(self.py, z.re, z.im).into_py_any(self.py),
            other => other.to_string().into_py_any(self.py),
        });
        let position = index.iter().zip(shape).fold(0, |sum, (index, size)| sum * size + index);
        Ok(Example { position, actual: actual?, expected: expected?, bound })
    }
}
