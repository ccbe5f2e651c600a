//! Products with a symmetric or Hermitian operand, and rank-2k updates.

use super::product::{Checked, Product};
use super::workspace::WorkspaceView;
use crate::plan::Options;
use crate::plan::symmetric::{Form, Problem};
use crate::runtime::view::{RawView, View, ViewMut};
use crate::types::dtype::DType;
use crate::types::element::{Multiplicand, ProductOf};
use crate::types::error::Result;
use crate::types::triangle::{Rest, Triangle};

/// Declares an operation with all that the two here share. It supplies `form`, and its own option.
macro_rules! symmetric_product {
    ($(#[$doc:meta])* $Name:ident, $option:ident: $Option:ty = $default:expr) => {
        $(#[$doc])*
        #[must_use = "an operation does nothing until it is run"]
        pub struct $Name<'a, A: Multiplicand, C: ProductOf<A>> {
            product: Product<'a, A, C>,
            part: Triangle,
            hermitian: bool,
            $option: $Option,
            options: Options,
            workspace: WorkspaceView<'a>,
        }

        impl<'a, A: Multiplicand, C: ProductOf<A>> $Name<'a, A, C> {
            fn new(part: Triangle, a: View<'a, A>, b: View<'a, A>, c: ViewMut<'a, C>) -> Self {
                Self {
                    product: Product::new(a, b, c),
                    part,
                    hermitian: false,
                    $option: $default,
                    options: Options::default(),
                    workspace: WorkspaceView::default(),
                }
            }

            /// Scales the product. The default is one; with zero, A and B do not matter.
            pub fn alpha(mut self, alpha: A::Scalar) -> Self {
                self.product.alpha = alpha;
                self
            }

            /// As [`Matmul::beta`](crate::Matmul::beta).
            pub fn beta(mut self, beta: A::Scalar) -> Self {
                self.product.beta = Some(beta);
                self
            }

            /// As [`Matmul::addend`](crate::Matmul::addend).
            pub fn addend(mut self, addend: View<'a, C>) -> Self {
                self.product.addend = Some(addend.raw);
                self
            }

            launch_methods!();

            fn operands(&self) -> impl Iterator<Item = (&'static str, &RawView<'a>)> {
                self.product.operands().chain(self.workspace.listed())
            }

            fn problem(&self) -> Result<Problem<'_>> {
                let Checked { a, b, c, addend, scalars: [alpha, beta] } = self.product.checked()?;
                let (hermitian, form) = (self.hermitian && a.dtype.is_complex(), self.form(c.dtype)?);
                Ok(Problem { a, b, c, addend, alpha, beta, part: self.part, hermitian, form })
            }
        }
    };
}

symmetric_product!(
    /// A [`symm`] or [`hemm`], with its options. Nothing happens until [`run`](Self::run).
    Symm, left: bool = true
);

symmetric_product!(
    /// A [`syr2k`] or [`her2k`], with its options. Nothing happens until [`run`](Self::run).
    Syr2k, rest: Rest<C> = Rest::Keep
);

/// `C = alpha * S * B + beta * C`, where S is the symmetric matrix of which A holds `part`. The other
/// half of A is never used. A unit triangle gives S a diagonal of ones, and a strict one of zeros.
///
/// Types and batch axes are as in [`matmul`](crate::matmul), and a B of one axis is a vector. C has
/// the shape that [`solve_shape`](crate::solve_shape) gives. A C of 16 bits needs a
/// [`workspace`](Symm::workspace), as it would otherwise be rounded twice.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let a = stream.upload(&[2.0, f32::NAN, 3.0, 4.0])?;
/// let (b, mut c) = (stream.upload(&[1.0, 10.0])?, stream.zeros::<f32>(2)?);
/// symm(Triangle::lower(), a.view([2, 2])?, b.view([2])?, c.view_mut([2])?).run(&stream)?;
/// assert_eq!(stream.download(&c)?, [32.0, 43.0]);
/// # Ok::<(), Error>(())
/// ```
pub fn symm<'a, A: Multiplicand, C: ProductOf<A>>(
    part: Triangle,
    a: View<'a, A>,
    b: View<'a, A>,
    c: ViewMut<'a, C>,
) -> Symm<'a, A, C> {
    Symm::new(part, a, b, c)
}

