//! An operation's right result, made a piece at a time, and comparisons with it.

use num_complex::Complex;

use super::{Comparison, Mismatch};
use crate::types::element::Element;
use crate::types::error::{Error, Result};

/// Elements worked out at once. With the operands' blocks, this bounds the memory used.
const PIECE: usize = 1 << 18;

/// How far each part of a floating-point result may be from the exact number.
#[derive(Clone, Copy)]
pub(super) struct Tolerance {
    pub exact: Complex<f64>,
    pub bound: f64,
    /// In which [`Comparison::worst_error`] counts this element's error.
    pub unit: f64,
}

pub(super) trait Definition<T>: Send + Sync {
    /// Fills in elements from row-major position `first` on. An element with no tolerance, which
    /// is all of them if `tolerances` is left empty, must match in every bit.
    fn evaluate(&self, first: usize, values: &mut [T], tolerances: &mut Vec<Option<Tolerance>>);

    fn is_within(&self, _actual: T, _tolerance: Tolerance) -> bool {
        false
    }

    /// In the tolerance's units, if it can be measured.
    fn error(&self, _actual: T, _tolerance: Tolerance) -> Option<f64> {
        None
    }
}

/// What an operation should give. It holds only the operands, and threads can share it.
pub struct Expected<'a, T: Element> {
    pub(super) shape: Vec<usize>,
    pub(super) definition: Box<dyn Definition<T> + 'a>,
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
        let mut comparison = Comparison::default();
        comparison.checked = actual.len() as u64;
        let (mut values, mut tolerances) = (vec![T::zeroed(); actual.len().min(PIECE)], Vec::new());
        for (start, actual) in (first..).step_by(PIECE).zip(actual.chunks(PIECE)) {
            let values = &mut values[..actual.len()];
            self.definition.evaluate(start, values, &mut tolerances);
            if tolerances.is_empty() && same_bits(values, actual) {
                continue;
            }
            for (i, (&expected, &actual)) in values.iter().zip(actual).enumerate() {
                let tolerance = tolerances.get(i).copied().flatten();
                if let Some(error) = tolerance.and_then(|t| self.definition.error(actual, t)) {
                    comparison.add_error(error);
                }
                if same_bits(&[expected], &[actual])
                    || tolerance.is_some_and(|t| self.definition.is_within(actual, t))
                {
                    continue;
                }
                comparison.add_mismatch(|| {
                    let (index, bound) = (self.index_of(start + i), tolerance.map(|t| t.bound));
                    Mismatch { index, expected, actual, bound }
                });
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
