//! What `matmul` and the symmetric products share: `C = alpha * A * B + beta * addend`.

use crate::plan::Operand;
use crate::plan::matmul::check_types;
use crate::runtime::view::{RawView, View, ViewMut};
use crate::types::element::sealed::{Item, Number};
use crate::types::element::{Multiplicand, ProductOf};
use crate::types::error::Result;

pub(super) struct Product<'a, A: Multiplicand, C: ProductOf<A>> {
    a: View<'a, A>,
    b: View<'a, A>,
    c: ViewMut<'a, C>,
    pub addend: Option<RawView<'a>>,
    pub alpha: A::Scalar,
    /// The default depends on the addend.
    pub beta: Option<A::Scalar>,
}

/// The same for the planner, with types that suit one another.
pub(super) struct Checked<'a> {
    pub a: Operand<'a>,
    pub b: Operand<'a>,
    pub c: Operand<'a>,
    pub addend: Option<Operand<'a>>,
    /// The bits of alpha and beta, in the type of the sums.
    pub scalars: [[u32; 4]; 2],
}

impl<'a, A: Multiplicand, C: ProductOf<A>> Product<'a, A, C> {
    pub(super) fn new(a: View<'a, A>, b: View<'a, A>, c: ViewMut<'a, C>) -> Self {
        Self { a, b, c, addend: None, alpha: Number::from_i64(1), beta: None }
    }

    pub(super) fn operands(&self) -> impl Iterator<Item = (&'static str, &RawView<'a>)> {
        [("a", &self.a.raw), ("b", &self.b.raw), ("c", &self.c.raw)]
            .into_iter()
            .chain(self.addend.as_ref().map(|view| ("addend", view)))
    }

    #[inline]
    pub(super) fn checked(&self) -> Result<Checked<'_>> {
        let (a, b, c) = (self.a.raw.operand("a"), self.b.raw.operand("b"), self.c.raw.operand("c"));
        check_types([&a, &b, &c])?;
        let sum = a.dtype.sum_type();
        let beta = self.beta.unwrap_or_else(|| Number::from_i64(self.addend.is_some().into()));
        let scalars = [self.alpha.to_bits("alpha", sum)?, beta.to_bits("beta", sum)?];
        let addend = self.addend.as_ref().map(|view| view.operand("addend"));
        Ok(Checked { a, b, c, addend, scalars })
    }
}
