//! The factors of a product that are not stored as they are multiplied.

use std::ops::Range;

use num_complex::Complex;

use super::Input;
use super::sums::{Wide, Widened};
use crate::types::element::{Element, Multiplicand};
use crate::types::triangle::Triangle;

type Factor<'a, W> = Box<dyn Widened<W> + 'a>;

/// What a product makes of its A and B.
#[derive(Clone, Copy)]
pub(super) enum Factors {
    AsStored,
    /// That on this side, 0 or 1, is a triangle with its mirror image.
    Mirrored {
        side: usize,
        part: Triangle,
        hermitian: bool,
    },
    /// `A * B` plus its transpose, as `[A Bᵀ] * [B; Aᵀ]`. The first is scaled by `weight`, and the
    /// transpose by its conjugate.
    Doubled {
        hermitian: bool,
        weight: Complex<f64>,
    },
}

impl Factors {
    /// The terms in each sum, if A has `k` columns.
    pub(super) fn terms(self, k: usize) -> usize {
        if let Self::Doubled { .. } = self { 2 * k } else { k }
    }

    /// The roundings that a term may meet beyond a plain product's, as C is added to in passes or
    /// the term is weighted.
    pub(super) fn further_roundings(self) -> usize {
        if let Self::AsStored = self { 0 } else { 2 }
    }

    pub(super) fn of<'a, A: Multiplicand + Element, W: Wide>(
        self,
        inputs: [Input<'a, A>; 2],
        k: usize,
    ) -> [Factor<'a, W>; 2] {
        let hermitian = matches!(
            self,
            Self::Mirrored { hermitian: true, .. } | Self::Doubled { hermitian: true, .. }
        );
        let image = |input: &Input<'a, A>| -> Factor<'a, W> {
            let transposed = input.clone().transpose();
            Box::new(if hermitian { transposed.conj() } else { transposed })
        };
        let images = inputs.each_ref().map(image);
        self.combine(inputs.map(|input| -> Factor<'a, W> { Box::new(input) }), images, k)
    }

    /// It does not depend on the element type, and so is compiled for each wide type alone.
    fn combine<'a, W: Wide>(
        self,
        [a, b]: [Factor<'a, W>; 2],
        [a_image, b_image]: [Factor<'a, W>; 2],
        k: usize,
    ) -> [Factor<'a, W>; 2] {
        match self {
            Self::AsStored => [a, b],
            Self::Mirrored { side: 0, part, hermitian } => {
                [Box::new(Mirrored { halves: [a, a_image], part, hermitian }), b]
            }
            Self::Mirrored { part, hermitian, .. } => {
                [a, Box::new(Mirrored { halves: [b, b_image], part, hermitian })]
            }
            Self::Doubled { weight, .. } => {
                let weights = [weight, weight.conj()].map(W::of);
                let left = SideBySide { halves: [a, b_image], weights, k };
                [Box::new(left), Box::new(Stacked { halves: [b, a_image], k })]
            }
        }
    }
}

struct Mirrored<'a, W> {
    /// The matrix, and its transpose.
    halves: [Factor<'a, W>; 2],
    part: Triangle,
    hermitian: bool,
}

impl<W: Wide> Widened<W> for Mirrored<'_, W> {
    fn row(&self, batch: &[usize], matrix: usize, row: usize, columns: Range<usize>) -> Vec<W> {
        let mut values = vec![W::default(); columns.len()];
        for (half, part) in self.halves.iter().zip([self.part, self.part.transpose()]) {
            let is_read = |column: &usize| part.reads(row, *column);
            if let Some((first, last)) =
                columns.clone().find(is_read).zip(columns.clone().rfind(is_read))
            {
                let own = half.row(batch, matrix, row, first..last + 1);
                values[first - columns.start..][..own.len()].copy_from_slice(&own);
            }
        }
        if columns.contains(&row) {
            let diagonal = &mut values[row - columns.start];
            if self.part.unit {
                *diagonal = W::of(1i64);
            } else if self.hermitian {
                *diagonal = diagonal.real_part();
            }
        }
        values
    }
}

/// Two matrices of `k` columns.
struct SideBySide<'a, W> {
    halves: [Factor<'a, W>; 2],
    weights: [W; 2],
    k: usize,
}

impl<W: Wide> Widened<W> for SideBySide<'_, W> {
    fn row(&self, batch: &[usize], matrix: usize, row: usize, columns: Range<usize>) -> Vec<W> {
        let mut values = Vec::with_capacity(columns.len());
        for (index, (half, weight)) in self.halves.iter().zip(self.weights).enumerate() {
            let within = |column: usize| column.saturating_sub(index * self.k).min(self.k);
            let own = within(columns.start)..within(columns.end);
            if !own.is_empty() {
                values.extend(
                    half.row(batch, matrix, row, own).into_iter().map(|x| x.scaled(weight)),
                );
            }
        }
        values
    }
}

/// Two matrices of `k` rows.
struct Stacked<'a, W> {
    halves: [Factor<'a, W>; 2],
    k: usize,
}

impl<W: Wide> Widened<W> for Stacked<'_, W> {
    fn row(&self, batch: &[usize], matrix: usize, row: usize, columns: Range<usize>) -> Vec<W> {
        self.halves[row / self.k].row(batch, matrix, row % self.k, columns)
    }
}
