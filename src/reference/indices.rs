//! Lists of indices, by definition.

use std::ops::Range;

use super::expected::{Definition, Tolerance};
use super::listing::Listing;
use super::{Expected, for_rows};
use crate::types::element::{Element, IndexType};
use crate::types::error::{Error, Result};
use crate::types::triangle::Triangle;

/// A list of indices to work out.
#[must_use]
pub struct Indices {
    part: Triangle,
    size: [usize; 2],
    entries: Option<Range<usize>>,
}

/// The rows, and then the columns, of the elements with `column - row <= diagonal`.
pub fn tril_indices(rows: usize, columns: usize) -> Indices {
    Indices { part: Triangle::lower(), size: [rows, columns], entries: None }
}

/// The same for `column - row >= diagonal`.
pub fn triu_indices(rows: usize, columns: usize) -> Indices {
    Indices { part: Triangle::upper(), ..tril_indices(rows, columns) }
}

impl Indices {
    /// The last diagonal listed.
    pub fn diagonal(self, k: i64) -> Self {
        Self { part: self.part.diagonal(k), ..self }
    }

    /// Only these entries of the list.
    pub fn entries(self, entries: Range<usize>) -> Self {
        Self { entries: Some(entries), ..self }
    }

    /// The result, of shape `[2, count]`. An index that `T` cannot hold wraps.
    pub fn expected<T: IndexType + Element>(self) -> Result<Expected<'static, T>> {
        let listing = Listing::new(self.part, self.size[0], self.size[1])?;
        let entries = self.entries.unwrap_or(0..listing.len());
        if entries.start > entries.end || entries.end > listing.len() {
            let rule = format!("the list has {} entries", listing.len());
            return Err(Error::argument("the range of entries", entries, rule));
        }
        Ok(Expected { shape: vec![2, entries.len()], definition: Box::new((listing, entries)) })
    }
}

impl<T: IndexType + Element> Definition<T> for (Listing, Range<usize>) {
    fn evaluate(&self, position: usize, values: &mut [T], _: &mut Vec<Option<Tolerance>>) {
        let (listing, entries) = self;
        for_rows([2, entries.len()], position, values, |_, axis, first, run| {
            listing.for_runs(entries.start + first, run, |row, first, run| {
                for (column, index) in (first..).zip(run) {
                    *index = T::from_i64([row, column][axis] as i64);
                }
            });
        });
    }
}
