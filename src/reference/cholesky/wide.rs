//! Operands, bounds and outcomes in f64, so that the judging of factors is compiled once.

use std::ops::Range;

use num_complex::Complex;

use crate::reference::format::Format;
use crate::reference::input::matrices_of;
use crate::reference::{Comparison, Input, Mismatch};
use crate::types::dtype::DType;
use crate::types::element::{Element, Solvable};
use crate::types::error::{Error, Result};
use crate::types::layout::Layout;
use crate::types::triangle::Triangle;

pub(super) type Number = Complex<f64>;

pub(super) fn magnitude(value: Number) -> f64 {
    value.re.abs() + value.im.abs()
}

pub(super) fn zeros(len: usize) -> Result<Vec<Number>> {
    let bytes = len.saturating_mul(size_of::<Number>());
    bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory { device: "host".into(), bytes })
}

/// Gives an element from the batch's shape, the matrix's number, the row and the column.
type Read<'a> = Box<dyn Fn(&[usize], usize, [usize; 2]) -> Number + 'a>;

/// An input with its element type erased.
pub(super) struct Wide<'a> {
    pub shape: &'a [usize],
    read: Read<'a>,
}

impl<'a> Wide<'a> {
    pub(super) fn of<T: Solvable + Element>(input: &'a Input<'_, T>) -> Self {
        let read = |batch: &[usize], matrix, [row, column]: [usize; 2]| {
            let mut value = [T::zeroed()];
            input.read(input.matrix_start(batch, matrix), row, column, &mut value);
            value[0].to_complex()
        };
        Self { shape: input.shape(), read: Box::new(read) }
    }

    /// Of matrix number `matrix` in a batch of shape `batch`, to which this array broadcasts.
    pub(super) fn element(&self, batch: &[usize], matrix: usize, at: [usize; 2]) -> Number {
        (self.read)(batch, matrix, at)
    }

    /// For a result: that its matrices have this size, and that the inputs' batches broadcast to its.
    pub(super) fn check_fits(
        &self,
        name: &'static str,
        size: [usize; 2],
        inputs: &[&Wide],
    ) -> Result<()> {
        let (batch, rows, columns) = matrices_of(name, self.shape)?;
        if [rows, columns] != size {
            let rule = format!("it must have {} rows and {} columns", size[0], size[1]);
            return Err(Error::shape(name, self.shape, rule));
        }
        for input in inputs {
            let (own, ..) = matrices_of("an input", input.shape)?;
            if Layout::row_major(own)?.broadcast_to(batch).is_err() {
                let rule = format!("the batch axes {own:?} must broadcast to its own");
                return Err(Error::shape(name, self.shape, rule));
            }
        }
        Ok(())
    }
}

/// Square matrices of which one triangle is read. An upper one is taken as its adjoint.
pub(super) struct Lower<'a> {
    pub matrices: Wide<'a>,
    pub side: usize,
    upper: bool,
}

impl<'a> Lower<'a> {
    pub(super) fn new(name: &'static str, matrices: Wide<'a>, part: Triangle) -> Result<Self> {
        if part.diagonal != 0 || part.unit {
            let rule = "a Cholesky factor ends at the main diagonal, which is not a unit one";
            return Err(Error::Argument {
                name: "the part",
                value: part.to_string(),
                rule: rule.into(),
            });
        }
        let (_, side, columns) = matrices_of(name, matrices.shape)?;
        if side != columns {
            return Err(Error::shape(name, matrices.shape, "its matrices must be square"));
        }
        Ok(Self { matrices, side, upper: part.upper })
    }

    pub(super) fn batch(&self) -> &'a [usize] {
        &self.matrices.shape[..self.matrices.shape.len() - 2]
    }

    pub(super) fn element(&self, batch: &[usize], matrix: usize, at: [usize; 2]) -> Number {
        match self.upper {
            true => self.matrices.element(batch, matrix, [at[1], at[0]]).conj(),
            false => self.matrices.element(batch, matrix, at),
        }
    }

    /// Up to the diagonal.
    pub(super) fn row(&self, batch: &[usize], matrix: usize, row: usize) -> Vec<Number> {
        (0..=row).map(|column| self.element(batch, matrix, [row, column])).collect()
    }
}

