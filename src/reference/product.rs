//! A product in the type that the oracle computes in, a block at a time.

use std::ops::Range;

use num_complex::Complex;

use super::bound::Bound;
use super::expected::Tolerance;
use super::input::matrices_of;
use super::live::Live;
use super::scales::Scale;
use super::sums::{Operand, Wide, Widened, sums};
use crate::types::error::{Error, Result};
use crate::types::triangle::Rest;

/// The rows and columns worked on at once, so that the operands stay in cache.
const BLOCK: [usize; 2] = [64, 256];

/// What a product is, apart from its numbers.
pub(super) struct Structure {
    pub batch: Vec<usize>,
    /// M, N and K.
    pub size: [usize; 3],
    /// Of A, B and C.
    pub live: [Live; 3],
    pub rest: Rest<()>,
    real_diagonal: bool,
}

impl Structure {
    pub(super) fn new(
        [a, b, c]: [&[usize]; 3],
        live: [Live; 3],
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
        let usable = match live[2] {
            Live::ALL => rest == Rest::Keep,
            Live { part: Some(part), .. } if part.unit => false,
            own if rest.mirrors() => {
                matches!(own.diagonals(), [i64::MIN, 0] | [0, i64::MAX]) && rows == columns
            }
            _ => true,
        };
        if !usable {
            let rule =
                "a rest needs one or a band, it cannot be unit, and a mirror needs half a square";
            return Err(Error::argument("out_part", live[2].part, rule));
        }
        let real_diagonal = real_diagonal || rest == Rest::Hermitian;
        Ok(Self { batch: batch.to_vec(), size: [rows, columns, k], live, rest, real_diagonal })
    }
}

pub(super) struct Product<'a, W> {
    /// A, B, and the addend or else C before the operation.
    pub operands: [Box<dyn Widened<W> + 'a>; 3],
    /// `None` for zero, with which the operands that it scales are not read.
    pub alpha: Option<W>,
    pub beta: Option<W>,
    /// Of the rows, and of the columns.
    pub scales: [Option<Box<dyn Scale + 'a>>; 2],
    pub structure: Structure,
    pub bound: Option<Bound>,
}

/// `None` for an element that is not computed.
type Claim<W> = Option<(W, Option<Tolerance>)>;

impl<W: Wide> Product<'_, W> {
    /// A block of the result, leaving out any mirroring, in row-major order.
    fn block(&self, matrix: usize, rows: Range<usize>, columns: Range<usize>) -> Vec<Claim<W>> {
        let Structure { ref batch, size: [.., k], live, real_diagonal, .. } = self.structure;
        let [a, b, c] = &self.operands;
        if !live[2].meets(&rows, &columns) {
            return vec![None; rows.len() * columns.len()];
        }
        let operands = [(a, live[0]), (b, live[1])].map(|(input, live)| Operand {
            input: &**input,
            batch,
            matrix,
            live,
        });
        let (block, bound) = ([rows.clone(), columns.clone()], self.bound.as_ref());
        let alpha = self.alpha.filter(|_| k > 0);
        let [of_rows, of_columns] = [0, 1].map(|side| {
            let scale = self.scales[side].as_ref().filter(|_| alpha.is_some());
            scale.map(|scale| scale.factors(batch, matrix, block[side].clone()))
        });
        let sums = alpha.map(|alpha| (alpha, sums(operands, block, k, bound)));

        let mut claims = Vec::with_capacity(rows.len() * columns.len());
        for (i, row) in rows.enumerate() {
            let old_row = self.beta.map(|beta| (beta, c.row(batch, matrix, row, columns.clone())));
            for (j, column) in columns.clone().enumerate() {
                if !live[2].holds(row, column) {
                    claims.push(None);
                    continue;
                }
                let is_real = real_diagonal && row == column;
                let real = |value: W| if is_real { value.real_part() } else { value };
                let (mut value, mut terms, mut old) = (W::default(), None, None);
                let scales = [(&of_rows, i), (&of_columns, j)]
                    .map(|(all, at)| all.as_ref().map(|all| W::of(all[at])));
                if let Some((alpha, sums)) = &sums {
                    let (sum, own) = sums[i].get(j);
                    let scaled = scales.into_iter().flatten().fold(sum, W::scaled);
                    (value, terms) = (scaled.scaled(*alpha), Some(own));
                }
                if let Some((beta, old_row)) = &old_row {
                    value = value + real(old_row[j]).scaled(*beta);
                    old = Some(real(old_row[j]).to::<Complex<f64>>());
                }
                let value = real(value);
                claims.push(Some((
                    value,
                    bound.map(|bound| {
                        bound.tolerance(value.to(), terms, scales.map(|own| own.map(W::to)), old)
                    }),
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
