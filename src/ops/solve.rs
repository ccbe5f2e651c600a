//! Triangular solves and inverses.

use super::workspace::WorkspaceView;
use crate::plan::Options;
use crate::plan::solve::{Problem, RightSides};
use crate::runtime::view::{RawView, View, ViewMut};
use crate::types::element::Solvable;
use crate::types::error::Result;
use crate::types::triangle::Triangle;

/// A solve or an inverse, with its options. Nothing happens until [`run`](Self::run).
#[must_use = "an operation does nothing until it is run"]
pub struct Solve<'a, T: Solvable> {
    a: View<'a, T>,
    b: Source<'a>,
    x: ViewMut<'a, T>,
    part: Triangle,
    right: bool,
    options: Options,
    workspace: WorkspaceView<'a>,
}

/// Where a solve's right-hand sides come from.
pub(super) enum Source<'a> {
    Input(RawView<'a>),
    InPlace,
    Identity,
}

impl<'a> Source<'a> {
    /// Its entry in an operation's `operands()`.
    pub(super) fn listed(&self) -> Option<(&'static str, &RawView<'a>)> {
        if let Self::Input(b) = self { Some(("b", b)) } else { None }
    }

    pub(super) fn output_name(&self) -> &'static str {
        if let Self::InPlace = self { "b" } else { "x" }
    }

    pub(super) fn right_sides(&self) -> RightSides<'_> {
        match self {
            Self::Input(b) => RightSides::Input(b.operand("b")),
            Self::InPlace => RightSides::InPlace,
            Self::Identity => RightSides::Identity,
        }
    }
}

/// Solves `part(A) * X = B` for each matrix of X. The batch axes of A and B broadcast to X's. A B of
/// one axis is a single right-hand side.
///
/// A's other half is never used. A zero on the diagonal gives infinities or NaN, and no error.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let a = stream.upload(&[2.0, f32::NAN, 3.0, 4.0])?;
/// let (b, mut x) = (stream.upload(&[2.0, 43.0])?, stream.zeros(2)?);
/// solve_triangular(Triangle::lower(), a.view([2, 2])?, b.view([2])?, x.view_mut([2])?).run(&stream)?;
/// assert_eq!(stream.download(&x)?, [1.0, 10.0]);
/// # Ok::<(), Error>(())
/// ```
pub fn solve_triangular<'a, T: Solvable>(
    part: Triangle,
    a: View<'a, T>,
    b: View<'a, T>,
    x: ViewMut<'a, T>,
) -> Solve<'a, T> {
    Solve { b: Source::Input(b.raw), ..solve_triangular_in_place(part, a, x) }
}

/// The same, with X written over B.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let (a, mut b) = (stream.upload(&[2.0, 1.0, 0.0, 4.0])?, stream.upload(&[6.0, 11.0])?);
/// let system = solve_triangular_in_place(Triangle::upper(), a.view([2, 2])?, b.view_mut([1, 2])?);
/// system.left(false).run(&stream)?;
/// assert_eq!(stream.download(&b)?, [3.0, 2.0]);
/// # Ok::<(), Error>(())
/// ```
pub fn solve_triangular_in_place<'a, T: Solvable>(
    part: Triangle,
    a: View<'a, T>,
    b: ViewMut<'a, T>,
) -> Solve<'a, T> {
    Solve {
        a,
        b: Source::InPlace,
        x: b,
        part,
        right: false,
        options: Options::default(),
        workspace: WorkspaceView::default(),
    }
}

/// Writes the inverse of `part(A)`, with zeros in its other half: a [`solve_triangular`] with B the
/// identity.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let (a, mut x) = (stream.upload(&[7.0, 3.0, 7.0, 7.0])?, stream.zeros::<f32>(4)?);
/// inverse(Triangle::upper().unit(), a.view([2, 2])?, x.view_mut([2, 2])?).run(&stream)?;
/// assert_eq!(stream.download(&x)?, [1.0, -3.0, 0.0, 1.0]);
/// # Ok::<(), Error>(())
/// ```
pub fn inverse<'a, T: Solvable>(part: Triangle, a: View<'a, T>, x: ViewMut<'a, T>) -> Solve<'a, T> {
    Solve { b: Source::Identity, ..solve_triangular_in_place(part, a, x) }
}

impl<'a, T: Solvable> Solve<'a, T> {
    /// With `false`, puts A on the right: `X * part(A) = B`.
    pub fn left(self, left: bool) -> Self {
        Self { right: !left, ..self }
    }

    launch_methods!();

    fn operands(&self) -> impl Iterator<Item = (&'static str, &RawView<'a>)> {
        [("a", &self.a.raw), (self.b.output_name(), &self.x.raw)]
            .into_iter()
            .chain(self.b.listed())
            .chain(self.workspace.listed())
    }

    fn problem(&self) -> Result<Problem<'_>> {
        Ok(Problem {
            a: self.a.raw.operand("a"),
            b: self.b.right_sides(),
            x: self.x.raw.operand(self.b.output_name()),
            part: self.part,
            right: self.right,
        })
    }
}
