//! Products, dense and structured.

use std::ops::{RangeBounds, RangeInclusive};

use super::product::{Checked, Product};
use super::workspace::WorkspaceView;
use crate::plan::Options;
use crate::plan::matmul::{Problem, Scalars, Settings};
use crate::runtime::view::{RawView, View, ViewMut};
use crate::types::element::{Multiplicand, ProductOf};
use crate::types::error::Result;
use crate::types::triangle::{EVERY_DIAGONAL, Rest, Triangle, ends_of};

const SCALES: [&str; 2] = ["row_scale", "column_scale"];

/// A product, with its options. Nothing happens until [`run`](Self::run).
#[must_use = "an operation does nothing until it is run"]
pub struct Matmul<'a, A: Multiplicand, C: ProductOf<A>> {
    product: Product<'a, A, C>,
    a_part: Option<Triangle>,
    b_part: Option<Triangle>,
    out_part: Option<Triangle>,
    bands: [[i64; 2]; 3],
    /// Of the rows, and of the columns.
    scales: [Option<RawView<'a>>; 2],
    rest: Rest<C>,
    real_diagonal: bool,
    /// B is A, transposed. Placeholders have no addresses that would show it.
    b_is_a: bool,
    options: Options,
    workspace: WorkspaceView<'a>,
}

/// `C = alpha * A * B + beta * C` for each matrix of C. The batch axes of A and B broadcast to C's.
/// As in NumPy, an A or B of one axis is a vector, and C then lacks that operand's other axis.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let (a, mut c) = (stream.upload(&[1.0f32, 2.0, 3.0, 4.0])?, stream.zeros::<f32>(4)?);
/// let a = a.view([2, 2])?;
/// matmul(a.clone(), a.transpose(), c.view_mut([2, 2])?).alpha(2.0).run(&stream)?;
/// assert_eq!(stream.download(&c)?, [10.0, 22.0, 22.0, 50.0]);
/// # Ok::<(), Error>(())
/// ```
pub fn matmul<'a, A: Multiplicand, C: ProductOf<A>>(
    a: View<'a, A>,
    b: View<'a, A>,
    c: ViewMut<'a, C>,
) -> Matmul<'a, A, C> {
    Matmul {
        product: Product::new(a, b, c),
        a_part: None,
        b_part: None,
        out_part: None,
        bands: [EVERY_DIAGONAL; 3],
        scales: [None, None],
        rest: Rest::Keep,
        real_diagonal: false,
        b_is_a: false,
        options: Options::default(),
        workspace: WorkspaceView::default(),
    }
}

/// `C = alpha * part(A) * B + beta * C`: [`matmul`] with [`a_part`](Matmul::a_part). For a triangle
/// on the right, use [`b_part`](Matmul::b_part).
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let a = stream.upload(&[2.0, f32::NAN, 3.0, 4.0])?;
/// let (b, mut c) = (stream.upload(&[1.0, 10.0])?, stream.zeros::<f32>(2)?);
/// trmm(Triangle::lower(), a.view([2, 2])?, b.view([2, 1])?, c.view_mut([2, 1])?).run(&stream)?;
/// assert_eq!(stream.download(&c)?, [2.0, 43.0]);
/// # Ok::<(), Error>(())
/// ```
pub fn trmm<'a, A: Multiplicand, C: ProductOf<A>>(
    part: Triangle,
    a: View<'a, A>,
    b: View<'a, A>,
    c: ViewMut<'a, C>,
) -> Matmul<'a, A, C> {
    matmul(a, b, c).a_part(part)
}

/// One triangle of `C = alpha * A * B + beta * C`: [`matmul`] with [`out_part`](Matmul::out_part).
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let (a, b, mut c) = (stream.upload(&[1, 2])?, stream.upload(&[3, 4])?, stream.zeros::<i32>(4)?);
/// let product = gemmt(Triangle::lower(), a.view([2, 1])?, b.view([1, 2])?, c.view_mut([2, 2])?);
/// product.rest(Rest::Fill(-1)).run(&stream)?;
/// assert_eq!(stream.download(&c)?, [3, -1, 6, 8]);
/// # Ok::<(), Error>(())
/// ```
pub fn gemmt<'a, A: Multiplicand, C: ProductOf<A>>(
    part: Triangle,
    a: View<'a, A>,
    b: View<'a, A>,
    c: ViewMut<'a, C>,
) -> Matmul<'a, A, C> {
    matmul(a, b, c).out_part(part)
}

