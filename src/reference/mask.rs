//! Masks, by definition.

use std::ops::RangeBounds;

use super::expected::{Definition, Tolerance};
use super::rest::{check_mirror, one, resting};
use super::{Expected, Input, diagonal_of, for_rows};
use crate::types::element::Element;
use crate::types::error::{Error, Result};
use crate::types::layout::IntoLayout;
use crate::types::triangle::{Rest, Triangle, ends_of};

/// A mask to work out. Its options are those of [`crate::Mask`].
#[must_use]
pub struct Mask<'a, T: Element> {
    input: Input<'a, T>,
    old: Option<Input<'a, T>>,
    kept: [i64; 2],
    edge: usize,
    /// The value on the edge of a unit triangle.
    one: Option<T>,
    in_place: bool,
    rest: Rest<T>,
}

/// Keeps the elements with `column - row >= diagonal`.
pub fn triu<T: Element>(input: Input<'_, T>) -> Mask<'_, T> {
    Mask { kept: Triangle::upper().diagonals(), edge: 0, ..tril(input) }
}

/// Keeps the elements with `column - row <= diagonal`.
pub fn tril<T: Element>(input: Input<'_, T>) -> Mask<'_, T> {
    let (kept, rest) = (Triangle::lower().diagonals(), Rest::Fill(T::zeroed()));
    Mask { input, old: None, kept, edge: 1, one: None, in_place: false, rest }
}

/// Keeps the elements whose `column - row` is in a range.
pub fn band<T: Element>(diagonals: impl RangeBounds<i64>, input: Input<'_, T>) -> Mask<'_, T> {
    tril(input).diagonals(diagonals)
}

/// [`tril`] of an array that holds `value` throughout.
pub fn tri<'a, T: Element>(value: T, shape: impl IntoLayout) -> Result<Mask<'a, T>> {
    Input::generated(move |_, run| run.fill(value), shape).map(tril)
}

/// A triangle of the input over `output`, which is the output before the operation.
pub fn copy_triangle<'a, T: Element>(
    part: Triangle,
    input: Input<'a, T>,
    output: Input<'a, T>,
) -> Mask<'a, T> {
    Mask { in_place: false, ..mirror(part, input) }.rest(Rest::Keep).over(output)
}

/// A triangle and its image, in place: the gap that a strict one leaves between them is kept. For a
/// mirror into another array, give [`copy_triangle`] a `rest`.
pub fn mirror<T: Element>(part: Triangle, matrices: Input<'_, T>) -> Mask<'_, T> {
    let (kept, edge, one) = (part.diagonals(), usize::from(!part.upper), part.unit.then(one));
    Mask { input: matrices, old: None, kept, edge, one, in_place: true, rest: Rest::Mirror }
}

impl<'a, T: Element> Mask<'a, T> {
    /// The last diagonal kept.
    pub fn diagonal(mut self, k: i64) -> Self {
        self.kept[self.edge] = k;
        self
    }

    /// Keeps just these diagonals.
    pub fn diagonals(self, diagonals: impl RangeBounds<i64>) -> Self {
        Self { kept: ends_of(diagonals), ..self }
    }

    /// The value for the other elements.
    pub fn fill(self, fill: T) -> Self {
        self.rest(Rest::Fill(fill))
    }

    /// What becomes of the other elements.
    pub fn rest(self, rest: Rest<T>) -> Self {
        Self { rest, ..self }
    }

    /// What the output held before, for [`Rest::Keep`]. By default that is the input, as in place.
    pub fn over(self, output: Input<'a, T>) -> Self {
        Self { old: Some(output), ..self }
    }

    /// The bits of a unit edge, for a caller whose `T` stands in for another type of its size.
    #[doc(hidden)]
    pub fn one(self, one: T) -> Self {
        Self { one: self.one.and(Some(one)), ..self }
    }

    /// The result, in which every element must match bit for bit.
    pub fn expected(self) -> Result<Expected<'a, T>> {
        self.input.matrices("the input")?;
        if self.one.is_some() && self.kept[1 - self.edge] != [i64::MAX, i64::MIN][self.edge] {
            let rule = "only a triangle can have a unit edge";
            return Err(Error::argument("the diagonals", self.kept, rule));
        }
        check_mirror(self.rest, (self.kept, self.one.is_some()), &self.input)?;
        self.old.iter().try_for_each(|old| old.check_shape("the output", self.input.shape()))?;
        Ok(Expected { shape: self.input.shape().to_vec(), definition: Box::new(self) })
    }
}

impl<T: Element> Definition<T> for Mask<'_, T> {
    fn evaluate(&self, position: usize, values: &mut [T], _: &mut Vec<Option<Tolerance>>) {
        let Ok((batch, rows, columns)) = self.input.matrices("the input") else { return };
        let other = match self.rest {
            Rest::Fill(_) => None,
            Rest::Keep => Some(self.old.as_ref().unwrap_or(&self.input).clone()),
            _ => Some(self.input.clone().transpose()),
        };
        let [lowest, highest] = self.kept.map(i128::from);
        let is_kept = |diagonal: i128| lowest <= diagonal && diagonal <= highest;
        let (edge, mirrors) = (i128::from(self.kept[self.edge]), self.rest.mirrors());
        for_rows([rows, columns], position, values, |matrix, row, first, run| {
            let mut others = vec![T::zeroed(); if other.is_some() { run.len() } else { 0 }];
            other
                .iter()
                .for_each(|o| o.read(o.matrix_start(batch, matrix), row, first, &mut others));
            self.input.read(self.input.matrix_start(batch, matrix), row, first, run);
            // Not `for`: a build with little optimization would spend most of its time stepping it.
            let (mut i, mut diagonal) = (0, diagonal_of(row, first));
            while i < run.len() {
                let live = if diagonal == edge && self.one.is_some() {
                    self.one
                } else if is_kept(diagonal) {
                    Some(run[i])
                } else if mirrors && !is_kept(-diagonal) {
                    Some(if self.in_place { run[i] } else { T::zeroed() })
                } else {
                    None
                };
                run[i] = resting(self.rest, diagonal, live, || others[i]);
                (i, diagonal) = (i + 1, diagonal + 1);
            }
        });
    }
}
