//! The rows and columns of a triangle's elements.

use super::workspace::WorkspaceView;
use crate::plan::Options;
use crate::plan::indices::Problem;
use crate::runtime::view::{RawView, ViewMut};
use crate::types::element::IndexType;
use crate::types::error::Result;
use crate::types::triangle::Triangle;

/// A list of indices, with its options. Nothing happens until [`run`](Self::run).
#[must_use = "an operation does nothing until it is run"]
pub struct Indices<'a, T: IndexType> {
    output: ViewMut<'a, T>,
    part: Triangle,
    size: [usize; 2],
    start: Option<usize>,
    options: Options,
    workspace: WorkspaceView<'a>,
}

/// Lists the elements on and below a diagonal of a matrix, row by row. The output has shape
/// `[2, count]`, with the rows first; [`Triangle::count`] gives the count.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let count = Triangle::lower().diagonal(-1).count(3, 3)?;
/// let mut list = stream.zeros::<i64>(2 * count)?;
/// tril_indices(3, 3, list.view_mut([2, count])?).diagonal(-1).run(&stream)?;
/// assert_eq!(stream.download(&list)?, [1, 2, 2, 0, 0, 1]);
/// # Ok::<(), Error>(())
/// ```
pub fn tril_indices<T: IndexType>(
    rows: usize,
    columns: usize,
    output: ViewMut<'_, T>,
) -> Indices<'_, T> {
    let (part, size) = (Triangle::lower(), [rows, columns]);
    Indices {
        output,
        part,
        size,
        start: None,
        options: Options::default(),
        workspace: WorkspaceView::default(),
    }
}

/// The same for the elements on and above a diagonal.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let mut list = stream.zeros::<i32>(6)?;
/// triu_indices(2, 2, list.view_mut([2, 3])?).run(&stream)?;
/// assert_eq!(stream.download(&list)?, [0, 0, 1, 0, 1, 1]);
/// # Ok::<(), Error>(())
/// ```
pub fn triu_indices<T: IndexType>(
    rows: usize,
    columns: usize,
    output: ViewMut<'_, T>,
) -> Indices<'_, T> {
    Indices { part: Triangle::upper(), ..tril_indices(rows, columns, output) }
}

impl<'a, T: IndexType> Indices<'a, T> {
    /// The last diagonal listed: 0 (the default) is the main one, and positive ones lie above it.
    pub fn diagonal(self, k: i64) -> Self {
        Self { part: self.part.diagonal(k), ..self }
    }

    /// Writes only as many entries as the output holds, from this one on: a long list can be made
    /// in pieces.
    pub fn starting_at(self, entry: usize) -> Self {
        Self { start: Some(entry), ..self }
    }

    launch_methods!();

    fn operands(&self) -> impl Iterator<Item = (&'static str, &RawView<'a>)> {
        [("the output", &self.output.raw)].into_iter().chain(self.workspace.listed())
    }

    fn problem(&self) -> Result<Problem<'_>> {
        let Self { part, size, start, .. } = *self;
        Ok(Problem { output: self.output.raw.operand("the output"), part, size, start })
    }
}
