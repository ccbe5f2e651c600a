//! Products, by definition.

use std::num::Wrapping;
use std::ops::Range;

use num_complex::Complex;

use super::bound::{Bound, Rule};
use super::expected::{Definition, Tolerance};
use super::sums::{Factor, Wide, sums};
use super::{Expected, Input, is_live};
use crate::types::dtype::DType;
use crate::types::element::sealed::Number;
use crate::types::element::{Element, Multiplicand, ProductOf};
use crate::types::error::{Error, Result};
use crate::types::triangle::{Rest, Triangle};

/// The rows and columns worked on at once, so that the operands stay in cache.
const BLOCK: [usize; 2] = [64, 256];

/// A product to work out. Its options are those of [`crate::Matmul`].
#[must_use]
pub struct Matmul<'a, A: Multiplicand + Element, C: ProductOf<A> + Element> {
    a: Input<'a, A>,
    b: Input<'a, A>,
    c: Input<'a, C>,
    alpha: A::Scalar,
    beta: A::Scalar,
    a_part: Option<Triangle>,
    b_part: Option<Triangle>,
    out_part: Option<Triangle>,
    rest: Rest<C>,
    real_diagonal: bool,
    slack: f64,
}

/// `alpha * A * B + beta * C`, where `c` is C before the operation. Floating-point sums are made in
/// f64, and integer ones wrap. A term with a dead factor is left out.
pub fn matmul<'a, A: Multiplicand + Element, C: ProductOf<A> + Element>(
    a: Input<'a, A>,
    b: Input<'a, A>,
    c: Input<'a, C>,
) -> Matmul<'a, A, C> {
    let (alpha, beta) = (Number::from_i64(1), Number::from_i64(0));
    Matmul {
        a,
        b,
        c,
        alpha,
        beta,
        a_part: None,
        b_part: None,
        out_part: None,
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

    /// Scales C's old value.
    pub fn beta(self, beta: A::Scalar) -> Self {
        Self { beta, ..self }
    }

    /// The live half of A.
    pub fn a_part(self, part: impl Into<Option<Triangle>>) -> Self {
        Self { a_part: part.into(), ..self }
    }

    /// The live half of B.
    pub fn b_part(self, part: impl Into<Option<Triangle>>) -> Self {
        Self { b_part: part.into(), ..self }
    }

    /// The half of C that is computed.
    pub fn out_part(self, part: impl Into<Option<Triangle>>) -> Self {
        Self { out_part: part.into(), ..self }
    }

    /// What becomes of the other half.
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
        let (scalars, slack) = ([self.alpha, self.beta].map(Number::to_complex), self.slack);
        if slack.is_nan() || slack < 0.0 {
            return Err(Error::argument("slack", slack, "it must be zero or more"));
        }
        self.within(|k| Bound::new([A::DTYPE, C::DTYPE], k, scalars, Rule::Exact { slack }))
    }

    pub(super) fn within(
        self,
        bound: impl FnOnce(usize) -> Option<Bound>,
    ) -> Result<Expected<'a, C>> {
        let (batch, rows, columns) = self.c.matrices("c")?;
        let k = self.a.matrices("a")?.2;
        for (name, input, matrix) in [("a", &self.a, (rows, k)), ("b", &self.b, (k, columns))] {
            let (own, own_rows, own_columns) = input.matrices(name)?;
            let fits = own.iter().rev().zip(batch.iter().rev()).all(|(&o, &c)| o == c || o == 1);
            if (own_rows, own_columns) != matrix || own.len() > batch.len() || !fits {
                let rule = format!("it must be {matrix:?} matrices that broadcast to {batch:?}");
                return Err(Error::shape(name, input.shape(), rule));
            }
        }
        let usable = match self.out_part {
            None => matches!(self.rest, Rest::Keep),
            Some(part) if self.rest.mirrors() => {
                !part.unit && part.diagonal == 0 && rows == columns
            }
            Some(part) => !part.unit,
        };
        if !usable {
            let rule =
                "a rest needs one, it cannot be unit, and a mirror needs a square's main diagonal";
            return Err(Error::argument("out_part", self.out_part, rule));
        }
        let bound = bound(k);
        let (shape, batch) = (self.c.shape().to_vec(), batch.to_vec());
        let product = Product { operands: self, batch, size: [rows, columns, k], bound };
        Ok(Expected { shape, definition: Box::new(product) })
    }
}

struct Product<'a, A: Multiplicand + Element, C: ProductOf<A> + Element> {
    operands: Matmul<'a, A, C>,
    batch: Vec<usize>,
    size: [usize; 3],
    bound: Option<Bound>,
}

type Claim<C> = (C, Option<Tolerance>);