/// One triangle of `C = alpha * A * transpose(A) + beta * C`.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let (a, mut c) = (stream.upload(&[1, 2, 3, 4])?, stream.zeros::<i32>(4)?);
/// syrk(Triangle::lower(), a.view([2, 2])?, c.view_mut([2, 2])?).rest(Rest::Mirror).run(&stream)?;
/// assert_eq!(stream.download(&c)?, [5, 11, 11, 25]);
/// # Ok::<(), Error>(())
/// ```
pub fn syrk<'a, A: Multiplicand, C: ProductOf<A>>(
    part: Triangle,
    a: View<'a, A>,
    c: ViewMut<'a, C>,
) -> Matmul<'a, A, C> {
    Matmul { b_is_a: true, ..gemmt(part, a.clone(), a.transpose(), c) }
}

/// One triangle of `C = alpha * A * conj(transpose(A)) + beta * C`, with a
/// [real diagonal](Matmul::real_diagonal).
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let z = |re, im| Complex::<f32>::new(re, im);
/// let (a, mut c) = (stream.upload(&[z(1.0, 2.0), z(0.0, 3.0)])?, stream.zeros::<Complex<f32>>(4)?);
/// let product = herk(Triangle::lower(), a.view([2, 1])?, c.view_mut([2, 2])?);
/// product.rest(Rest::Hermitian).run(&stream)?;
/// assert_eq!(stream.download(&c)?, [z(5.0, 0.0), z(6.0, -3.0), z(6.0, 3.0), z(9.0, 0.0)]);
/// # Ok::<(), Error>(())
/// ```
pub fn herk<'a, A: Multiplicand, C: ProductOf<A>>(
    part: Triangle,
    a: View<'a, A>,
    c: ViewMut<'a, C>,
) -> Matmul<'a, A, C> {
    Matmul { b_is_a: true, ..gemmt(part, a.clone(), a.transpose().conj(), c) }.real_diagonal()
}

impl<'a, A: Multiplicand, C: ProductOf<A>> Matmul<'a, A, C> {
    /// Scales the product. The default is one; with zero, A and B are not read.
    pub fn alpha(mut self, alpha: A::Scalar) -> Self {
        self.product.alpha = alpha;
        self
    }

    /// Scales C's old value, or the [`addend`](Self::addend). With zero, neither is read. The default
    /// is zero, or one if there is an addend.
    pub fn beta(mut self, beta: A::Scalar) -> Self {
        self.product.beta = Some(beta);
        self
    }

