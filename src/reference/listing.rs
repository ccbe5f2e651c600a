//! A triangle's elements in a list, row by row.

use std::ops::Range;

use crate::types::error::Result;
use crate::types::layout::check_size;
use crate::types::triangle::Triangle;

#[derive(Clone, Copy)]
pub(super) struct Listing {
    part: Triangle,
    rows: usize,
    columns: usize,
}

impl Listing {
    pub(super) fn new(part: Triangle, rows: usize, columns: usize) -> Result<Self> {
        check_size(rows.max(columns) as u128, || "a side of the matrix".to_owned())?;
        let listing = Self { part, rows, columns };
        check_size(listing.entries_above(rows), || "the length of the list".to_owned())?;
        Ok(listing)
    }

    /// Column by column, with rows and columns exchanged.
    pub(super) fn transposed(self) -> Self {
        Self { part: self.part.transpose(), rows: self.columns, columns: self.rows }
    }

    pub(super) fn len(&self) -> usize {
        self.entries_above(self.rows) as usize
    }

    /// The column at which a row is cut, if the matrix were endless.
    fn cut(&self, row: usize) -> i128 {
        row as i128 + i128::from(self.part.diagonal) + i128::from(!self.part.upper)
    }

    fn columns_of(&self, row: usize) -> Range<usize> {
        let cut = self.cut(row).clamp(0, self.columns as i128) as usize;
        if self.part.upper { cut..self.columns } else { 0..cut }
    }

    /// Between the rows where the cut enters and leaves the matrix, and on either side, the lengths
    /// make an arithmetic series.
    fn entries_above(&self, row: usize) -> u128 {
        let meets = |column: usize| (column as i128 - self.cut(0)).clamp(0, row as i128) as usize;
        let length = |row| self.columns_of(row).len() as u128;
        let ends = [0, meets(0), meets(self.columns), row];
        let series = ends.windows(2).filter(|run| run[0] < run[1]);
        series
            .map(|run| (length(run[0]) + length(run[1] - 1)) * (run[1] - run[0]) as u128 / 2)
            .sum()
    }

    pub(super) fn position(&self, row: usize, column: usize) -> Option<usize> {
        let live = self.columns_of(row);
        live.contains(&column).then(|| self.entries_above(row) as usize + column - live.start)
    }

    /// Cuts the entries from `first` on into rows, and gives each with its row and first column.
    pub(super) fn for_runs<T>(
        &self,
        first: usize,
        mut values: &mut [T],
        mut visit: impl FnMut(usize, usize, &mut [T]),
    ) {
        let (mut row, mut end) = (0, self.rows);
        while end - row > 1 {
            let middle = row.midpoint(end);
            *(if self.entries_above(middle) <= first as u128 { &mut row } else { &mut end }) =
                middle;
        }
        let mut skipped = first - self.entries_above(row) as usize;
        while !values.is_empty() {
            let live = self.columns_of(row);
            let (run, later) = values.split_at_mut(values.len().min(live.len() - skipped));
            visit(row, live.start + skipped, run);
            (values, row, skipped) = (later, row + 1, 0);
        }
    }
}
