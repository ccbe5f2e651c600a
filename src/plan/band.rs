//! Structure as a band of diagonals: element (row, column) is live when `lo <= column - row <= hi`.

use std::ops::Range;

use crate::abi::Band;
use crate::triangle::Triangle;

impl Band {
    /// Clamps the diagonal to just outside the matrix, so that no later sum overflows.
    pub(super) fn of(part: Option<Triangle>, rows: u64, columns: u64) -> Self {
        let (lo, hi) = (-(rows as i64), columns as i64);
        match part {
            None => Self { lo, hi },
            Some(part) if part.upper => Self { lo: part.diagonal.clamp(lo, hi), hi },
            Some(part) => Self { lo, hi: part.diagonal.clamp(lo, hi) },
        }
    }

    /// The band of the elements that are read from memory: a unit diagonal is not.
    pub(super) fn stored(part: Option<Triangle>, rows: u64, columns: u64) -> Self {
        let strict = part.map(|part| {
            let inward = if part.upper { 1 } else { -1 };
            part.diagonal(part.diagonal.saturating_add(inward * i64::from(part.unit)))
        });
        Self::of(strict, rows, columns)
    }

    pub(super) fn transposed(self) -> Self {
        Self { lo: -self.hi, hi: -self.lo }
    }

    /// The same elements, counted from a new origin on diagonal `diagonal`.
    pub(super) fn recentred(self, diagonal: i64) -> Self {
        Self { lo: self.lo - diagonal, hi: self.hi - diagonal }
    }

    pub(super) fn covers(self, rows: u64, columns: u64) -> bool {
        self.lo <= 1 - rows as i64 && self.hi >= columns as i64 - 1
    }

    pub(super) fn misses(self, rows: u64, columns: u64) -> bool {
        self.columns_of(0..rows, columns).is_empty()
    }

    /// The columns in which some of `rows` are live.
    pub(super) fn columns_of(self, rows: Range<u64>, columns: u64) -> Range<u64> {
        let within = |column: i64| column.clamp(0, columns as i64) as u64;
        within(rows.start as i64 + self.lo)..within(rows.end as i64 + self.hi)
    }
}
