//! syr2k and her2k: a triangle of a product plus its own transpose.

use super::derived::{Derived, distinct_batch};
use super::{Copying, LAUNCH_BYTES, Problem, Step, Visit, adding, bits, bytes_of};
use crate::plan::{mask, matmul};
use crate::types::error::Result;
use crate::types::layout::{Layout, PerAxis};
use crate::types::triangle::{EVERY_DIAGONAL, Rest};

impl Problem<'_> {
    /// Gives the number of last axes of B and C that are not batch axes.
    pub(super) fn check_rank_2k(&self) -> Result<usize> {
        let [a, b, c] = [self.a.matrix()?, self.b.matrix()?, self.c.matrix()?];
        if (b.rows, b.columns) != (a.rows, a.columns) {
            let rule = format!("it must have {} rows and {} columns, as a has", a.rows, a.columns);
            return Err(self.b.shape_error(rule));
        }
        if (c.rows, c.columns) != (a.rows, a.rows) {
            let rule = format!("it must have {} rows and as many columns, as a has rows", a.rows);
            return Err(self.c.shape_error(rule));
        }
        Ok(2)
    }

    /// `rest` is the call's, and is left to its last product.
    fn on_triangle<'p>(
        &self,
        mut product: matmul::Problem<'p>,
        rest: Rest<[u32; 4]>,
        is_last: bool,
    ) -> Step<'p> {
        product.settings.out_part = Some(self.part);
        product.settings.real_diagonal = self.hermitian || rest == Rest::Hermitian;
        product.settings.rest = if is_last { rest } else { Rest::Keep };
        Step::Product(product)
    }

    pub(super) fn rank_2k_in_passes(&self, rest: Rest<[u32; 4]>, visit: Visit) -> Result<()> {
        let [a, b] = [&self.a, &self.b].map(|input| Derived::transposed(input, self.hermitian));
        visit(self.on_triangle(self.first([self.a, b.operand()]), rest, false))?;
        let alpha = match self.hermitian {
            true => bits(self.complex_alpha().conj().into(), self.a.dtype),
            false => self.alpha,
        };
        visit(self.on_triangle(adding([self.b, a.operand(), self.c], alpha), rest, true))
    }

    /// `[A B]` and `[B A]`, along a first axis of two, and the batch after that axis.
    fn joined_at(&self, base: Option<usize>) -> Result<(Derived, PerAxis<usize>)> {
        let (a, mut batch) = (self.a.matrix()?, distinct_batch(&[&self.a, &self.b]));
        batch.insert(0, 2);
        // A copy that need not transpose is the quicker, but `wgmma` cannot transpose single bytes.
        let by_rows = a.is_by_rows() || self.a.dtype.size() == 1;
        let size = [a.rows as usize, 2 * a.columns as usize];
        Ok((Derived::scratch(self.a.dtype, &batch, size, by_rows, base)?, batch))
    }

    pub(super) fn joining(&self) -> Result<Copying> {
        let (joined, _) = self.joined_at(None)?;
        // A second pass reads and writes half of C, and the copies are one launch more. On an H200
        // they won by 1.5 times with a K of 64, and about tied where they were as large as C.
        let is_less = bytes_of(&joined.operand()).max(LAUNCH_BYTES) <= bytes_of(&self.c);
        // One product has one alpha, but her2k's second term has the conjugate.
        let wins = is_less && !(self.hermitian && self.complex_alpha().im != 0.0);
        Ok(Copying { bytes: joined.bytes(), purpose: "lay a and b side by side", wins })
    }

    /// `A·Bᵀ + B·Aᵀ` is `[A B]·[B A]ᵀ`.
    pub(super) fn rank_2k_joined(
        &self,
        rest: Rest<[u32; 4]>,
        base: Option<usize>,
        visit: Visit,
    ) -> Result<()> {
        let (joined, batch) = self.joined_at(base)?;
        let (shape, strides) = (joined.layout.shape(), joined.layout.strides());
        let half = (shape[shape.len() - 1] / 2) as isize * strides[strides.len() - 1];
        // One launch copies an operand to both its places: A to the first half and then the second,
        // and B to the second and then the first.
        for (input, start, shift) in [(&self.a, 0, half), (&self.b, half, -half)] {
            let (twice, mut strides) =
                (Derived::over(input, &batch)?, PerAxis::from_slice(strides));
            strides[0] += shift;
            let places =
                joined.with_layout(Layout::new(twice.layout.shape(), strides, start as usize)?);
            visit(Step::Copy(mask::Problem {
                source: mask::Source::Input(twice.operand()),
                output: places.operand(),
                kept: EVERY_DIAGONAL,
                unit: None,
                rest: Rest::Keep,
            }))?;
        }
        let side = |offset| {
            Layout::new(&shape[1..], &strides[1..], offset).map(|own| joined.with_layout(own))
        };
        let (left, right) = (side(0)?, side(strides[0] as usize)?);
        let right = Derived::transposed(&right.operand(), self.hermitian);
        visit(self.on_triangle(self.first([left.operand(), right.operand()]), rest, true))
    }
}
