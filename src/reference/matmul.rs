//! Products, by definition.

use std::num::Wrapping;
use std::ops::RangeBounds;

use num_complex::Complex;

use super::bound::{Bound, Rule};
use super::expected::{Definition, Tolerance};
use super::factors::Factors;
use super::live::Live;
use super::product::{Product, Structure};
use super::scales::Scale;
use super::sums::Wide;
use super::{Expected, Input, for_rows};
use crate::types::element::sealed::Number;
use crate::types::element::{Element, Multiplicand, ProductOf};
use crate::types::error::{Error, Result};
use crate::types::triangle::{Rest, Triangle, ends_of};

/// A product to work out. Its options are those of [`crate::Matmul`].
#[must_use]
pub struct Matmul<'a, A: Multiplicand + Element, C: ProductOf<A> + Element> {
    pub(super) a: Input<'a, A>,
    pub(super) b: Input<'a, A>,
    pub(super) c: Input<'a, C>,
    pub(super) factors: Factors,
    pub(super) alpha: A::Scalar,
    beta: Option<A::Scalar>,
    addend: Option<Input<'a, C>>,
    /// Of A, B and C.
    live: [Live; 3],
    scales: [Option<Box<dyn Scale + 'a>>; 2],
    rest: Rest<C>,
    real_diagonal: bool,
    slack: f64,
}

/// `alpha * A * B + beta * C`, where `c` is C before the operation. Floating-point sums are made in
/// f64, and integer ones wrap. A term with a dead element is left out.
pub fn matmul<'a, A: Multiplicand + Element, C: ProductOf<A> + Element>(
    a: Input<'a, A>,
    b: Input<'a, A>,
    c: Input<'a, C>,
) -> Matmul<'a, A, C> {
    Matmul {
        a,
        b,
        c,
        factors: Factors::AsStored,
        alpha: Number::from_i64(1),
        beta: None,
        addend: None,
        live: [Live::ALL; 3],
        scales: [None, None],
        rest: Rest::Keep,
        real_diagonal: false,
        slack: 0.0,
    }
}

impl<'a, A: Multiplicand + Element, C: ProductOf<A> + Element> Matmul<'a, A, C> {
    /// Scales the product.
    pub fn alpha(self, alpha: A::Scalar) -> Self {
        Self { alpha, ..self }
    }

    /// Scales C's old value, or the addend. The default is zero, or one if there is an addend.
    pub fn beta(self, beta: A::Scalar) -> Self {
        Self { beta: Some(beta), ..self }
    }

    /// What beta scales in place of C's old value. It broadcasts to C's shape.
    pub fn addend(self, addend: Input<'a, C>) -> Self {
        Self { addend: Some(addend), ..self }
    }

    fn beta_or_default(&self) -> A::Scalar {
        self.beta.unwrap_or_else(|| Number::from_i64(self.addend.is_some().into()))
    }

    /// The live half of A.
    pub fn a_part(mut self, part: impl Into<Option<Triangle>>) -> Self {
        self.live[0].part = part.into();
        self
    }

    /// The live half of B.
    pub fn b_part(mut self, part: impl Into<Option<Triangle>>) -> Self {
        self.live[1].part = part.into();
        self
    }

    /// The half of C that is computed.
    pub fn out_part(mut self, part: impl Into<Option<Triangle>>) -> Self {
        self.live[2].part = part.into();
        self
    }

    /// The live diagonals of A.
    pub fn a_band(mut self, diagonals: impl RangeBounds<i64>) -> Self {
        self.live[0].band = ends_of(diagonals);
        self
    }

    /// The live diagonals of B.
    pub fn b_band(mut self, diagonals: impl RangeBounds<i64>) -> Self {
        self.live[1].band = ends_of(diagonals);
        self
    }

    /// The diagonals of C that are computed.
    pub fn out_band(mut self, diagonals: impl RangeBounds<i64>) -> Self {
        self.live[2].band = ends_of(diagonals);
        self
    }

    /// A factor for each row of A * B. Its shape broadcasts to `[..., M]`.
    pub fn row_scale<S: ProductOf<A> + Element>(mut self, scale: Input<'a, S>) -> Self {
        self.scales[0] = Some(Box::new(scale));
        self
    }

    /// A factor for each column of A * B. Its shape broadcasts to `[..., N]`.
    pub fn column_scale<S: ProductOf<A> + Element>(mut self, scale: Input<'a, S>) -> Self {
        self.scales[1] = Some(Box::new(scale));
        self
    }

    /// What becomes of the rest of C.
    pub fn rest(self, rest: Rest<C>) -> Self {
        Self { rest, ..self }
    }