/// [`symm`] with a Hermitian S: the triangle's image is conjugated, and the imaginary parts on A's
/// diagonal are never used. For real types the two are the same.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let (z, dead) = (|re, im| Complex::<f32>::new(re, im), f32::NAN);
/// let a = stream.upload(&[z(2.0, dead), z(dead, dead), z(0.0, 3.0), z(4.0, dead)])?;
/// let (b, mut c) = (stream.upload(&[z(1.0, 0.0), z(10.0, 0.0)])?, stream.zeros::<Complex<f32>>(2)?);
/// hemm(Triangle::lower(), a.view([2, 2])?, b.view([2])?, c.view_mut([2])?).run(&stream)?;
/// assert_eq!(stream.download(&c)?, [z(2.0, -30.0), z(40.0, 3.0)]);
/// # Ok::<(), Error>(())
/// ```
pub fn hemm<'a, A: Multiplicand, C: ProductOf<A>>(
    part: Triangle,
    a: View<'a, A>,
    b: View<'a, A>,
    c: ViewMut<'a, C>,
) -> Symm<'a, A, C> {
    Symm { hermitian: true, ..symm(part, a, b, c) }
}

/// One triangle of `C = alpha * (A * transpose(B) + B * transpose(A)) + beta * C`.
///
/// Types and batch axes are as in [`matmul`](crate::matmul). A C of 16 bits needs a
/// [`workspace`](Syr2k::workspace), as it would otherwise be rounded twice.
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let (a, b, mut c) = (stream.upload(&[1, 2])?, stream.upload(&[3, 4])?, stream.zeros::<i32>(4)?);
/// let update = syr2k(Triangle::lower(), a.view([2, 1])?, b.view([2, 1])?, c.view_mut([2, 2])?);
/// update.rest(Rest::Mirror).run(&stream)?;
/// assert_eq!(stream.download(&c)?, [6, 10, 10, 16]);
/// # Ok::<(), Error>(())
/// ```
pub fn syr2k<'a, A: Multiplicand, C: ProductOf<A>>(
    part: Triangle,
    a: View<'a, A>,
    b: View<'a, A>,
    c: ViewMut<'a, C>,
) -> Syr2k<'a, A, C> {
    Syr2k::new(part, a, b, c)
}

/// One triangle of `C = alpha * A * Bᴴ + conj(alpha) * B * Aᴴ + beta * C`, with a
/// [real diagonal](crate::Matmul::real_diagonal). For real types it is [`syr2k`].
///
/// ```
/// # use trihip::*;
/// # let stream = Device::best()?.stream()?;
/// let z = |re, im| Complex::<f32>::new(re, im);
/// let (a, b) = (stream.upload(&[z(1.0, 2.0)])?, stream.upload(&[z(3.0, 0.0)])?);
/// let mut c = stream.zeros::<Complex<f32>>(1)?;
/// let update = her2k(Triangle::lower(), a.view([1, 1])?, b.view([1, 1])?, c.view_mut([1, 1])?);
/// update.alpha(z(0.0, 1.0)).run(&stream)?;
/// assert_eq!(stream.download(&c)?, [z(-12.0, 0.0)]);
/// # Ok::<(), Error>(())
/// ```
pub fn her2k<'a, A: Multiplicand, C: ProductOf<A>>(
    part: Triangle,
    a: View<'a, A>,
    b: View<'a, A>,
    c: ViewMut<'a, C>,
) -> Syr2k<'a, A, C> {
    Syr2k { hermitian: true, ..syr2k(part, a, b, c) }
}

impl<A: Multiplicand, C: ProductOf<A>> Symm<'_, A, C> {
    /// With `false`, puts S on the right: `C = alpha * B * S + beta * C`.
    pub fn left(self, left: bool) -> Self {
        Self { left, ..self }
    }

    fn form(&self, _: DType) -> Result<Form> {
        Ok(Form::Symm { right: !self.left })
    }
}

impl<A: Multiplicand, C: ProductOf<A>> Syr2k<'_, A, C> {
    /// What becomes of C outside its triangle. By default it keeps its bits.
    pub fn rest(self, rest: Rest<C>) -> Self {
        Self { rest, ..self }
    }

    fn form(&self, output: DType) -> Result<Form> {
        Ok(Form::Rank2k { rest: self.rest.to_bits(output)? })
    }
}
