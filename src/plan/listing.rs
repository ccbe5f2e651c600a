//! The order in which a triangle's elements are listed, or packed.

use crate::kernels::abi::{Band, Divisor, Listing};

impl Listing {
    /// Of a band that has some element of the matrix, and reaches its bottom left corner or, if it
    /// is `upper`, its top right one.
    pub(super) fn new(band: Band, upper: bool, [rows, columns]: [u64; 2]) -> Self {
        // Turned half round, an upper triangle is a lower one.
        let edge = if upper { columns as i64 - rows as i64 - band.lo } else { band.hi };
        let empty_rows = (-edge).max(0);
        let first_length = ((edge + empty_rows + 1) as u64).min(columns);
        let rising_rows = (columns - first_length).min(rows - empty_rows as u64);
        Self {
            first_length,
            rising_rows,
            rising_entries: rising_rows * (2 * first_length + rising_rows - 1) / 2,
            width: Divisor::new(columns),
            row_origin: if upper { rows as i64 - 1 - empty_rows } else { empty_rows },
            column_origin: if upper { columns as i64 - 1 } else { 0 },
            sign: if upper { -1 } else { 1 },
        }
    }
}
