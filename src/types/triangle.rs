//! Which half of a matrix counts, and what becomes of the other.

use std::fmt;
use std::ops::{Bound, RangeBounds};

use crate::types::dtype::DType;
use crate::types::element::Item;
use crate::types::error::Result;

/// The live half of a matrix, square or not.
///
/// Diagonal `k` is the elements with `column - row == k`: 0 is the main one and positive ones lie
/// above it. A triangle includes its diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Triangle {
    pub(crate) upper: bool,
    pub(crate) diagonal: i64,
    pub(crate) unit: bool,
}

impl Triangle {
    /// The main diagonal and what is below it.
    pub const fn lower() -> Self {
        Self { upper: false, diagonal: 0, unit: false }
    }

    /// The main diagonal and what is above it.
    pub const fn upper() -> Self {
        Self { upper: true, diagonal: 0, unit: false }
    }

    /// Moves the triangle's edge to diagonal `k`.
    #[must_use]
    pub const fn diagonal(self, k: i64) -> Self {
        Self { diagonal: k, ..self }
    }

    /// Takes the elements on the triangle's edge to be one, whatever is stored there.
    #[must_use]
    pub const fn unit(self) -> Self {
        Self { unit: true, ..self }
    }

    /// The same elements of the transposed matrix.
    ///
    /// ```
    /// # use trihip::Triangle;
    /// let part = Triangle::lower().diagonal(-1).unit().transpose();
    /// assert_eq!((part.is_lower(), part.edge(), part.is_unit()), (false, 1, true));
    /// ```
    #[must_use]
    pub const fn transpose(self) -> Self {
        // No matrix reaches the ends of `i64`, so saturating changes no element.
        Self { upper: !self.upper, diagonal: self.diagonal.saturating_neg(), ..self }
    }

    /// Whether it lies below its edge, and not above.
    pub const fn is_lower(self) -> bool {
        !self.upper
    }

    /// Whether its edge is taken to be ones.
    pub const fn is_unit(self) -> bool {
        self.unit
    }

    /// The diagonal that its edge is on, as set by [`diagonal`](Self::diagonal).
    pub const fn edge(self) -> i64 {
        self.diagonal
    }

    /// The triangle whose stored values count: a unit one loses its edge.
    pub(crate) const fn stored(self) -> Self {
        let inward = if self.upper { self.unit as i64 } else { -(self.unit as i64) };
        Self { diagonal: self.diagonal.saturating_add(inward), unit: false, ..self }
    }

    /// The lowest and the highest live diagonal.
    pub(crate) const fn diagonals(self) -> [i64; 2] {
        if self.upper { [self.diagonal, i64::MAX] } else { [i64::MIN, self.diagonal] }
    }

    /// Whether the value stored at an element counts: it is live, and not on a unit diagonal.
    pub const fn reads(self, row: usize, column: usize) -> bool {
        let above = column as i128 - row as i128 - self.diagonal as i128;
        (if self.upper { above } else { -above }) >= self.unit as i128
    }
}

/// As on the command line: `lower`, `upper:1`, `lower:unit`, `lower:-1:unit`.
impl fmt::Display for Triangle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.upper { "upper" } else { "lower" })?;
        if self.diagonal != 0 {
            write!(f, ":{}", self.diagonal)?;
        }
        f.write_str(if self.unit { ":unit" } else { "" })
    }
}

/// What an operation does with the dead half of its output.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Rest<T> {
    /// Leaves its bits as they are.
    #[default]
    Keep,
    /// Sets it to a value.
    Fill(T),
    /// Sets it to the transpose of the live half. It needs a square, and a triangle that does not
    /// cross the main diagonal; a product's must end on it.
    ///
    /// A strict triangle leaves a gap between itself and its image. That becomes zero, as in SciPy's
    /// `squareform`, except in place, where it is kept.
    Mirror,
    /// The same with the conjugate transpose, and it zeroes the diagonal's imaginary parts. For
    /// real numbers it is [`Mirror`](Self::Mirror).
    Hermitian,
}

impl<T> Rest<T> {
    pub(crate) fn mirrors(&self) -> bool {
        matches!(self, Self::Mirror | Self::Hermitian)
    }

    /// With a fill value as the bits of an element of `dtype`.
    pub(crate) fn to_bits(self, dtype: DType) -> Result<Rest<[u32; 4]>>
    where
        T: Item,
    {
        Ok(match self {
            Self::Keep => Rest::Keep,
            Self::Fill(value) => Rest::Fill(value.to_bits("the fill value", dtype)?),
            Self::Mirror => Rest::Mirror,
            Self::Hermitian => Rest::Hermitian,
        })
    }
}

/// The order of a packed triangle's elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Packing {
    /// Row by row, from the top left: the order of [`tril_indices`](crate::tril_indices).
    #[default]
    Row,
    /// Column by column, from the top left: LAPACK's packed storage.
    Column,
}

pub(crate) const EVERY_DIAGONAL: [i64; 2] = [i64::MIN, i64::MAX];

/// The lowest and the highest diagonal of a range. No matrix reaches the ends of `i64`.
pub(crate) fn ends_of(diagonals: impl RangeBounds<i64>) -> [i64; 2] {
    let end = |bound: Bound<&i64>, inward: i64, open: i64| match bound {
        Bound::Included(&diagonal) => diagonal,
        Bound::Excluded(diagonal) => diagonal.saturating_add(inward),
        Bound::Unbounded => open,
    };
    [end(diagonals.start_bound(), 1, i64::MIN), end(diagonals.end_bound(), -1, i64::MAX)]
}
