//! The error that a correct floating-point product can have.

use num_complex::Complex;

use super::expected::Tolerance;
use crate::dtype::DType;
use crate::element::{Element, Multiplicand};
use crate::variants::SOLVE_SIDE;

struct Format {
    /// Half the gap between 1 and the next value.
    roundoff: f64,
    least_normal: f64,
    greatest: f64,
}

fn format(dtype: DType) -> Option<Format> {
    let (digits, least_normal, greatest) = match dtype {
        DType::F16 => (11, half::f16::MIN_POSITIVE.into(), half::f16::MAX.into()),
        DType::BF16 => (8, half::bf16::MIN_POSITIVE.into(), half::bf16::MAX.into()),
        DType::F32 | DType::Complex64 => (24, f32::MIN_POSITIVE.into(), f32::MAX.into()),
        DType::F64 | DType::Complex128 => (53, f64::MIN_POSITIVE, f64::MAX),
        _ => return None,
    };
    Some(Format { roundoff: 0.5f64.powi(digits), least_normal, greatest })
}

/// The error bound of one element, as a function of the magnitude of its terms.
///
/// In whatever order K products are summed, then scaled and added to beta * c, a term passes through
/// at most K + 2 roundings, so the error is at most `((1 + u)^(K + 2) - 1) * magnitude`. Matrix cores
/// may truncate, so `u` is a whole unit in the accumulator's last place; for f64 that also covers the
/// oracle's own rounding. Each step may flush a subnormal, and the output is rounded once more.
/// A part of a complex result has twice the terms.
pub(super) struct Bound {
    relative: f64,
    flushed: f64,
    output: Format,
    /// Added to the magnitude of each element of A, and of B.
    pub floors: [f64; 2],
}

impl Bound {
    /// `None` for integers, which are exact.
    pub(super) fn new(sum: DType, output: DType, k: usize, alpha: f64) -> Option<Self> {
        let parts = if sum.is_complex() { 2.0 } else { 1.0 };
        let (sum, steps) = (format(sum)?, parts * (k as f64 + 2.0));
        Some(Self {
            relative: (steps * (2.0 * sum.roundoff).ln_1p()).exp_m1(),
            flushed: steps * sum.least_normal * alpha.max(1.0),
            output: format(output)?,
            floors: [0.0; 2],
        })
    }

    /// Of `A * X - B`. Substitution has the errors of a product, and of a division. X is also rounded
    /// to its type once for each halving of a large system, and once at the end; where that
    /// underflows, the error is that of the least normal number.
    pub(super) fn of_residual(sum: DType, stored: DType, side: usize, right: bool) -> Option<Self> {
        const DIVISION_STEPS: usize = 4;
        let product = Self::new(sum, stored, side + DIVISION_STEPS, 1.0)?;
        let roundings = 1 + side.div_ceil(SOLVE_SIDE as usize).next_power_of_two().ilog2();
        let mut floors = [0.0, product.output.least_normal];
        floors.rotate_left(right.into());
        let relative = product.relative + f64::from(roundings) * product.output.roundoff;
        Some(Self { relative, floors, ..product })
    }

    /// `magnitude` is `|alpha| * sum(|a * b|) + |beta * c|`.
    pub(super) fn tolerance(&self, exact: Complex<f64>, magnitude: f64) -> Tolerance {
        let summing = self.relative * magnitude + self.flushed;
        let stored = (exact.re.abs().max(exact.im.abs()) + summing).max(self.output.least_normal);
        Tolerance { exact, bound: summing + self.output.roundoff * stored }
    }

    pub(super) fn accepts<T: Multiplicand + Element>(
        &self,
        actual: T,
        tolerance: Tolerance,
    ) -> bool {
        let (actual, Tolerance { exact, bound }) = (actual.to_complex(), tolerance);
        // Which part of a complex result is infinite, and which NaN, depends on the order of its terms.
        if T::DTYPE.is_complex() && !exact.is_finite() {
            return !actual.is_finite();
        }
        self.accepts_part(actual.re, exact.re, bound)
            && (!T::DTYPE.is_complex() || self.accepts_part(actual.im, exact.im, bound))
    }

    fn accepts_part(&self, actual: f64, exact: f64, bound: f64) -> bool {
        if !exact.is_finite() {
            return actual == exact || actual.is_nan() && exact.is_nan();
        }
        if actual.is_infinite() {
            return exact * actual.signum() + bound > self.output.greatest;
        }
        approx::abs_diff_eq!(actual, exact, epsilon = bound)
    }
}
