//! The Cholesky factorisation, and the solves and inverses that use a factor.

use super::solve::Source;
use super::workspace::WorkspaceView;
use crate::plan::Options;
use crate::plan::cholesky::{Problem, factored};
use crate::runtime::view::{RawView, View, ViewMut};
use crate::types::element::Solvable;
use crate::types::error::Result;
use crate::types::triangle::{Rest, Triangle};

/// A Cholesky factorisation, with its options. Nothing happens until [`run`](Self::run).
#[must_use = "an operation does nothing until it is run"]
pub struct Cholesky<'a, T: Solvable> {
    /// `None` in place.
    a: Option<View<'a, T>>,
    factor: ViewMut<'a, T>,
    info: Option<RawView<'a>>,
    part: Triangle,
    rest: Rest<T>,
    options: Options,
    workspace: WorkspaceView<'a>,
}

/// Factors each Hermitian positive definite matrix of A: as `L * L^H` if `part` is lower, and as
/// `U^H * U` if it is upper. A's batch axes broadcast to the factor's.
///
/// Only `part` of A is read, and of its diagonal only the real parts. The factor's other half gets
/// zeros. A matrix that is not positive definite gives no error: its factor is NaN from the first
/// bad pivot on, and [`info`](Cholesky::info) says which that is.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let (a, mut l) = (stream.upload(&[4.0, f32::NAN, 2.0, 10.0])?, stream.zeros(4)?);
/// cholesky(Triangle::lower(), a.view([2, 2])?, l.view_mut([2, 2])?).run(&stream)?;
/// assert_eq!(stream.download(&l)?, [2.0, 0.0, 1.0, 3.0]);
/// # Ok::<(), Error>(())
/// ```
pub fn cholesky<'a, T: Solvable>(
    part: Triangle,
    a: View<'a, T>,
    factor: ViewMut<'a, T>,
) -> Cholesky<'a, T> {
    Cholesky { a: Some(a), ..cholesky_in_place(part, factor) }
}

/// The same, with the factor written over A.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let mut a = stream.upload(&[4.0, 2.0, 7.0, 10.0])?;
/// cholesky_in_place(Triangle::upper(), a.view_mut([2, 2])?).rest(Rest::Keep).run(&stream)?;
/// assert_eq!(stream.download(&a)?, [2.0, 1.0, 7.0, 3.0]);
/// # Ok::<(), Error>(())
/// ```
pub fn cholesky_in_place<T: Solvable>(part: Triangle, a: ViewMut<'_, T>) -> Cholesky<'_, T> {
    Cholesky {
        a: None,
        factor: a,
        info: None,
        part,
        rest: Rest::Fill(T::zero()),
        options: Options::default(),
        workspace: WorkspaceView::default(),
    }
}

impl<'a, T: Solvable> Cholesky<'a, T> {
    /// Also writes LAPACK's `info` for each matrix: 0, or the order of the first leading minor that
    /// is not positive definite or not finite. It has the factor's batch axes, and type `i32`.
    ///
    /// ```
    /// # use trihip::*;
    /// # let stream = Device::best()?.stream()?;
    /// let mut a = stream.upload(&[1.0f32, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0])?;
    /// let mut info = stream.zeros::<i32>(2)?;
    /// let factors = cholesky_in_place(Triangle::lower(), a.view_mut([2, 2, 2])?);
    /// factors.info(info.view_mut([2])?).run(&stream)?;
    /// assert_eq!(stream.download(&info)?, [0, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn info<I: crate::Item>(self, info: ViewMut<'a, I>) -> Self {
        Self { info: Some(info.raw), ..self }
    }

    /// Keeps the factor's other half, as LAPACK does, or fills it with a value other than zero.
    pub fn rest(self, rest: Rest<T>) -> Self {
        Self { rest, ..self }
    }

    launch_methods!();

    fn operands(&self) -> impl Iterator<Item = (&'static str, &RawView<'a>)> {
        (self.a.iter().map(|a| ("a", &a.raw)))
            .chain([(self.output_name(), &self.factor.raw)])
            .chain(self.info.iter().map(|info| ("info", info)))
            .chain(self.workspace.listed())
    }

    fn output_name(&self) -> &'static str {
        if self.a.is_some() { "the factor" } else { "a" }
    }

    fn problem(&self) -> Result<Problem<'_>> {
        Ok(Problem {
            a: self.a.as_ref().map(|a| a.raw.operand("a")),
            factor: self.factor.raw.operand(self.output_name()),
            info: self.info.as_ref().map(|info| info.operand("info")),
            part: self.part,
            rest: self.rest.to_bits(self.factor.dtype())?,
        })
    }
}

