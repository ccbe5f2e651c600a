//! The error that a correct floating-point product can have.

use super::expected::Tolerance;
use crate::dtype::DType;
use crate::element::Multiplicand;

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
        DType::F32 => (24, f32::MIN_POSITIVE.into(), f32::MAX.into()),
        DType::F64 => (53, f64::MIN_POSITIVE, f64::MAX),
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
pub(super) struct Bound {
    relative: f64,
    flushed: f64,
    output: Format,
}

impl Bound {
    /// `None` for integers, which are exact.
    pub(super) fn new(sum: DType, output: DType, k: usize, alpha: f64) -> Option<Self> {
        let (sum, steps) = (format(sum)?, k as f64 + 2.0);
        Some(Self {
            relative: (steps * (2.0 * sum.roundoff).ln_1p()).exp_m1(),
            flushed: steps * sum.least_normal * alpha.abs().max(1.0),
            output: format(output)?,
        })
    }

    /// `magnitude` is `|alpha| * sum(|a * b|) + |beta * c|`.
    pub(super) fn tolerance(&self, exact: f64, magnitude: f64) -> Tolerance {
        let summing = self.relative * magnitude + self.flushed;
        let stored = (exact.abs() + summing).max(self.output.least_normal);
        Tolerance { exact, bound: summing + self.output.roundoff * stored }
    }

    pub(super) fn accepts<T: Multiplicand>(&self, actual: T, tolerance: Tolerance) -> bool {
        let (actual, Tolerance { exact, bound }) = (actual.to_f64(), tolerance);
        if !exact.is_finite() {
            return actual == exact || actual.is_nan() && exact.is_nan();
        }
        if actual.is_infinite() {
            return exact * actual.signum() + bound > self.output.greatest;
        }
        approx::abs_diff_eq!(actual, exact, epsilon = bound)
    }
}
