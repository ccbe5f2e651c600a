//! Packing and unpacking, by definition.

use super::expected::{Definition, Tolerance};
use super::listing::Listing;
use super::{Expected, Input, check_mirror, diagonal_of, for_rows, resting};
use crate::types::element::Element;
use crate::types::error::{Error, Result};
use crate::types::triangle::{Packing, Rest, Triangle};

/// A pack to work out. Its options are those of [`crate::Pack`].
#[must_use]
pub struct Pack<'a, T: Element> {
    matrices: Input<'a, T>,
    part: Triangle,
    order: Packing,
}

/// An unpack to work out. Its options are those of [`crate::Unpack`].
#[must_use]
pub struct Unpack<'a, T: Element> {
    packed: Input<'a, T>,
    target: Pack<'a, T>,
    rest: Rest<T>,
}

/// The elements of a triangle of each matrix, in a vector.
pub fn pack<T: Element>(part: Triangle, matrices: Input<'_, T>) -> Pack<'_, T> {
    Pack { matrices, part, order: Packing::Row }
}

/// The reverse, where `matrices` is the output before the operation.
pub fn unpack<'a, T: Element>(
    part: Triangle,
    packed: Input<'a, T>,
    matrices: Input<'a, T>,
) -> Unpack<'a, T> {
    Unpack { packed, target: pack(part, matrices), rest: Rest::Fill(T::zeroed()) }
}

impl<'a, T: Element> Pack<'a, T> {
    /// The order of the packed elements.
    pub fn packing(self, order: Packing) -> Self {
        Self { order, ..self }
    }

    /// The result, in which every element must match bit for bit.
    pub fn expected(self) -> Result<Expected<'a, T>> {
        let (listing, shape) = self.listing()?;
        let by_rows = self.order == Packing::Row;
        let matrices = if by_rows { self.matrices } else { self.matrices.transpose() };
        Ok(Expected { shape, definition: Box::new((listing, matrices)) })
    }

    /// With the packed shape.
    fn listing(&self) -> Result<(Listing, Vec<usize>)> {
        let (batch, rows, columns) = self.matrices.matrices("the matrices")?;
        if self.part.unit {
            return Err(Error::argument("the part", self.part, "it cannot be unit"));
        }
        let listing = Listing::new(self.part, rows, columns)?;
        let shape = [batch, &[listing.len()]].concat();
        Ok((if self.order == Packing::Row { listing } else { listing.transposed() }, shape))
    }
}

impl<T: Element> Definition<T> for (Listing, Input<'_, T>) {
    fn evaluate(&self, position: usize, values: &mut [T], _: &mut Vec<Option<Tolerance>>) {
        let (listing, input) = self;
        let Ok((batch, ..)) = input.matrices("the matrices") else { return };
        for_rows([1, listing.len()], position, values, |matrix, _, first, run| {
            let start = input.matrix_start(batch, matrix);
            listing.for_runs(first, run, |row, column, run| input.read(start, row, column, run));
        });
    }
}

impl<'a, T: Element> Unpack<'a, T> {
    /// The order of the packed elements.
    pub fn packing(self, order: Packing) -> Self {
        Self { target: self.target.packing(order), ..self }
    }

    /// What becomes of the other half.
    pub fn rest(self, rest: Rest<T>) -> Self {
        Self { rest, ..self }
    }

    /// The result, in which every element must match bit for bit.
    pub fn expected(self) -> Result<Expected<'a, T>> {
        let (listing, packed_shape) = self.target.listing()?;
        check_mirror(self.rest, self.target.part.diagonals(), &self.target.matrices)?;
        self.packed.check_shape("the packed vectors", &packed_shape)?;
        let shape = self.target.matrices.shape().to_vec();
        let unpack = Self { packed: self.packed.as_rows()?, ..self };
        Ok(Expected { shape, definition: Box::new((listing, unpack)) })
    }
}

impl<T: Element> Definition<T> for (Listing, Unpack<'_, T>) {
    fn evaluate(&self, position: usize, values: &mut [T], _: &mut Vec<Option<Tolerance>>) {
        let (listing, Unpack { packed, target: Pack { matrices: old, order, .. }, rest }) = self;
        let Ok((batch, rows, columns)) = old.matrices("the matrices") else { return };
        for_rows([rows, columns], position, values, |matrix, row, first, run| {
            let start = packed.matrix_start(batch, matrix);
            let stored = |row, column| {
                let (line, at) = if *order == Packing::Row { (row, column) } else { (column, row) };
                let mut value = [T::zeroed()];
                packed.read(start, 0, listing.position(line, at)?, &mut value);
                Some(value[0])
            };
            old.read(old.matrix_start(batch, matrix), row, first, run);
            for (column, value) in (first..).zip(run) {
                let other =
                    || rest.mirrors().then(|| stored(column, row)).flatten().unwrap_or(*value);
                *value = resting(*rest, diagonal_of(row, column), stored(row, column), other);
            }
        });
    }
}
