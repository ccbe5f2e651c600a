//! Which elements of a product's operand count.

use std::ops::Range;

use super::diagonal_of;
use crate::types::triangle::{EVERY_DIAGONAL, Triangle};

/// Those in both a triangle and a band.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Live {
    pub part: Option<Triangle>,
    pub band: [i64; 2],
}

impl Live {
    pub(super) const ALL: Self = Self { part: None, band: EVERY_DIAGONAL };

    /// The lowest and the highest.
    pub(super) fn diagonals(&self) -> [i64; 2] {
        let [lowest, highest] = self.part.map_or(EVERY_DIAGONAL, Triangle::diagonals);
        [lowest.max(self.band[0]), highest.min(self.band[1])]
    }

    pub(super) fn holds(&self, row: usize, column: usize) -> bool {
        self.meets(&(row..row + 1), &(column..column + 1))
    }

    /// Whether a block that is not empty has a live element.
    pub(super) fn meets(&self, rows: &Range<usize>, columns: &Range<usize>) -> bool {
        let [lowest, highest] = self.diagonals().map(i128::from);
        lowest.max(diagonal_of(rows.end - 1, columns.start))
            <= highest.min(diagonal_of(rows.start, columns.end - 1))
    }

    pub(super) fn is_one(&self, row: usize, column: usize) -> bool {
        self.part.is_some_and(|part| part.unit && diagonal_of(row, column) == part.diagonal.into())
    }
}
