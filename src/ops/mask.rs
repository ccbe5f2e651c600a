//! triu, tril, and other masks of a band of diagonals.

use std::ops::RangeBounds;

use super::workspace::WorkspaceView;
use crate::plan::Options;
use crate::plan::mask::{self, Problem};
use crate::runtime::buffer::Buffer;
use crate::runtime::stream::Stream;
use crate::runtime::view::{RawView, View, ViewMut};
use crate::types::element::{Element, Item};
use crate::types::error::Result;
use crate::types::triangle::{Rest, Triangle, ends_of};

/// A mask, with its options. Nothing happens until [`run`](Self::run).
#[must_use = "an operation does nothing until it is run"]
pub struct Mask<'a, T: Item> {
    source: Source<'a, T>,
    output: ViewMut<'a, T>,
    /// The lowest and the highest diagonal, and which of them [`Self::diagonal`] moves.
    kept: [i64; 2],
    edge: usize,
    /// The part, if it was given with a unit edge.
    unit: Option<Triangle>,
    rest: Rest<T>,
    options: Options,
    workspace: WorkspaceView<'a>,
}

enum Source<'a, T: Item> {
    Input(View<'a, T>),
    InPlace,
    Value(T),
}

/// Copies the elements on and above a diagonal of each matrix, and fills the others.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let (input, mut output) = (stream.upload(&[1, 2, 3, 4, 5, 6])?, stream.zeros(6)?);
/// triu(input.view([2, 3])?, output.view_mut([2, 3])?).diagonal(1).run(&stream)?;
/// assert_eq!(stream.download(&output)?, [0, 2, 3, 0, 0, 6]);
/// # Ok::<(), Error>(())
/// ```
pub fn triu<'a, T: Item>(input: View<'a, T>, output: ViewMut<'a, T>) -> Mask<'a, T> {
    Mask::new(Source::Input(input), output, Triangle::upper())
}

/// Copies the elements on and below a diagonal of each matrix, and fills the others.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let (input, mut output) = (stream.upload(&[1, 2, 3, 4])?, stream.zeros(4)?);
/// tril(input.view([2, 2])?.transpose(), output.view_mut([2, 2])?).run(&stream)?;
/// assert_eq!(stream.download(&output)?, [1, 0, 2, 4]);
/// # Ok::<(), Error>(())
/// ```
pub fn tril<'a, T: Item>(input: View<'a, T>, output: ViewMut<'a, T>) -> Mask<'a, T> {
    Mask::new(Source::Input(input), output, Triangle::lower())
}

/// Fills the elements below a diagonal of each matrix.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let mut batch = stream.upload(&[1, 2, 3, 4, 5, 6, 7, 8])?;
/// triu_in_place(batch.view_mut([2, 2, 2])?).run(&stream)?;
/// assert_eq!(stream.download(&batch)?, [1, 2, 0, 4, 5, 6, 0, 8]);
/// # Ok::<(), Error>(())
/// ```
pub fn triu_in_place<T: Item>(matrices: ViewMut<'_, T>) -> Mask<'_, T> {
    Mask::new(Source::InPlace, matrices, Triangle::upper())
}

/// Fills the elements above a diagonal of each matrix.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let mut scores = stream.upload(&[1.0, 2.0, 3.0, 4.0])?;
/// tril_in_place(scores.view_mut([2, 2])?).fill(f32::NEG_INFINITY).run(&stream)?;
/// assert_eq!(stream.download(&scores)?, [1.0, f32::NEG_INFINITY, 3.0, 4.0]);
/// # Ok::<(), Error>(())
/// ```
pub fn tril_in_place<T: Item>(matrices: ViewMut<'_, T>) -> Mask<'_, T> {
    Mask::new(Source::InPlace, matrices, Triangle::lower())
}

/// Copies the elements on a range of diagonals, and fills the others.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let (input, mut output) = (stream.upload(&[1, 2, 3, 4, 5, 6, 7, 8, 9])?, stream.zeros(9)?);
/// band(-1..=0, input.view([3, 3])?, output.view_mut([3, 3])?).run(&stream)?;
/// assert_eq!(stream.download(&output)?, [1, 0, 0, 4, 5, 0, 0, 8, 9]);
/// # Ok::<(), Error>(())
/// ```
pub fn band<'a, T: Item>(
    diagonals: impl RangeBounds<i64>,
    input: View<'a, T>,
    output: ViewMut<'a, T>,
) -> Mask<'a, T> {
    tril(input, output).diagonals(diagonals)
}

/// Fills the elements outside a range of diagonals.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let mut matrix = stream.upload(&[1, 2, 3, 4, 5, 6])?;
/// band_in_place(0..2, matrix.view_mut([2, 3])?).run(&stream)?;
/// assert_eq!(stream.download(&matrix)?, [1, 2, 0, 0, 5, 6]);
/// # Ok::<(), Error>(())
/// ```
pub fn band_in_place<T: Item>(
    diagonals: impl RangeBounds<i64>,
    matrices: ViewMut<'_, T>,
) -> Mask<'_, T> {
    tril_in_place(matrices).diagonals(diagonals)
}

