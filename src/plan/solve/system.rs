//! A checked system, with A on the left, and the parts of it that launches take.

use std::ops::Range;

use super::leaf::Leaf;
use crate::kernels::solve::PASS_ROWS;
use crate::plan::batch::Batch;
use crate::plan::operand::Matrix;
use crate::types::dtype::DType;
use crate::types::triangle::Triangle;

/// `A X = B`.
#[derive(Clone)]
pub(super) struct System {
    pub a: Matrix,
    /// `None` for the identity.
    pub b: Option<Matrix>,
    pub x: Matrix,
    /// B is X.
    pub in_place: bool,
    pub part: Triangle,
    pub batch: Batch<3>,
    pub dtype: DType,
}

impl System {
    pub(super) fn side(&self) -> u64 {
        self.a.rows
    }

    /// Whether its sums are wider than X, so that X cannot hold them between launches.
    pub(super) fn has_wide_sums(&self) -> bool {
        self.dtype != self.dtype.sum_type()
    }

    /// One launch for all of it.
    pub(super) fn whole(&self) -> Leaf<'_> {
        let leaf = self.leaf(self.b, 0..self.side(), 0..self.x.columns);
        if self.b.is_some() {
            return leaf;
        }
        let inverse_block = Some(self.side().next_power_of_two().max(PASS_ROWS.into()));
        Leaf { x: self.turned_across(leaf.x), inverse_block, ..leaf }
    }

    /// One launch for a diagonal block of A.
    pub(super) fn leaf(
        &self,
        b: Option<Matrix>,
        rows: Range<u64>,
        columns: Range<u64>,
    ) -> Leaf<'_> {
        let cut = |matrix: Matrix| self.turned(matrix.block(rows.clone(), columns.clone()));
        Leaf {
            a: self.turned_across(self.turned(self.a.block(rows.clone(), rows.clone()))),
            b: b.map(cut),
            x: cut(self.x),
            sums: None,
            inverse_block: None,
            mailbox: None,
            unit: self.part.unit,
            batch: &self.batch,
            dtype: self.dtype,
        }
    }

    /// Kernels take lower systems. An upper one is that, with its rows in the opposite order...
    pub(super) fn turned(&self, matrix: Matrix) -> Matrix {
        if self.part.upper { matrix.upside_down() } else { matrix }
    }

    /// ...and the columns of A, and of an inverse.
    pub(super) fn turned_across(&self, matrix: Matrix) -> Matrix {
        self.turned(matrix.transposed()).transposed()
    }

    /// The rows that come at these places in the order of solving.
    pub(super) fn in_order(&self, places: Range<u64>) -> Range<u64> {
        if self.part.upper { self.side() - places.end..self.side() - places.start } else { places }
    }
}
