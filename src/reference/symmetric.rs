//! symm, hemm, syr2k and her2k, by definition. Each is one product, of other factors than A and B.

use super::factors::Factors;
use super::rest::check_mirror;
use super::{Expected, Input, Matmul, gemmt, matmul};
use crate::types::element::sealed::Number;
use crate::types::element::{Element, Multiplicand, ProductOf};
use crate::types::error::Result;
use crate::types::triangle::{Rest, Triangle};

/// A [`symm`] or [`hemm`] to work out. Its options are those of [`crate::Symm`].
#[must_use]
pub struct Symm<'a, A: Multiplicand + Element, C: ProductOf<A> + Element> {
    product: Matmul<'a, A, C>,
    part: Triangle,
    hermitian: bool,
    left: bool,
}

/// A [`syr2k`] or [`her2k`] to work out. Its options are those of [`crate::Syr2k`].
#[must_use]
pub struct Syr2k<'a, A: Multiplicand + Element, C: ProductOf<A> + Element> {
    product: Matmul<'a, A, C>,
    hermitian: bool,
}

/// `alpha * S * B + beta * C`, where S is the symmetric matrix of which A holds `part`, and `c` is C
/// before the operation.
///
/// ```
/// use trihip::Triangle;
/// use trihip::reference::{self, Input};
///
/// let (a, b) = (Input::new(&[2, 99, 3, 4], [2, 2])?, Input::new(&[1, 10], [2, 1])?);
/// let product = reference::symm(Triangle::lower(), a, b, Input::new(&[0; 2], [2, 1])?);
/// assert_eq!(product.expected()?.to_vec()?, [32, 43]);
/// # Ok::<(), trihip::Error>(())
/// ```
pub fn symm<'a, A: Multiplicand + Element, C: ProductOf<A> + Element>(
    part: Triangle,
    a: Input<'a, A>,
    b: Input<'a, A>,
    c: Input<'a, C>,
) -> Symm<'a, A, C> {
    Symm { product: matmul(a, b, c), part, hermitian: false, left: true }
}

/// The same with a Hermitian S, whose diagonal is the real part of A's.
pub fn hemm<'a, A: Multiplicand + Element, C: ProductOf<A> + Element>(
    part: Triangle,
    a: Input<'a, A>,
    b: Input<'a, A>,
    c: Input<'a, C>,
) -> Symm<'a, A, C> {
    Symm { hermitian: true, ..symm(part, a, b, c) }
}

/// One triangle of `alpha * (A * transpose(B) + B * transpose(A)) + beta * C`.
pub fn syr2k<'a, A: Multiplicand + Element, C: ProductOf<A> + Element>(
    part: Triangle,
    a: Input<'a, A>,
    b: Input<'a, A>,
    c: Input<'a, C>,
) -> Syr2k<'a, A, C> {
    Syr2k { product: gemmt(part, a, b.transpose(), c), hermitian: false }
}

/// One triangle of `alpha * A * Bᴴ + conj(alpha) * B * Aᴴ + beta * C`, with a real diagonal.
pub fn her2k<'a, A: Multiplicand + Element, C: ProductOf<A> + Element>(
    part: Triangle,
    a: Input<'a, A>,
    b: Input<'a, A>,
    c: Input<'a, C>,
) -> Syr2k<'a, A, C> {
    Syr2k { product: gemmt(part, a, b.transpose().conj(), c).real_diagonal(), hermitian: true }
}

macro_rules! product_options {
    () => {
        /// Scales the product.
        pub fn alpha(self, alpha: A::Scalar) -> Self {
            Self { product: self.product.alpha(alpha), ..self }
        }

        /// As [`Matmul::beta`].
        pub fn beta(self, beta: A::Scalar) -> Self {
            Self { product: self.product.beta(beta), ..self }
        }

        /// As [`Matmul::addend`].
        pub fn addend(self, addend: Input<'a, C>) -> Self {
            Self { product: self.product.addend(addend), ..self }
        }

        /// As [`Matmul::slack`].
        pub fn slack(self, slack: f64) -> Self {
            Self { product: self.product.slack(slack), ..self }
        }
    };
}

impl<'a, A: Multiplicand + Element, C: ProductOf<A> + Element> Symm<'a, A, C> {
    product_options!();

    /// With `false`, S is on the right of B.
    pub fn left(self, left: bool) -> Self {
        Self { left, ..self }
    }

    /// As [`Matmul::expected`].
    pub fn expected(self) -> Result<Expected<'a, C>> {
        let Self { mut product, part, hermitian, left } = self;
        check_mirror(Rest::Mirror, (part.diagonals(), part.unit), &product.a)?;
        if !left {
            std::mem::swap(&mut product.a, &mut product.b);
        }
        product.factors = Factors::Mirrored { side: (!left).into(), part, hermitian };
        product.expected()
    }
}

impl<'a, A: Multiplicand + Element, C: ProductOf<A> + Element> Syr2k<'a, A, C> {
    product_options!();

    /// What becomes of the rest of C.
    pub fn rest(self, rest: Rest<C>) -> Self {
        Self { product: self.product.rest(rest), ..self }
    }

    /// As [`Matmul::expected`].
    pub fn expected(self) -> Result<Expected<'a, C>> {
        let Self { mut product, hermitian } = self;
        if let [.., rows, _] = *product.a.shape() {
            let batch = &product.c.shape()[..product.c.shape().len().saturating_sub(2)];
            product.c.check_shape("c", &[batch, &[rows; 2]].concat())?;
        }
        // A complex alpha of her2k scales the two terms differently, so it goes into the factors.
        let (alpha, mut weight) = (product.alpha.to_complex(), 1.0.into());
        if hermitian && alpha.im != 0.0 {
            (product.alpha, weight) = (Number::from_i64(1), alpha);
        }
        product.factors = Factors::Doubled { hermitian, weight };
        product.expected()
    }
}
