//! Structure as a band of diagonals: element (row, column) is live when `lo <= column - row <= hi`.

use std::ops::Range;

use super::Operand;
use crate::kernels::abi::Band;
use crate::types::error::{Error, Result};
use crate::types::layout::check_size;
use crate::types::triangle::{Rest, Triangle};

/// The sum of `min(u, width)` over `0 <= u < steps`: the elements in rows that grow by one.
pub(super) fn ramp(steps: i64, width: u64) -> u128 {
    let (steps, width) = (steps.max(0) as u128, u128::from(width));
    let rising = steps.min(width);
    rising * rising.saturating_sub(1) / 2 + (steps - rising) * width
}

/// A mirror needs square matrices, and a triangle that does not cross the main diagonal. If it is
/// `unit` it must end there.
pub(super) fn check_mirror<T>(
    rest: Rest<T>,
    (diagonals, unit): ([i64; 2], bool),
    matrices: &Operand,
) -> Result<()> {
    if !rest.mirrors() {
        return Ok(());
    }
    let broken = match diagonals {
        [i64::MIN, 0] | [0, i64::MAX] => None,
        _ if unit => Some("mirroring needs a unit triangle to end at the main diagonal"),
        [i64::MIN, i64::MIN..0] | [1..=i64::MAX, i64::MAX] => None,
        _ => Some("mirroring needs a triangle that does not cross the main diagonal"),
    };
    if let Some(rule) = broken {
        return Err(refuse_diagonals(diagonals, rule));
    }
    match matrices.axis_from_end(0).0 == matrices.axis_from_end(1).0 {
        true => Ok(()),
        false => Err(matrices.shape_error("mirroring needs a square")),
    }
}

pub(super) fn refuse_diagonals(diagonals: [i64; 2], rule: &str) -> Error {
    let value = match diagonals {
        [i64::MIN, highest] => format!("the diagonals up to {highest}"),
        [lowest, i64::MAX] => format!("the diagonals from {lowest} on"),
        [lowest, highest] => format!("the diagonals {lowest} to {highest}"),
    };
    Error::Argument { name: "the live part", value, rule: rule.to_owned() }
}

impl Triangle {
    /// The elements of a matrix that are in the triangle, its edge included: the length of its
    /// [indices](crate::tril_indices) and of its [packed](crate::pack) form. The limit is 2^58.
    ///
    /// ```
    /// assert_eq!(trihip::Triangle::upper().diagonal(1).count(3, 4), Ok(6));
    /// ```
    pub fn count(self, rows: usize, columns: usize) -> Result<usize> {
        check_size(rows as u128, || "the number of rows".to_owned())?;
        check_size(columns as u128, || "the number of columns".to_owned())?;
        let (rows, columns) = (rows as u64, columns as u64);
        let count = Band::of(Some(self), rows, columns).count(rows, columns);
        check_size(count, || format!("the element count of {self} of {rows} by {columns}"))?;
        Ok(count as usize)
    }
}

impl Band {
    /// Clamps the diagonals to just outside the matrix, so that no later sum overflows.
    pub(super) fn between(diagonals: [i64; 2], rows: u64, columns: u64) -> Self {
        let (lo, hi) = (-(rows as i64), columns as i64);
        let [lo, hi] = diagonals.map(|diagonal| diagonal.clamp(lo, hi));
        Self { lo, hi: hi.max(lo - 1) }
    }

    pub(super) fn of(part: Option<Triangle>, rows: u64, columns: u64) -> Self {
        Self::between(part.map_or([i64::MIN, i64::MAX], Triangle::diagonals), rows, columns)
    }

    /// Its part that lies between two more diagonals.
    pub(super) fn within(self, [lowest, highest]: [i64; 2]) -> Self {
        let lo = lowest.clamp(self.lo, self.hi + 1);
        Self { lo, hi: highest.clamp(lo - 1, self.hi) }
    }

    /// The diagonals below it, and those above it.
    pub(super) fn complement(self, rows: u64, columns: u64) -> [Self; 2] {
        [Self { lo: -(rows as i64), hi: self.lo - 1 }, Self { lo: self.hi + 1, hi: columns as i64 }]
    }

    /// The live elements.
    pub(super) fn count(self, rows: u64, columns: u64) -> u128 {
        let up_to = |edge: i64| ramp(edge + 1 + rows as i64, columns) - ramp(edge + 1, columns);
        up_to(self.hi) - up_to(self.lo - 1)
    }

    /// The band of the elements that are read from memory: a unit diagonal is not.
    pub(super) fn stored(part: Option<Triangle>, rows: u64, columns: u64) -> Self {
        Self::of(part.map(Triangle::stored), rows, columns)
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
        self.lo > self.hi || self.columns_of(0..rows, columns).is_empty()
    }

    /// The columns in which some of `rows` are live.
    pub(super) fn columns_of(self, rows: Range<u64>, columns: u64) -> Range<u64> {
        let within = |column: i64| column.clamp(0, columns as i64) as u64;
        within(rows.start as i64 + self.lo)..within(rows.end as i64 + self.hi)
    }
}