/// What rounding can do to a sum of products of a factor's elements. docs/oracle.md derives it.
pub(super) struct Errors {
    /// Of the arithmetic, over the sum of the terms' magnitudes.
    summing: f64,
    /// The same on random terms, over the root of the sum of their squares.
    noise: f64,
    /// Of rounding both elements of a term to a type that is narrower than the sum.
    pub storing: f64,
    /// An element that underflows has the error of one this large.
    pub floor: f64,
    flushed: f64,
}

impl Errors {
    /// The roundings of a root, its reciprocal, and the product with that.
    const DIVISION_STEPS: usize = 4;

    pub(super) fn new(dtype: DType, terms: usize) -> Self {
        let [stored, sum] = [dtype, dtype.sum_type()]
            .map(|own| Format::of(own).expect("a solvable type is a floating-point one"));
        let parts = if dtype.is_complex() { 2.0 } else { 1.0 };
        let steps = parts * (terms + Self::DIVISION_STEPS + 2) as f64;
        Self {
            summing: (steps * sum.epsilon.ln_1p()).exp_m1(),
            noise: (terms as f64 / 4.0 + 4.0) * sum.epsilon,
            storing: (1.0 + stored.roundoff()).powi(2) - 1.0,
            floor: stored.least_normal,
            flushed: steps * sum.least_normal * sum.epsilon,
        }
    }

    pub(super) fn bound(&self, magnitude: f64) -> f64 {
        (self.summing + self.storing) * magnitude + self.flushed
    }

    /// In which [`Comparison::worst_error`] counts, from the sums of the magnitudes and the squares.
    pub(super) fn unit(&self, [magnitude, squares]: [f64; 2]) -> f64 {
        // The squares of f64 can overflow or vanish where the magnitudes do not.
        let root = if squares.is_normal() { squares.sqrt() } else { magnitude };
        (self.noise + self.storing) * root + self.flushed
    }
}

/// Gathers a comparison.
pub(super) struct Judge<'a> {
    shape: &'a [usize],
    pub dtype: DType,
    outcome: Comparison<Number>,
}

impl<'a> Judge<'a> {
    /// For the row-major positions `piece` of an array of this shape.
    pub(super) fn new(shape: &'a [usize], dtype: DType, piece: &Range<usize>) -> Result<Self> {
        let len: usize = shape.iter().product();
        if piece.end > len {
            return Err(Error::argument(
                "the piece",
                piece,
                format!("the result has {len} elements"),
            ));
        }
        Ok(Self { shape, dtype, outcome: Comparison::default() })
    }

    pub(super) fn record(
        &mut self,
        is_right: bool,
        mut position: usize,
        actual: Number,
        expected: Number,
        bound: Option<f64>,
    ) {
        self.outcome.checked += 1;
        if !is_right {
            self.outcome.add_mismatch(|| {
                let mut index = self.shape.to_vec();
                for slot in index.iter_mut().rev() {
                    (*slot, position) = (position % *slot, position / *slot);
                }
                Mismatch { index, expected, actual, bound }
            });
        }
    }

    /// Notes an error, in the units of [`Errors::unit`].
    pub(super) fn measure(&mut self, error: f64) {
        if error.is_finite() {
            self.outcome.add_error(error);
        }
    }

    pub(super) fn exactly(&mut self, position: usize, actual: Number, expected: Number) {
        self.record(actual == expected, position, actual, expected, None);
    }

    /// Where the right value is not finite, or too large for the type, any value will do that is not
    /// finite.
    pub(super) fn within(
        &mut self,
        position: usize,
        actual: Number,
        expected: Number,
        [bound, unit]: [f64; 2],
    ) {
        let error = (actual.re - expected.re).abs().max((actual.im - expected.im).abs());
        let greatest = Format::of(self.dtype).map_or(f64::MAX, |format| format.greatest);
        let is_right = match actual.is_finite() {
            true => expected.is_finite() && error <= bound,
            false => !expected.is_finite() || magnitude(expected) + bound > greatest,
        };
        self.measure(error / unit);
        self.record(is_right, position, actual, expected, Some(bound));
    }

    pub(super) fn comparison<T: Solvable + Element>(self) -> Comparison<T> {
        self.outcome.map(T::from_complex)
    }
}
