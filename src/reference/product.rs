//! A product in the type that the oracle computes in, a block at a time.

use std::ops::Range;

use num_complex::Complex;

use super::bound::Bound;
use super::expected::Tolerance;
use super::input::matrices_of;
use super::is_live;
use super::sums::{Factor, Wide, Widened, sums};
use crate::types::error::{Error, Result};
use crate::types::triangle::{Rest, Triangle};

/// The rows and columns worked on at once, so that the operands stay in cache.
const BLOCK: [usize; 2] = [64, 256];

/// What a product is, apart from its numbers.
pub(super) struct Structure {
    pub batch: Vec<usize>,
    /// M, N and K.
    pub size: [usize; 3],
    /// Of A, B and C.
    pub parts: [Option<Triangle>; 3],
    pub rest: Rest<()>,
    real_diagonal: bool,
}

impl Structure {
    pub(super) fn new(
        [a, b, c]: [&[usize]; 3],
        parts: [Option<Triangle>; 3],
        rest: Rest<()>,
        real_diagonal: bool,
    ) -> Result<Self> {
        let (batch, rows, columns) = matrices_of("c", c)?;
        let k = matrices_of("a", a)?.2;
        for (name, shape, matrix) in [("a", a, (rows, k)), ("b", b, (k, columns))] {
            let (own, own_rows, own_columns) = matrices_of(name, shape)?;
            let fits = own.iter().rev().zip(batch.iter().rev()).all(|(&o, &c)| o == c || o == 1);
            if (own_rows, own_columns) != matrix || own.len() > batch.len() || !fits {
                let rule = format!("it must be {matrix:?} matrices that broadcast to {batch:?}");
                return Err(Error::shape(name, shape, rule));
            }
        }
        let usable = match parts[2] {
            None => rest == Rest::Keep,
            Some(part) if rest.mirrors() => !part.unit && part.diagonal == 0 && rows == columns,
            Some(part) => !part.unit,
        };
        if !usable {
            let rule =
                "a rest needs one, it cannot be unit, and a mirror needs a square's main diagonal";
            return Err(Error::argument("out_part", parts[2], rule));
        }
        let real_diagonal = real_diagonal || rest == Rest::Hermitian;
        Ok(Self { batch: batch.to_vec(), size: [rows, columns, k], parts, rest, real_diagonal })
    }
}

pub(super) struct Product<'a, W> {
    /// A, B, and C before the operation.
    pub operands: [Box<dyn Widened<W> + 'a>; 3],
    /// `None` for zero, with which the operands that it scales are not read.
    pub alpha: Option<W>,
    pub beta: Option<W>,
    pub structure: Structure,
    pub bound: Option<Bound>,
}

/// `None` for an element that is not computed.
type Claim<W> = Option<(W, Option<Tolerance>)>;

impl<W: Wide> Product<'_, W> {
    /// A block of the result, leaving out any mirroring, in row-major order.
    fn block(&self, matrix: usize, rows: Range<usize>, columns: Range<usize>) -> Vec<Claim<W>> {
        let Structure { ref batch, size: [.., k], parts, real_diagonal, .. } = self.structure;
        let ([a, b, c], [a_part, b_part, out_part]) = (&self.operands, parts);
        let corners = [(rows.start, columns.end - 1), (rows.end - 1, columns.start)];
        if !corners.iter().any(|&(row, column)| is_live(out_part, row, column)) {
            return vec![None; rows.len() * columns.len()];
        }
        let factors = [(a, a_part), (b, b_part)].map(|(input, part)| Factor {
            input: &**input,
            batch,
            matrix,
            part,
        });
        let (block, bound) = ([rows.clone(), columns.clone()], self.bound.as_ref());
        let alpha = self.alpha.filter(|_| k > 0);
        let sums = alpha.map(|alpha| (alpha, sums(factors, block, k, bound)));

        let mut claims = Vec::with_capacity(rows.len() * columns.len());
        for (i, row) in rows.enumerate() {
            let old_row = self.beta.map(|beta| (beta, c.row(batch, matrix, row, columns.clone())));
            for (j, column) in columns.clone().enumerate() {
                if !is_live(out_part, row, column) {
                    claims.push(None);
                    continue;
                }
                let is_real = real_diagonal && row == column;
                let real = |value: W| if is_real { value.real_part() } else { value };
                let (mut value, mut terms, mut old) = (W::default(), None, None);
                if let Some((alpha, sums)) = &sums {
                    let (sum, own) = sums[i].get(j);
                    (value, terms) = (*alpha * sum, Some(own));
                }
                if let Some((beta, old_row)) = &old_row {
                    value = value + *beta * real(old_row[j]);
                    old = Some(real(old_row[j]).to::<Complex<f64>>());
                }
                let value = real(value);
                claims.push(Some((
                    value,
                    bound.map(|bound| bound.tolerance(value.to(), terms, old)),
                )));
            }
        }
        claims
    }

    fn mirrored_block(
        &self,
        matrix: usize,
        rows: Range<usize>,
        columns: Range<usize>,
    ) -> Vec<Claim<W>> {
        let (mut claims, rest) =
            (self.block(matrix, rows.clone(), columns.clone()), self.structure.rest);
        if rest.mirrors() {
            let opposite = self.block(matrix, columns.clone(), rows.clone());
            for (index, claim) in claims.iter_mut().enumerate().filter(|(_, it)| it.is_none()) {
                *claim = opposite[index % columns.len() * rows.len() + index / columns.len()];
                if let (Rest::Hermitian, Some((value, tolerance))) = (rest, claim) {
                    *value = value.conjugate();
                    tolerance.iter_mut().for_each(|tolerance| tolerance.exact.im *= -1.0);
                }
            }
        }
        claims
    }

    /// Works out as many elements as there are `tolerances`, from row-major position `first` on.
    /// `store` gets each that is computed or mirrored, with its place among them.
    pub(super) fn evaluate(
        &self,
        first: usize,
        tolerances: &mut [Option<Tolerance>],
        store: &mut dyn FnMut(usize, W),
    ) {
        let [m, n, _] = self.structure.size;
        let mut done = 0;
        while done < tolerances.len() {
            // Whole rows of one matrix where there are some, else what there is of one row.
            let (line, column, left) =
                ((first + done) / n, (first + done) % n, tolerances.len() - done);
            let (matrix, row, width) = (line / m, line % m, left.min(n - column));
            let height = if width == n { (left / n).min(m - row).min(BLOCK[0]) } else { 1 };
            for start in (0..width).step_by(BLOCK[1]) {
                let across = BLOCK[1].min(width - start);
                let columns = column + start..column + start + across;
                let claims = self.mirrored_block(matrix, row..row + height, columns);
                for (index, claim) in claims.into_iter().enumerate() {
                    let Some((value, tolerance)) = claim else { continue };
                    let at = done + index / across * n + start + index % across;
                    tolerances[at] = tolerance;
                    store(at, value);
                }
            }
            done += height * width;
        }
    }
}
