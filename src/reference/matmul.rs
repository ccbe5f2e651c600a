//! Products, by definition.

use std::num::Wrapping;
use std::ops::{Add, Mul, Range};

use num_complex::Complex;

use super::bound::Bound;
use super::expected::{Definition, Tolerance};
use super::{Expected, Input, diagonal_of, is_live};
use crate::dtype::DType;
use crate::element::sealed::Number;
use crate::element::{Element, Multiplicand, ProductOf};
use crate::error::{Error, Result};
use crate::triangle::{Rest, Triangle};

/// The rows, columns and k worked on at once, so that the operands stay in cache.
const BLOCK: [usize; 3] = [64, 256, 64];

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

    /// The result. Computed floating-point elements have an error bound, which docs/operations.md
    /// derives; all others must match bit for bit.
    pub fn expected(self) -> Result<Expected<'a, C>> {
        let alpha = self.alpha.to_complex().magnitude();
        self.within(|k| Bound::new(A::DTYPE.sum_type(), C::DTYPE, k, alpha))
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

/// A type in which the oracle computes.
trait Wide: Copy + Default + Add<Output = Self> + Mul<Output = Self> {
    fn of(value: impl Number) -> Self;
    fn to<T: Number>(self) -> T;
    fn magnitude(self) -> f64;
}

impl Wide for f64 {
    fn of(value: impl Number) -> Self {
        value.to_complex().re
    }
    fn to<T: Number>(self) -> T {
        T::from_complex(self.into())
    }
    fn magnitude(self) -> f64 {
        self.abs()
    }
}

impl Wide for Complex<f64> {
    fn of(value: impl Number) -> Self {
        value.to_complex()
    }
    fn to<T: Number>(self) -> T {
        T::from_complex(self)
    }
    fn magnitude(self) -> f64 {
        self.re.abs() + self.im.abs()
    }
}

impl Wide for Wrapping<i64> {
    fn of(value: impl Number) -> Self {
        Self(value.to_i64())
    }
    fn to<T: Number>(self) -> T {
        T::from_i64(self.0)
    }
    fn magnitude(self) -> f64 {
        0.0
    }
}

struct Product<'a, A: Multiplicand + Element, C: ProductOf<A> + Element> {
    operands: Matmul<'a, A, C>,
    batch: Vec<usize>,
    size: [usize; 3],
    bound: Option<Bound>,
}

type Claim<C> = (C, Option<Tolerance>);

/// A row of a factor: the offsets into `columns` that are live, and their values.
fn factor_row<A: Multiplicand + Element, W: Wide>(
    (input, start, part): (&Input<A>, isize, Option<Triangle>),
    row: usize,
    columns: Range<usize>,
) -> (usize, Vec<W>) {
    let live = |column: &usize| is_live(part, row, *column);
    let Some((first, last)) = columns.clone().find(live).zip(columns.clone().rfind(live)) else {
        return (0, Vec::new());
    };
    let mut stored = vec![A::zeroed(); last + 1 - first];
    input.read(start, row, first, &mut stored);
    let unit =
        |column| part.is_some_and(|p| p.unit && diagonal_of(row, column) == p.diagonal.into());
    let value = |(column, value)| if unit(column) { W::of(1i64) } else { W::of(value) };
    (first - columns.start, (first..).zip(stored).map(value).collect())
}

impl<A: Multiplicand + Element, C: ProductOf<A> + Element> Product<'_, A, C> {
    /// The sums of a block of A * B, and of the terms' magnitudes, in row-major order.
    fn sums<W: Wide>(
        &self,
        matrix: usize,
        rows: Range<usize>,
        columns: Range<usize>,
    ) -> (Vec<W>, Vec<f64>) {
        let Matmul { a, b, a_part, b_part, .. } = &self.operands;
        let a = (a, a.matrix_start(&self.batch, matrix), *a_part);
        let b = (b, b.matrix_start(&self.batch, matrix), *b_part);
        let floors = self.bound.as_ref().map_or([0.0; 2], |bound| bound.floors);
        let (width, depth) = (columns.len(), self.size[2]);
        let (mut sums, mut sizes) =
            (vec![W::default(); rows.len() * width], vec![0.0; rows.len() * width]);
        for first_k in (0..depth).step_by(BLOCK[2]) {
            let ks = first_k..depth.min(first_k + BLOCK[2]);
            let b_rows: Vec<_> =
                ks.clone().map(|k| factor_row::<A, W>(b, k, columns.clone())).collect();
            for (i, row) in rows.clone().enumerate() {
                let (skipped, a_row) = factor_row::<A, W>(a, row, ks.clone());
                for (&left, (first, b_row)) in a_row.iter().zip(&b_rows[skipped..]) {
                    let at = i * width + first;
                    for ((sum, size), &right) in
                        sums[at..].iter_mut().zip(&mut sizes[at..]).zip(b_row)
                    {
                        *sum = *sum + left * right;
                        *size += (left.magnitude() + floors[0]) * (right.magnitude() + floors[1]);
                    }
                }
            }
        }
        (sums, sizes)
    }

    /// A block of the result, leaving out any mirroring, in row-major order.
    fn block<W: Wide>(
        &self,
        matrix: usize,
        rows: Range<usize>,
        columns: Range<usize>,
    ) -> Vec<Claim<C>> {
        let Matmul { c, alpha, beta, out_part, rest, .. } = &self.operands;
        let corners = [(rows.start, columns.end - 1), (rows.end - 1, columns.start)];
        let any_live = corners.iter().any(|&(row, column)| is_live(*out_part, row, column));
        let multiplies = any_live && *alpha != Number::from_i64(0) && self.size[2] > 0;
        let sums = multiplies.then(|| self.sums::<W>(matrix, rows.clone(), columns.clone()));

        let (mut claims, mut old_row) = (Vec::new(), vec![C::zeroed(); columns.len()]);
        for row in rows {
            c.read(c.matrix_start(&self.batch, matrix), row, columns.start, &mut old_row);
            for (column, &old) in columns.clone().zip(&old_row) {
                if !is_live(*out_part, row, column) {
                    claims.push((if let Rest::Fill(value) = *rest { value } else { old }, None));
                    continue;
                }
                let (mut value, mut size) = (W::default(), 0.0);
                if let Some((sums, sizes)) = &sums {
                    value = W::of(*alpha) * sums[claims.len()];
                    size = W::of(*alpha).magnitude() * sizes[claims.len()];
                }
                let real =
                    row == column && (self.operands.real_diagonal || *rest == Rest::Hermitian);
                if *beta != Number::from_i64(0) {
                    let old = if real { old.real_part() } else { old };
                    value = value + W::of(*beta) * W::of(old);
                    size += W::of(*beta).magnitude() * W::of(old).magnitude();
                }
                let (mut rounded, mut exact) = (value.to::<C>(), value.to::<Complex<f64>>());
                if real {
                    (rounded, exact) = (rounded.real_part(), exact.re.into());
                }
                claims
                    .push((rounded, self.bound.as_ref().map(|bound| bound.tolerance(exact, size))));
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
}