    /// Takes the imaginary parts on C's main diagonal to be zero, before and after.
    pub fn real_diagonal(self) -> Self {
        Self { real_diagonal: true, ..self }
    }

    /// Lets an element of A * B be off by this much even where all its partial sums are exact, though
    /// never by more than on other data. RDNA3's matrix cores need it: they do not add even small
    /// whole numbers exactly.
    pub fn slack(self, slack: f64) -> Self {
        Self { slack, ..self }
    }

    /// The result. Computed floating-point elements have an error bound, which docs/oracle.md
    /// derives; all others must match bit for bit. Where every partial sum is exact in any order,
    /// as with small whole numbers, the bound is the output's rounding alone.
    pub fn expected(self) -> Result<Expected<'a, C>> {
        let (scalars, slack) =
            ([self.alpha, self.beta_or_default()].map(Number::to_complex), self.slack);
        if slack.is_nan() || slack < 0.0 {
            return Err(Error::argument("slack", slack, "it must be zero or more"));
        }
        // Each scale rounds a sum as one more term would.
        let scales = self.scales.iter().flatten().count();
        self.within(&|k| {
            Bound::new([A::DTYPE, C::DTYPE], k + scales, scalars, Rule::Exact { slack })
        })
    }

    /// `bound` is given K.
    pub(super) fn within(self, bound: &dyn Fn(usize) -> Option<Bound>) -> Result<Expected<'a, C>> {
        // Constant conditions, so that only the one that is taken is compiled.
        if const { C::DTYPE.is_complex() } {
            self.summed_in::<Complex<f64>>(bound)
        } else if const { C::DTYPE.is_integer() } {
            self.summed_in::<Wrapping<i64>>(bound)
        } else {
            self.summed_in::<f64>(bound)
        }
    }

    fn summed_in<W: Wide>(self, bound: &dyn Fn(usize) -> Option<Bound>) -> Result<Expected<'a, C>> {
        let (rest, fill) = match self.rest {
            Rest::Keep => (Rest::Keep, None),
            Rest::Fill(value) => (Rest::Fill(()), Some(value)),
            Rest::Mirror => (Rest::Mirror, None),
            Rest::Hermitian => (Rest::Hermitian, None),
        };
        let shapes = [self.a.shape(), self.b.shape(), self.c.shape()];
        let mut structure = Structure::new(shapes, self.live, rest, self.real_diagonal)?;
        for (side, name) in ["row_scale", "column_scale"].into_iter().enumerate() {
            self.scales[side]
                .iter()
                .try_for_each(|scale| scale.check(name, &structure.batch, structure.size[side]))?;
        }
        let (shape, zero) = (self.c.shape().to_vec(), Number::from_i64(0));
        let beta = self.beta_or_default();
        let added = self.addend.as_ref().unwrap_or(&self.c).broadcast_to("addend", &shape)?;
        let [a, b] = self.factors.of([self.a, self.b], structure.size[2]);
        structure.size[2] = self.factors.terms(structure.size[2]);
        let product = Product {
            alpha: (self.alpha != zero).then_some(W::of(self.alpha)),
            beta: (beta != zero).then_some(W::of(beta)),
            bound: bound(structure.size[2] + self.factors.further_roundings()),
            operands: [a, b, Box::new(added)],
            scales: self.scales,
            structure,
        };
        Ok(Expected { shape, definition: Box::new(Rounded { product, old: self.c, fill }) })
    }
}

/// A product in C's type, with the dead half that is kept or filled.
struct Rounded<'a, W, C: Element> {
    product: Product<'a, W>,
    old: Input<'a, C>,
    fill: Option<C>,
}

impl<W: Wide, C: Multiplicand + Element> Definition<C> for Rounded<'_, W, C> {
    fn evaluate(&self, first: usize, values: &mut [C], tolerances: &mut Vec<Option<Tolerance>>) {
        let Structure { batch, size: [m, n, _], live, rest, .. } = &self.product.structure;
        if let Some(fill) = self.fill {
            values.fill(fill);
        } else if live[2] != Live::ALL && *rest == Rest::Keep {
            for_rows([*m, *n], first, values, |matrix, row, column, run| {
                self.old.read(self.old.matrix_start(batch, matrix), row, column, run);
            });
        }
        tolerances.clear();
        tolerances.resize(values.len(), None);
        self.product.evaluate(first, tolerances, &mut |at, value| values[at] = value.to());
    }

    fn is_within(&self, actual: C, tolerance: Tolerance) -> bool {
        self.product.bound.as_ref().is_some_and(|bound| bound.accepts(actual, tolerance))
    }

    fn error(&self, actual: C, tolerance: Tolerance) -> Option<f64> {
        self.product.bound.as_ref()?.error(actual, tolerance)
    }
}