/// Copies a triangle of each matrix, and leaves the rest of the output as it is. The edge of a
/// unit triangle gets ones.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let (input, mut output) = (stream.upload(&[1, 2, 3, 4])?, stream.upload(&[9; 4])?);
/// copy_triangle(Triangle::upper(), input.view([2, 2])?, output.view_mut([2, 2])?).run(&stream)?;
/// assert_eq!(stream.download(&output)?, [1, 2, 9, 4]);
///
/// // The L of an LU factorisation that is stored in one matrix.
/// let lower = Triangle::lower().unit();
/// copy_triangle(lower, input.view([2, 2])?, output.view_mut([2, 2])?).fill(0).run(&stream)?;
/// assert_eq!(stream.download(&output)?, [1, 0, 3, 1]);
/// # Ok::<(), Error>(())
/// ```
pub fn copy_triangle<'a, T: Item>(
    part: Triangle,
    input: View<'a, T>,
    output: ViewMut<'a, T>,
) -> Mask<'a, T> {
    Mask::new(Source::Input(input), output, part).rest(Rest::Keep)
}

/// Copies one half of each square matrix onto the other. Add `.rest(Rest::Hermitian)` to conjugate.
/// A strict triangle leaves the diagonal as it is, and a unit one sets it to ones.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let mut matrix = stream.upload(&[1, 2, 3, 4])?;
/// mirror(Triangle::lower(), matrix.view_mut([2, 2])?).run(&stream)?;
/// assert_eq!(stream.download(&matrix)?, [1, 3, 3, 4]);
/// # Ok::<(), Error>(())
/// ```
pub fn mirror<T: Item>(part: Triangle, matrices: ViewMut<'_, T>) -> Mask<'_, T> {
    Mask::new(Source::InPlace, matrices, part).rest(Rest::Mirror)
}

/// Writes `value` on and below a diagonal of each matrix, and fills the others.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let mut window = stream.zeros::<bool>(8)?;
/// tri(true, window.view_mut([2, 4])?).diagonals(1..=2).run(&stream)?;
/// assert_eq!(stream.download(&window)?, [false, true, true, false, false, false, true, true]);
/// # Ok::<(), Error>(())
/// ```
pub fn tri<T: Item>(value: T, output: ViewMut<'_, T>) -> Mask<'_, T> {
    Mask::new(Source::Value(value), output, Triangle::lower())
}

impl<'a, T: Item> Mask<'a, T> {
    fn new(source: Source<'a, T>, output: ViewMut<'a, T>, part: Triangle) -> Self {
        let (kept, edge) = (part.diagonals(), usize::from(!part.upper));
        Self {
            source,
            output,
            kept,
            edge,
            unit: part.unit.then_some(part),
            rest: Rest::Fill(T::zero()),
            options: Options::default(),
            workspace: WorkspaceView::default(),
        }
    }

    /// The last diagonal kept: the lowest for triu, and otherwise the highest. 0, the default, is
    /// the main one, and positive ones lie above it.
    pub fn diagonal(mut self, k: i64) -> Self {
        self.kept[self.edge] = k;
        self
    }

    /// Keeps just these diagonals.
    pub fn diagonals(self, diagonals: impl RangeBounds<i64>) -> Self {
        Self { kept: ends_of(diagonals), ..self }
    }

    /// The value for the other elements. The default is zero.
    pub fn fill(self, fill: T) -> Self {
        self.rest(Rest::Fill(fill))
    }

    /// What becomes of the other elements.
    pub fn rest(self, rest: Rest<T>) -> Self {
        Self { rest, ..self }
    }

    launch_methods!();

    fn operands(&self) -> impl Iterator<Item = (&'static str, &RawView<'a>)> {
        let input = match &self.source {
            Source::Input(input) => Some(("the input", &input.raw)),
            _ => None,
        };
        input.into_iter().chain([("the output", &self.output.raw)]).chain(self.workspace.listed())
    }

    fn problem(&self) -> Result<Problem<'_>> {
        let dtype = self.output.dtype();
        Ok(Problem {
            source: match &self.source {
                Source::Input(input) => mask::Source::Input(input.raw.operand("the input")),
                Source::InPlace => mask::Source::InPlace,
                Source::Value(value) => mask::Source::Value(value.to_bits("the value", dtype)?),
            },
            output: self.output.raw.operand("the output"),
            kept: self.kept,
            unit: self.unit.map(|part| part.diagonal(self.kept[self.edge])),
            rest: self.rest.to_bits(dtype)?,
        })
    }
}

impl Stream {
    /// A new buffer of zeros, ready for any stream.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = Buffer::allocate(self.device(), len)?;
        triu_in_place(buffer.view_mut([1, len])?).diagonal(i64::MAX).run(self)?;
        self.synchronize()?;
        Ok(buffer)
    }
}
