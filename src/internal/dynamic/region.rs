//! A triangle, a band or the whole matrix, as one value.

use std::ops::RangeInclusive;

use crate::types::triangle::Triangle;

/// The live elements of one of a product's matrices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Region {
    #[default]
    Whole,
    Triangle(Triangle),
    /// From the first diagonal to the second, both included.
    Band(i64, i64),
}

impl Region {
    /// What [`a_part`](crate::Matmul::a_part) and its like take for it.
    pub fn triangle(self) -> Option<Triangle> {
        if let Self::Triangle(part) = self { Some(part) } else { None }
    }

    /// What [`a_band`](crate::Matmul::a_band) and its like take for it.
    pub fn band(self) -> RangeInclusive<i64> {
        match self {
            // A product takes every diagonal to mean no band, and would then refuse a `rest`.
            Self::Band(lowest, highest) => lowest.max(-i64::MAX)..=highest,
            _ => i64::MIN..=i64::MAX,
        }
    }

    /// The same elements of the transposed matrix.
    #[must_use]
    pub fn transpose(self) -> Self {
        match self {
            Self::Whole => self,
            Self::Triangle(part) => Self::Triangle(part.transpose()),
            Self::Band(low, high) => Self::Band(high.saturating_neg(), low.saturating_neg()),
        }
    }

    /// The elements whose stored values count, and so have a gradient: a unit triangle loses its edge.
    #[must_use]
    pub fn stored(self) -> Self {
        if let Self::Triangle(part) = self { Self::Triangle(part.stored()) } else { self }
    }
}