/// A solve or an inverse from a Cholesky factor, with its options. Nothing happens until
/// [`run`](Self::run).
#[must_use = "an operation does nothing until it is run"]
pub struct CholeskySolve<'a, T: Solvable> {
    factor: View<'a, T>,
    b: Source<'a>,
    x: ViewMut<'a, T>,
    part: Triangle,
    options: Options,
    workspace: WorkspaceView<'a>,
}

/// Solves `A * X = B`, where `part` of `factor` is A's [`cholesky`] factor. The batch axes of the
/// factor and of B broadcast to X's. A B of one axis is a single right-hand side.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let l = stream.upload(&[2.0, f32::NAN, 1.0, 3.0])?;
/// let (b, mut x) = (stream.upload(&[8.0, 22.0])?, stream.zeros(2)?);
/// cholesky_solve(Triangle::lower(), l.view([2, 2])?, b.view([2])?, x.view_mut([2])?).run(&stream)?;
/// assert_eq!(stream.download(&x)?, [1.0, 2.0]);
/// # Ok::<(), Error>(())
/// ```
pub fn cholesky_solve<'a, T: Solvable>(
    part: Triangle,
    factor: View<'a, T>,
    b: View<'a, T>,
    x: ViewMut<'a, T>,
) -> CholeskySolve<'a, T> {
    CholeskySolve { b: Source::Input(b.raw), ..cholesky_solve_in_place(part, factor, x) }
}

/// The same, with X written over B.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let (u, mut b) = (stream.upload(&[2.0, 1.0, 0.0, 3.0])?, stream.upload(&[8.0, 22.0])?);
/// cholesky_solve_in_place(Triangle::upper(), u.view([2, 2])?, b.view_mut([2])?).run(&stream)?;
/// assert_eq!(stream.download(&b)?, [1.0, 2.0]);
/// # Ok::<(), Error>(())
/// ```
pub fn cholesky_solve_in_place<'a, T: Solvable>(
    part: Triangle,
    factor: View<'a, T>,
    b: ViewMut<'a, T>,
) -> CholeskySolve<'a, T> {
    CholeskySolve {
        factor,
        b: Source::InPlace,
        x: b,
        part,
        options: Options::default(),
        workspace: WorkspaceView::default(),
    }
}

/// Writes the inverse of A, where `part` of `factor` is A's [`cholesky`] factor. Both its halves
/// are written, and it is exactly Hermitian.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let (l, mut x) = (stream.upload(&[1.0, f32::NAN, 2.0, 1.0])?, stream.zeros(4)?);
/// cholesky_inverse(Triangle::lower(), l.view([2, 2])?, x.view_mut([2, 2])?).run(&stream)?;
/// assert_eq!(stream.download(&x)?, [5.0, -2.0, -2.0, 1.0]);
/// # Ok::<(), Error>(())
/// ```
pub fn cholesky_inverse<'a, T: Solvable>(
    part: Triangle,
    factor: View<'a, T>,
    x: ViewMut<'a, T>,
) -> CholeskySolve<'a, T> {
    CholeskySolve { b: Source::Identity, ..cholesky_solve_in_place(part, factor, x) }
}

impl<'a, T: Solvable> CholeskySolve<'a, T> {
    launch_methods!();

    fn operands(&self) -> impl Iterator<Item = (&'static str, &RawView<'a>)> {
        [("the factor", &self.factor.raw), (self.b.output_name(), &self.x.raw)]
            .into_iter()
            .chain(self.b.listed())
            .chain(self.workspace.listed())
    }

    fn problem(&self) -> Result<factored::Problem<'_>> {
        Ok(factored::Problem {
            factor: self.factor.raw.operand("the factor"),
            b: self.b.right_sides(),
            x: self.x.raw.operand(self.b.output_name()),
            part: self.part,
        })
    }
}
