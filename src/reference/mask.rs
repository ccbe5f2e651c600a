//! triu and tril, by definition.

use super::expected::{Definition, Tolerance};
use super::{Expected, Input, is_live};
use crate::element::Element;
use crate::error::Result;
use crate::triangle::Triangle;

/// A triu or tril to work out. Its options are those of [`crate::Mask`].
#[must_use]
pub struct Mask<'a, T: Element> {
    input: Input<'a, T>,
    part: Triangle,
    fill: T,
}

/// Keeps the elements with `column - row >= diagonal`.
pub fn triu<T: Element>(input: Input<'_, T>) -> Mask<'_, T> {
    Mask { input, part: Triangle::upper(), fill: T::zeroed() }
}

/// Keeps the elements with `column - row <= diagonal`.
pub fn tril<T: Element>(input: Input<'_, T>) -> Mask<'_, T> {
    Mask { input, part: Triangle::lower(), fill: T::zeroed() }
}

impl<'a, T: Element> Mask<'a, T> {
    /// The last diagonal kept.
    pub fn diagonal(self, k: i64) -> Self {
        Self { part: self.part.diagonal(k), ..self }
    }

    /// The value for the other elements.
    pub fn fill(self, fill: T) -> Self {
        Self { fill, ..self }
    }

    /// The result, in which every element must match bit for bit.
    pub fn expected(self) -> Result<Expected<'a, T>> {
        self.input.matrices("the input")?;
        Ok(Expected { shape: self.input.shape().to_vec(), definition: Box::new(self) })
    }
}

impl<T: Element> Definition<T> for Mask<'_, T> {
    fn evaluate(&self, mut position: usize, mut values: &mut [T], _: &mut Vec<Option<Tolerance>>) {
        let Ok((batch, rows, columns)) = self.input.matrices("the input") else { return };
        while !values.is_empty() {
            let (line, first) = (position / columns, position % columns);
            let (run, later) = values.split_at_mut(values.len().min(columns - first));
            let row = line % rows;
            self.input.read(self.input.matrix_start(batch, line / rows), row, first, run);
            for (column, value) in (first..).zip(run.iter_mut()) {
                if !is_live(Some(self.part), row, column) {
                    *value = self.fill;
                }
            }
            position += run.len();
            values = later;
        }
    }
}