    /// Makes it `C = alpha * A * B + beta * addend`, so that C is only written. The addend broadcasts
    /// to C's shape. It may be A or B, but may overlap C only by being C.
    ///
    /// ```
    /// # use trihip::*;
    /// # let stream = Device::best()?.stream()?;
    /// let (r, mut c) = (stream.upload(&[1, 2, 2, 3])?, stream.zeros::<i32>(4)?);
    /// let r = r.view([2, 2])?;
    /// let product = syrk(Triangle::lower(), r.clone(), c.view_mut([2, 2])?).rest(Rest::Mirror);
    /// product.addend(r).beta(100).run(&stream)?;
    /// assert_eq!(stream.download(&c)?, [105, 208, 208, 313]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn addend(mut self, addend: View<'a, C>) -> Self {
        self.product.addend = Some(addend.raw);
        self
    }

    /// The parts and bands of A, B and C at once. Each of their own methods would move all of this.
    pub(crate) fn set_live(
        &mut self,
        parts: [Option<Triangle>; 3],
        bands: [RangeInclusive<i64>; 3],
    ) {
        [self.a_part, self.b_part, self.out_part] = parts;
        self.bands = bands.map(ends_of);
    }

    /// Takes A to be zero outside a triangle, whatever is stored there, and skips that work.
    pub fn a_part(self, part: impl Into<Option<Triangle>>) -> Self {
        Self { a_part: part.into(), ..self }
    }

    /// The same for B.
    pub fn b_part(self, part: impl Into<Option<Triangle>>) -> Self {
        Self { b_part: part.into(), ..self }
    }

    /// Computes only a triangle of C.
    pub fn out_part(self, part: impl Into<Option<Triangle>>) -> Self {
        Self { out_part: part.into(), ..self }
    }

    /// Takes A to be zero outside a band of diagonals, each of which is a column minus a row. The
    /// work is in proportion to the band. With [`a_part`](Self::a_part) too, both must hold.
    ///
    /// ```
    /// # use trihip::*;
    /// # let stream = Device::best()?.stream()?;
    /// let (a, x) = (stream.upload(&[1; 9])?, stream.upload(&[1, 10, 100])?);
    /// let mut y = stream.zeros::<i32>(3)?;
    /// matmul(a.view([3, 3])?, x.view([3])?, y.view_mut([3])?).a_band(-1..=0).run(&stream)?;
    /// assert_eq!(stream.download(&y)?, [1, 11, 110]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn a_band(mut self, diagonals: impl RangeBounds<i64>) -> Self {
        self.bands[0] = ends_of(diagonals);
        self
    }

    /// The same for B.
    pub fn b_band(mut self, diagonals: impl RangeBounds<i64>) -> Self {
        self.bands[1] = ends_of(diagonals);
        self
    }

    /// Computes only a band of C. The [`rest`](Self::rest) can be kept or filled.
    pub fn out_band(mut self, diagonals: impl RangeBounds<i64>) -> Self {
        self.bands[2] = ends_of(diagonals);
        self
    }

    /// Multiplies each row of A * B by its own factor, before alpha does and before it is rounded.
    /// The shape is `[..., M]`, and broadcasts. The type is any that C could have.
    ///
    /// ```
    /// # use trihip::*;
    /// # let stream = Device::best()?.stream()?;
    /// let a = stream.upload(&[1.0, 2.0].map(float8_e4m3fn::from_f32))?;
    /// let (rows, all) = (stream.upload(&[0.5f32, 1000.0])?, stream.upload(&[3.0f32])?);
    /// let mut c = stream.zeros::<f32>(4)?;
    /// let product = matmul(a.view([2, 1])?, a.view([1, 2])?, c.view_mut([2, 2])?);
    /// product.row_scale(rows.view([2])?).column_scale(all.view([1])?).run(&stream)?;
    /// assert_eq!(stream.download(&c)?, [1.5, 3.0, 6000.0, 12000.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn row_scale<S: ProductOf<A>>(mut self, scale: View<'a, S>) -> Self {
        self.scales[0] = Some(scale.raw);
        self
    }

    /// The same for each column, with the shape `[..., N]`.
    pub fn column_scale<S: ProductOf<A>>(mut self, scale: View<'a, S>) -> Self {
        self.scales[1] = Some(scale.raw);
        self
    }

    /// What becomes of C outside [`out_part`](Self::out_part) and [`out_band`](Self::out_band). By
    /// default it keeps its bits.
    pub fn rest(self, rest: Rest<C>) -> Self {
        Self { rest, ..self }
    }

    /// Takes the imaginary parts on C's main diagonal to be zero, before and after.
    pub fn real_diagonal(self) -> Self {
        Self { real_diagonal: true, ..self }
    }

    launch_methods!();

    fn operands(&self) -> impl Iterator<Item = (&'static str, &RawView<'a>)> {
        let scale = |side: usize| self.scales[side].as_ref().map(|view| (SCALES[side], view));
        self.product.operands().chain(scale(0)).chain(scale(1)).chain(self.workspace.listed())
    }

    pub(crate) fn problem(&self) -> Result<Problem<'_>> {
        let Checked { a, b, c, addend, scalars } = self.product.checked()?;
        let settings = Settings {
            scalars: Scalars::new(scalars, a.dtype.sum_type()),
            a_part: self.a_part,
            b_part: self.b_part,
            out_part: self.out_part,
            bands: self.bands,
            rest: self.rest.to_bits(c.dtype)?,
            real_diagonal: self.real_diagonal,
            may_alias: self.b_is_a || a.base.is_some() && b.base.is_some(),
        };
        let scales = [0, 1].map(|i| self.scales[i].as_ref().map(|view| view.operand(SCALES[i])));
        Ok(Problem { a, b, c, scales, addend, settings })
    }
}
