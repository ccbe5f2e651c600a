//! The products that BLAS has names for. Each is a [`matmul`] with some options set.

use super::{Input, Matmul, matmul};
use crate::types::element::{Element, Multiplicand, ProductOf};
use crate::types::triangle::Triangle;

/// `alpha * part(A) * B + beta * C`, where `c` is C before the operation.
pub fn trmm<'a, A: Multiplicand + Element, C: ProductOf<A> + Element>(
    part: Triangle,
    a: Input<'a, A>,
    b: Input<'a, A>,
    c: Input<'a, C>,
) -> Matmul<'a, A, C> {
    matmul(a, b, c).a_part(part)
}

/// One triangle of `alpha * A * B + beta * C`.
pub fn gemmt<'a, A: Multiplicand + Element, C: ProductOf<A> + Element>(
    part: Triangle,
    a: Input<'a, A>,
    b: Input<'a, A>,
    c: Input<'a, C>,
) -> Matmul<'a, A, C> {
    matmul(a, b, c).out_part(part)
}

/// One triangle of `alpha * A * transpose(A) + beta * C`.
///
/// ```
/// use trihip::Triangle;
/// use trihip::reference::{self, Input};
///
/// let (a, c) = (Input::new(&[1, 2, 3, 4], [2, 2])?, Input::new(&[-1; 4], [2, 2])?);
/// assert_eq!(reference::syrk(Triangle::lower(), a, c).expected()?.to_vec()?, [5, -1, 11, 25]);
/// # Ok::<(), trihip::Error>(())
/// ```
pub fn syrk<'a, A: Multiplicand + Element, C: ProductOf<A> + Element>(
    part: Triangle,
    a: Input<'a, A>,
    c: Input<'a, C>,
) -> Matmul<'a, A, C> {
    gemmt(part, a.clone(), a.transpose(), c)
}

/// One triangle of `alpha * A * conj(transpose(A)) + beta * C`, with a real diagonal.
pub fn herk<'a, A: Multiplicand + Element, C: ProductOf<A> + Element>(
    part: Triangle,
    a: Input<'a, A>,
    c: Input<'a, C>,
) -> Matmul<'a, A, C> {
    gemmt(part, a.clone(), a.transpose().conj(), c).real_diagonal()
}
