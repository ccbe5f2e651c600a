//! Packing and unpacking, by definition.

use std::sync::Arc;

use super::expected::{Definition, Tolerance};
use super::listing::Listing;
use super::rest::{check_mirror, one, resting};
use super::{Expected, Input, diagonal_of, for_rows};
use crate::types::element::Element;
use crate::types::error::Result;
use crate::types::triangle::{Packing, Rest, Triangle};

/// A pack to work out. Its options are those of [`crate::Pack`].
#[must_use]
pub struct Pack<'a, T: Element> {
    matrices: Input<'a, T>,
    part: Triangle,
    order: Packing,
    /// The value on the edge of a unit triangle. Behind a pointer, it leaves this `Unpin` for any `T`.
    one: Arc<T>,
}

/// An unpack to work out. Its options are those of [`crate::Unpack`].
#[must_use]
pub struct Unpack<'a, T: Element> {
    packed: Input<'a, T>,
    target: Pack<'a, T>,
    rest: Rest<T>,
}

/// The elements of a triangle of each matrix, in a vector. A unit edge is there as ones; the
/// vector without it is that of the strict triangle.
pub fn pack<T: Element>(part: Triangle, matrices: Input<'_, T>) -> Pack<'_, T> {
    Pack { matrices, part, order: Packing::Row, one: Arc::new(one()) }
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

    /// The bits of a unit edge, for a caller whose `T` stands in for another type of its size.
    #[doc(hidden)]
    pub fn one(self, one: T) -> Self {
        Self { one: Arc::new(one), ..self }
    }

    /// The result, in which every element must match bit for bit.
    pub fn expected(self) -> Result<Expected<'a, T>> {
        let (listing, shape) = self.listing(self.part)?;
        let by_rows = match self.order {
            Packing::Row => self,
            _ => Self { matrices: self.matrices.transpose(), part: self.part.transpose(), ..self },
        };
        Ok(Expected { shape, definition: Box::new((listing, by_rows)) })
    }

    /// Of the triangle that the vectors hold, with their shape.
    fn listing(&self, held: Triangle) -> Result<(Listing, Vec<usize>)> {
        let (batch, rows, columns) = self.matrices.matrices("the matrices")?;
        let listing = Listing::new(held, rows, columns)?;
        let shape = [batch, &[listing.len()]].concat();
        Ok((if self.order == Packing::Row { listing } else { listing.transposed() }, shape))
    }

    fn unit_edge(&self, row: usize, column: usize) -> Option<T> {
        let is_edge = diagonal_of(row, column) == self.part.diagonal.into();
        (self.part.unit && is_edge).then_some(*self.one)
    }
}

impl<T: Element> Definition<T> for (Listing, Pack<'_, T>) {
    fn evaluate(&self, position: usize, values: &mut [T], _: &mut Vec<Option<Tolerance>>) {
        let (listing, pack @ Pack { matrices: input, .. }) = self;
        let Ok((batch, ..)) = input.matrices("the matrices") else { return };
        for_rows([1, listing.len()], position, values, |matrix, _, first, run| {
            let start = input.matrix_start(batch, matrix);
            listing.for_runs(first, run, |row, first, run| {
                input.read(start, row, first, run);
                if pack.part.unit {
                    for (column, value) in (first..).zip(run) {
                        *value = pack.unit_edge(row, column).unwrap_or(*value);
                    }
                }
            });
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

    /// As [`Pack::one`].
    #[doc(hidden)]
    pub fn one(self, one: T) -> Self {
        Self { target: self.target.one(one), ..self }
    }

    /// The result, in which every element must match bit for bit.
    pub fn expected(self) -> Result<Expected<'a, T>> {
        let part = self.target.part;
        let (listing, packed_shape) = match self.target.listing(part.stored())? {
            without_edge if without_edge.1 == self.packed.shape() => without_edge,
            _ => self.target.listing(part)?,
        };
        check_mirror(self.rest, (part.diagonals(), part.unit), &self.target.matrices)?;
        self.packed.check_shape("the packed vectors", &packed_shape)?;
        let shape = self.target.matrices.shape().to_vec();
        let unpack = Self { packed: self.packed.as_rows()?, ..self };
        Ok(Expected { shape, definition: Box::new((listing, unpack)) })
    }
}

impl<T: Element> Definition<T> for (Listing, Unpack<'_, T>) {
    fn evaluate(&self, position: usize, values: &mut [T], _: &mut Vec<Option<Tolerance>>) {
        let (listing, Unpack { packed, target, rest }) = self;
        let Pack { matrices: old, order, .. } = target;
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
                let image = || rest.mirrors().then(|| stored(column, row));
                let in_gap = || matches!(image(), Some(None)).then(T::zeroed);
                let live = target.unit_edge(row, column).or(stored(row, column)).or_else(in_gap);
                let other = || image().flatten().unwrap_or(*value);
                *value = resting(*rest, diagonal_of(row, column), live, other);
            }
        });
    }
}
