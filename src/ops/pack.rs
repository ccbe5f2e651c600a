//! Between triangles and their packed vectors.

use super::workspace::WorkspaceView;
use crate::plan::Options;
use crate::plan::copy::pack::Problem;
use crate::runtime::view::{RawView, View, ViewMut};
use crate::types::element::Item;
use crate::types::error::Result;
use crate::types::triangle::{Packing, Rest, Triangle};

/// A [`pack`], with its options. Nothing happens until [`run`](Self::run).
#[must_use = "an operation does nothing until it is run"]
pub struct Pack<'a, T: Item> {
    input: View<'a, T>,
    output: ViewMut<'a, T>,
    part: Triangle,
    order: Packing,
    options: Options,
    workspace: WorkspaceView<'a>,
}

/// An [`unpack`], with its options. Nothing happens until [`run`](Self::run).
#[must_use = "an operation does nothing until it is run"]
pub struct Unpack<'a, T: Item> {
    input: View<'a, T>,
    output: ViewMut<'a, T>,
    part: Triangle,
    order: Packing,
    rest: Rest<T>,
    options: Options,
    workspace: WorkspaceView<'a>,
}

/// Copies a triangle of each matrix to a vector of [`Triangle::count`] elements.
///
/// A unit triangle's edge is packed as ones. A vector that is shorter by just the edge leaves it out.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let (matrix, mut packed) = (stream.upload(&[1, 2, 3, 4, 5, 6, 7, 8, 9])?, stream.zeros(6)?);
/// let packing = pack(Triangle::upper(), matrix.view([3, 3])?, packed.view_mut([6])?);
/// packing.packing(Packing::Column).run(&stream)?;
/// assert_eq!(stream.download(&packed)?, [1, 2, 5, 3, 6, 9]);
/// # Ok::<(), Error>(())
/// ```
pub fn pack<'a, T: Item>(
    part: Triangle,
    matrices: View<'a, T>,
    packed: ViewMut<'a, T>,
) -> Pack<'a, T> {
    Pack {
        input: matrices,
        output: packed,
        part,
        order: Packing::Row,
        options: Options::default(),
        workspace: WorkspaceView::default(),
    }
}

/// Copies each packed vector to a triangle of a matrix, and fills the other half with zero.
///
/// A unit triangle's edge gets ones. The vector may have places for it, which do not count, or none.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let (packed, mut matrix) = (stream.upload(&[1, 2, 3])?, stream.zeros(4)?);
/// let unpacking = unpack(Triangle::lower(), packed.view([3])?, matrix.view_mut([2, 2])?);
/// unpacking.rest(Rest::Mirror).run(&stream)?;
/// assert_eq!(stream.download(&matrix)?, [1, 2, 2, 3]);
///
/// // SciPy's squareform.
/// let (strict, mut distances) = (Triangle::upper().diagonal(1), stream.upload(&[9; 9])?);
/// let unpacking = unpack(strict, packed.view([3])?, distances.view_mut([3, 3])?);
/// unpacking.rest(Rest::Mirror).run(&stream)?;
/// assert_eq!(stream.download(&distances)?, [0, 1, 2, 1, 0, 3, 2, 3, 0]);
/// # Ok::<(), Error>(())
/// ```
pub fn unpack<'a, T: Item>(
    part: Triangle,
    packed: View<'a, T>,
    matrices: ViewMut<'a, T>,
) -> Unpack<'a, T> {
    let (order, rest) = (Packing::Row, Rest::Fill(T::zero()));
    Unpack {
        input: packed,
        output: matrices,
        part,
        order,
        rest,
        options: Options::default(),
        workspace: WorkspaceView::default(),
    }
}

impl<'a, T: Item> Pack<'a, T> {
    /// The order of the packed elements. The default is by rows.
    pub fn packing(self, order: Packing) -> Self {
        Self { order, ..self }
    }

    launch_methods!();

    fn operands(&self) -> impl Iterator<Item = (&'static str, &RawView<'a>)> {
        [("the input", &self.input.raw), ("the output", &self.output.raw)]
            .into_iter()
            .chain(self.workspace.listed())
    }

    fn problem(&self) -> Result<Problem<'_>> {
        let (input, output) =
            (self.input.raw.operand("the input"), self.output.raw.operand("the output"));
        Ok(Problem { input, output, part: self.part, order: self.order, rest: None })
    }
}

impl<'a, T: Item> Unpack<'a, T> {
    /// The order of the packed elements. The default is by rows.
    pub fn packing(self, order: Packing) -> Self {
        Self { order, ..self }
    }

    /// What becomes of the other half. By default it is filled with zero.
    pub fn rest(self, rest: Rest<T>) -> Self {
        Self { rest, ..self }
    }

    launch_methods!();

    fn operands(&self) -> impl Iterator<Item = (&'static str, &RawView<'a>)> {
        [("the input", &self.input.raw), ("the output", &self.output.raw)]
            .into_iter()
            .chain(self.workspace.listed())
    }

    fn problem(&self) -> Result<Problem<'_>> {
        let (input, output) =
            (self.input.raw.operand("the input"), self.output.raw.operand("the output"));
        let rest = Some(self.rest.to_bits(output.dtype)?);
        Ok(Problem { input, output, part: self.part, order: self.order, rest })
    }
}
