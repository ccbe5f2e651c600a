//! Leaves out the tiles of a copy that no pass touches, as an idle block holds up a busy one.

use crate::kernels::abi::{CopyPass, TileTriangle};

impl TileTriangle {
    /// `None` unless it has fewer items than there are tiles. A line of a tile may be moved back by
    /// `margin` elements.
    pub(super) fn covering(
        passes: &[CopyPass],
        [rows, columns]: [i64; 2],
        tile: u32,
        margin: i64,
    ) -> Option<Self> {
        // The least and greatest column - row of the tiles that are needed.
        let (mut lowest, mut highest) = (i64::MAX, i64::MIN);
        for CopyPass { band, opposite, .. } in passes {
            let low = band.lo >> tile.ilog2();
            let high = (band.hi + margin + i64::from(tile) - 1) >> tile.ilog2();
            let (low, high) = if *opposite == 0 { (low, high) } else { (-high, -low) };
            (lowest, highest) = (lowest.min(low), highest.max(high));
        }
        let turned = columns - rows - lowest;
        let first_length = (highest.min(turned) + 1).max(0);
        let triangle = Self { rows, columns, first_length, turned: (turned < highest).into() };
        let [down, across] = triangle.items().map(i128::from);
        (down * across < i128::from(rows) * i128::from(columns)).then_some(triangle)
    }

    /// Down and across.
    pub(super) fn items(&self) -> [u64; 2] {
        [(self.rows + 1) / 2, (self.rows - 1 + 2 * self.first_length).max(1)].map(|n| n as u64)
    }
}
