//! An operation's right result, made a piece at a time, and comparisons with it.

use std::fmt;

use num_complex::Complex;

use crate::element::Element;
use crate::error::{Error, Result};

/// Elements worked out at once. With the operands' blocks, this bounds the memory used.
const PIECE: usize = 1 << 18;
const MOST_EXAMPLES: usize = 8;

/// How far each part of a floating-point result may be from the exact number.
#[derive(Clone, Copy)]
pub(super) struct Tolerance {
    pub exact: Complex<f64>,
    pub bound: f64,
}

pub(super) trait Definition<T>: Send + Sync {
    /// Fills in elements from row-major position `first` on. An element with no tolerance, which
    /// is all of them if `tolerances` is left empty, must match in every bit.
    fn evaluate(&self, first: usize, values: &mut [T], tolerances: &mut Vec<Option<Tolerance>>);

    fn is_within(&self, _actual: T, _tolerance: Tolerance) -> bool {
        false
    }
}

/// What an operation should give. It holds only the operands, and threads can share it.
pub struct Expected<'a, T: Element> {
    pub(super) shape: Vec<usize>,
    pub(super) definition: Box<dyn Definition<T> + 'a>,
}

/// The outcome of a comparison.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Comparison<T> {
    /// Elements compared.
    pub checked: u64,
    /// Elements that are wrong.
    pub mismatches: u64,
    /// The first few of those.
    pub examples: Vec<Mismatch<T>>,
}

/// One wrong element.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mismatch<T> {
    /// Its index on each axis.
    pub index: Vec<usize>,
    /// The right value, rounded to the type.
    pub expected: T,
    /// The value found.
    pub actual: T,
    /// The error allowed, or `None` if the bits must match.
    pub bound: Option<f64>,
}

impl<T: Element> Expected<'_, T> {
    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether there is no element.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The whole result.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let bytes = self.len().saturating_mul(size_of::<T>());
        let mut values = bytemuck::try_zeroed_vec(self.len())
            .map_err(|()| Error::OutOfMemory { device: "host".to_owned(), bytes })?;
        for (index, piece) in values.chunks_mut(PIECE).enumerate() {
            self.definition.evaluate(index * PIECE, piece, &mut Vec::new());
        }
        Ok(values)
    }

    /// Compares a whole result.
    pub fn compare(&self, actual: &[T]) -> Result<Comparison<T>> {
        if actual.len() != self.len() {
            let rule = format!("shape {:?} has {} elements", self.shape, self.len());
            return Err(Error::argument("the result's length", actual.len(), rule));
        }
        self.compare_piece(0, actual)
    }

    /// Compares the elements from row-major position `first` on. Join the outcomes with
    /// [`Comparison::merge`].
    pub fn compare_piece(&self, first: usize, actual: &[T]) -> Result<Comparison<T>> {
        if first.checked_add(actual.len()).is_none_or(|end| end > self.len()) {
            let rule = format!("it has {} elements and the result {}", actual.len(), self.len());
            return Err(Error::argument("the piece's start", first, rule));
        }
        let mut comparison = Comparison { checked: actual.len() as u64, ..Comparison::default() };
        let (mut values, mut tolerances) = (vec![T::zeroed(); actual.len().min(PIECE)], Vec::new());
        for (start, actual) in (first..).step_by(PIECE).zip(actual.chunks(PIECE)) {
            let values = &mut values[..actual.len()];
            self.definition.evaluate(start, values, &mut tolerances);
            if same_bits(values, actual) {
                continue;
            }
            for (i, (&expected, &actual)) in values.iter().zip(actual).enumerate() {
                let tolerance = tolerances.get(i).copied().flatten();
                if same_bits(&[expected], &[actual])
                    || tolerance.is_some_and(|t| self.definition.is_within(actual, t))
                {
                    continue;
                }
                comparison.mismatches += 1;
                if comparison.examples.len() < MOST_EXAMPLES {
                    let (index, bound) = (self.index_of(start + i), tolerance.map(|t| t.bound));
                    comparison.examples.push(Mismatch { index, expected, actual, bound });
                }
            }
        }
        Ok(comparison)
    }

    fn index_of(&self, mut position: usize) -> Vec<usize> {
        let mut index = self.shape.clone();
        for slot in index.iter_mut().rev() {
            (*slot, position) = (position % *slot, position / *slot);
        }
        index
    }
}

fn same_bits<T: Element>(a: &[T], b: &[T]) -> bool {
    bytemuck::cast_slice::<T, u8>(a) == bytemuck::cast_slice::<T, u8>(b)
}

impl<T> Comparison<T> {
    /// Whether every element was right.
    pub fn is_match(&self) -> bool {
        self.mismatches == 0
    }

    /// Adds the outcome of a later piece.
    pub fn merge(mut self, later: Self) -> Self {
        self.checked += later.checked;
        self.mismatches += later.mismatches;
        self.examples.extend(later.examples);
        self.examples.truncate(MOST_EXAMPLES);
        self
    }
}

impl<T> Default for Comparison<T> {
    fn default() -> Self {
        Self { checked: 0, mismatches: 0, examples: Vec::new() }
    }
}

impl<T: fmt::Debug> fmt::Display for Comparison<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} elements differ", self.mismatches, self.checked)?;
        self.examples.iter().try_for_each(|Mismatch { index, expected, actual, bound }| {
            write!(f, "\n  at {index:?}: {actual:?}, expected {expected:?}")?;
            bound.map_or(Ok(()), |bound| write!(f, " within {bound:.2e}"))
        })
    }
}
