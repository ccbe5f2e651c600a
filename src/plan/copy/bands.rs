//! The bands of a copy's output.

use std::ops::Range;

use crate::kernels::abi::Band;
use crate::plan::operand::Matrix;
use crate::types::triangle::Rest;

/// What becomes of each band of the output.
#[derive(Clone, Copy)]
pub(in crate::plan) struct Bands {
    pub live: Band,
    /// The part of `live` that comes from the source. What is left is a unit edge, and gets ones.
    pub stored: Band,
    pub rest: Rest<[u32; 4]>,
}

impl Bands {
    /// Copies one band, and keeps the rest.
    pub(in crate::plan) fn only(band: Band) -> Self {
        Self { live: band, stored: band, rest: Rest::Keep }
    }

    /// Empty unless the triangle is unit.
    pub(super) fn edge(&self) -> Band {
        match self.stored.lo > self.live.lo {
            true => Band { lo: self.live.lo, hi: self.stored.lo - 1 },
            false => Band { lo: self.stored.hi + 1, hi: self.live.hi },
        }
    }

    /// For a mirror: what it reflects, and the gap between the live half and its image.
    pub(super) fn strict_and_gap(&self) -> [Band; 2] {
        let Band { lo, hi } = self.live;
        match hi <= 0 {
            true => [Band { lo, hi: hi.min(-1) }, Band { lo: hi + 1, hi: -hi - 1 }],
            false => [Band { lo: lo.max(1), hi }, Band { lo: 1 - lo, hi: lo - 1 }],
        }
    }

    /// Cuts matrices of one size down to the rows and columns that are written, where those are
    /// under half of them, as in the upper triangle of a tall matrix. The bands follow.
    pub(in crate::plan) fn trim<const N: usize>(
        &mut self,
        matrices: [Matrix; N],
        in_place: bool,
    ) -> [Matrix; N] {
        let Matrix { rows, columns, .. } = matrices[0];
        let dead = || self.live.complement(rows, columns);
        let written = match (self.rest, in_place) {
            (Rest::Keep, false) => self.live,
            (Rest::Keep, true) => self.edge(),
            (Rest::Fill(_), true) => match dead() {
                [below, above] if above.misses(rows, columns) => {
                    Band { hi: self.stored.lo - 1, ..below }
                }
                [below, above] if below.misses(rows, columns) => {
                    Band { lo: self.stored.hi + 1, ..above }
                }
                _ => return matrices,
            },
            _ => return matrices,
        };
        if written.misses(rows, columns) {
            return matrices;
        }
        let cut = |needed: Range<u64>, all: u64| {
            if needed.end - needed.start < all / 2 { needed } else { 0..all }
        };
        let down = cut(written.transposed().columns_of(0..columns, rows), rows);
        let across = cut(written.columns_of(0..rows, columns), columns);
        let blocks = matrices.map(|matrix| matrix.block(down.clone(), across.clone()));
        let follow = |band: Band| {
            let Band { lo, hi } = band.recentred(across.start as i64 - down.start as i64);
            Band::between([lo, hi], blocks[0].rows, blocks[0].columns)
        };
        (self.live, self.stored) = (follow(self.live), follow(self.stored));
        blocks
    }
}