impl<A: Multiplicand + Element, C: ProductOf<A> + Element> Product<'_, A, C> {
    /// A block of the result, leaving out any mirroring, in row-major order.
    fn block<W: Wide>(
        &self,
        matrix: usize,
        rows: Range<usize>,
        columns: Range<usize>,
    ) -> Vec<Claim<C>> {
        let Matmul { a, b, c, alpha, beta, a_part, b_part, out_part, rest, .. } = &self.operands;
        let corners = [(rows.start, columns.end - 1), (rows.end - 1, columns.start)];
        let any_live = corners.iter().any(|&(row, column)| is_live(*out_part, row, column));
        let multiplies = any_live && *alpha != Number::from_i64(0) && self.size[2] > 0;
        let factors = [(a, *a_part), (b, *b_part)].map(|(input, part)| Factor {
            input,
            start: input.matrix_start(&self.batch, matrix),
            part,
        });
        let (block, bound) = ([rows.clone(), columns.clone()], self.bound.as_ref());
        let sums = multiplies.then(|| sums::<A, W>(factors, block, self.size[2], bound));

        let (mut claims, mut old_row) = (Vec::new(), vec![C::zeroed(); columns.len()]);
        for (i, row) in rows.enumerate() {
            c.read(c.matrix_start(&self.batch, matrix), row, columns.start, &mut old_row);
            for (j, (column, &old)) in columns.clone().zip(&old_row).enumerate() {
                if !is_live(*out_part, row, column) {
                    claims.push((if let Rest::Fill(value) = *rest { value } else { old }, None));
                    continue;
                }
                let (sum, terms) = sums.as_ref().map(|sums| sums[i].get(j)).unzip();
                let mut value = sum.map_or(W::default(), |sum| W::of(*alpha) * sum);
                let real =
                    row == column && (self.operands.real_diagonal || *rest == Rest::Hermitian);
                let old = (*beta != Number::from_i64(0))
                    .then(|| if real { old.real_part() } else { old });
                if let Some(old) = old {
                    value = value + W::of(*beta) * W::of(old);
                }
                let (mut rounded, mut exact) = (value.to::<C>(), value.to::<Complex<f64>>());
                if real {
                    (rounded, exact) = (rounded.real_part(), exact.re.into());
                }
                let old = old.map(Number::to_complex);
                claims.push((rounded, bound.map(|bound| bound.tolerance(exact, terms, old))));
            }
        }
        claims
    }

    fn mirrored_block(
        &self,
        matrix: usize,
        rows: Range<usize>,
        columns: Range<usize>,
    ) -> Vec<Claim<C>> {
        // Constant conditions, so that only the one that is taken is compiled.
        let block = if const { C::DTYPE.is_complex() } {
            Self::block::<Complex<f64>>
        } else if const { matches!(C::DTYPE, DType::I32 | DType::I64) } {
            Self::block::<Wrapping<i64>>
        } else {
            Self::block::<f64>
        };
        let mut claims = block(self, matrix, rows.clone(), columns.clone());
        if self.operands.rest.mirrors() {
            let opposite = block(self, matrix, columns.clone(), rows.clone());
            for (index, claim) in claims.iter_mut().enumerate() {
                let (i, j) = (index / columns.len(), index % columns.len());
                if !is_live(self.operands.out_part, rows.start + i, columns.start + j) {
                    *claim = opposite[j * rows.len() + i];
                    if self.operands.rest == Rest::Hermitian {
                        claim.0 = claim.0.conjugate();
                        claim.1.iter_mut().for_each(|tolerance| tolerance.exact.im *= -1.0);
                    }
                }
            }
        }
        claims
    }
}

impl<A: Multiplicand + Element, C: ProductOf<A> + Element> Definition<C> for Product<'_, A, C> {
    fn evaluate(&self, first: usize, values: &mut [C], tolerances: &mut Vec<Option<Tolerance>>) {
        let [m, n, _] = self.size;
        tolerances.resize(values.len(), None);
        let mut done = 0;
        while done < values.len() {
            // Whole rows of one matrix where there are some, else what there is of one row.
            let (line, column, left) =
                ((first + done) / n, (first + done) % n, values.len() - done);
            let (matrix, row, width) = (line / m, line % m, left.min(n - column));
            let height = if width == n { (left / n).min(m - row).min(BLOCK[0]) } else { 1 };
            for start in (0..width).step_by(BLOCK[1]) {
                let across = BLOCK[1].min(width - start);
                let columns = column + start..column + start + across;
                let claims = self.mirrored_block(matrix, row..row + height, columns);
                for (index, claim) in claims.into_iter().enumerate() {
                    let at = done + index / across * n + start + index % across;
                    (values[at], tolerances[at]) = claim;
                }
            }
            done += height * width;
        }
    }

    fn is_within(&self, actual: C, tolerance: Tolerance) -> bool {
        self.bound.as_ref().is_some_and(|bound| bound.accepts(actual, tolerance))
    }

    fn error(&self, actual: C, tolerance: Tolerance) -> Option<f64> {
        self.bound.as_ref()?.error(actual, tolerance)
    }
}
