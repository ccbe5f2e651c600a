//! The error that a correct floating-point product can have. docs/oracle.md derives each formula.

use num_complex::Complex;

use super::expected::Tolerance;
use super::format::Format;
use crate::types::dtype::DType;
use crate::types::element::{Element, Multiplicand};

/// What a bound needs to know of the terms of a sum.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    /// The sum of their magnitudes, which no partial sum exceeds.
    pub magnitude: f64,
    /// The sum of their squares. Its root is the size of a typical partial sum of random terms.
    pub squares: f64,
    /// A power of two that divides them all, and so every partial sum.
    pub granule: f64,
}

impl Terms {
    pub(super) const NONE: Self = Self { magnitude: 0.0, squares: 0.0, granule: f64::INFINITY };

    fn of(value: Complex<f64>, format: &Format) -> Self {
        let magnitude = value.re.abs() + value.im.abs();
        Self { magnitude, squares: value.norm_sqr(), granule: format.granule(value) }
    }

    fn times(self, factor: Self) -> Self {
        Self {
            magnitude: self.magnitude * factor.magnitude,
            squares: self.squares * factor.squares,
            granule: self.granule * factor.granule,
        }
    }

    fn and(self, others: Self) -> Self {
        Self {
            magnitude: self.magnitude + others.magnitude,
            squares: self.squares + others.squares,
            granule: self.granule.min(others.granule),
        }
    }
}

/// Hopper's tensor cores keep this many bits below the largest fp8 term's leading one, and its
/// kernels move the sum to f32 after each run of this many terms.
const FLOAT8_EPSILON: f64 = 1.0 / (1 << 13) as f64;
const FLOAT8_RUN: f64 = 128.0;

/// What is allowed where every partial sum fits the accumulator.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rule {
    /// The output's rounding, and this much error in A * B: none, but for hardware that needs it.
    Exact { slack: f64 },
    /// As much as anywhere else: X was rounded, so `A * X` misses B however exactly it is summed.
    Residual,
}

/// The error bound of one element, as a function of its terms.
///
/// In whatever order K products are summed, then scaled and added to beta * c, a term passes through
/// at most K + 2 roundings, so the error is at most `((1 + u)^(K + 2) - 1) * magnitude`. Matrix cores
/// may truncate, so `u` is a whole unit in the accumulator's last place; for f64 that also covers the
/// oracle's own rounding. Each step may flush a subnormal, and the output is rounded once more.
/// A part of a complex result has twice the terms.
pub(super) struct Bound {
    pub rule: Rule,
    pub input: Format,
    pub sum: Format,
    output: Format,
    /// Alpha and beta.
    scalars: [Terms; 2],
    relative: f64,
    flushed: f64,
    /// Whether runs of terms may be summed as Hopper sums fp8.
    short_sums: bool,
    /// The unit of [`Self::error`], over the root of the sum of the terms' squares.
    noise: f64,
    /// The share of a sum that an accumulator loses if it truncates at every step.
    drift: f64,
    /// The least that the root of the sum of squares can be, over the sum of magnitudes.
    least_root: f64,
    /// Added to the magnitude of each element of A, and of B.
    pub floors: [f64; 2],
}

impl Bound {
    /// `None` for integers, which are exact.
    pub(super) fn new(
        [input, output]: [DType; 2],
        k: usize,
        scalars: [Complex<f64>; 2],
        rule: Rule,
    ) -> Option<Self> {
        let parts = if input.is_complex() { 2.0 } else { 1.0 };
        let (sum, steps) = (Format::of(input.sum_type())?, parts * (k as f64 + 2.0));
        let scalars = scalars.map(|scalar| Terms::of(scalar, &sum));
        let (short_sums, input) = (input.is_float8(), Format::of(input)?);
        // Each term of a run is truncated, and so is the sum between its four instructions. On random
        // terms an H200's worst error was six units of the root of their squares.
        let [short_steps, short_noise] = match short_sums {
            true => [FLOAT8_RUN.min(k as f64) + 4.0, 8.0].map(|units| units * FLOAT8_EPSILON),
            false => [0.0; 2],
        };
        Some(Self {
            rule,
            input,
            short_sums,
            sum,
            output: Format::of(output)?,
            scalars,
            relative: (steps * sum.epsilon.ln_1p()).exp_m1() + short_steps,
            flushed: steps * sum.least_normal * scalars[0].magnitude.max(1.0),
            // A truncation loses half a unit on average, of a partial sum that on average is half
            // the whole: hence the quarters. The 2 is for the scaling, and for a K too small to
            // average over. Rounding to nearest loses far less.
            noise: (k as f64 / 4.0 + 2.0) * sum.epsilon + short_noise,
            drift: (steps / 4.0 * sum.epsilon + short_steps / 4.0).min(1.0),
            least_root: (parts * parts * (k as f64 + 1.0)).sqrt().recip(),
            // Terms are aligned by their stored exponents, and a subnormal has the least normal one.
            floors: [if short_sums { input.least_normal } else { 0.0 }; 2],
        })
    }

    /// Of `A * X - B`. Substitution has the errors of a product, and of a division. X is also rounded
    /// to its type each time that a blocked method halves the system, which it may do down to single
    /// rows, and once at the end; where that underflows, the error is that of the least normal number.
    pub(super) fn of_residual(stored: DType, side: usize, right: bool) -> Option<Self> {
        const DIVISION_STEPS: usize = 4;
        let scalars = [1.0.into(), 0.0.into()];
        let product = Self::new([stored; 2], side + DIVISION_STEPS, scalars, Rule::Residual)?;
        let roundings = 1 + side.next_power_of_two().ilog2();
        let storing = f64::from(roundings) * product.output.roundoff();
        let mut floors = [0.0, product.output.least_normal];
        floors.rotate_left(right.into());
        let (relative, noise) = (product.relative + storing, product.noise + storing);
        Some(Self { relative, noise, floors, ..product })
    }

    /// `products` are the terms of A * B, `scales` those of their row and column, and `old` is C's old
    /// value, where they are used.
    pub(super) fn tolerance(
        &self,
        exact: Complex<f64>,
        products: Option<Terms>,
        scales: [Option<Complex<f64>>; 2],
        old: Option<Complex<f64>>,
    ) -> Tolerance {
        let [alpha, beta] = self.scalars;
        let old = old.map_or(Terms::NONE, |old| Terms::of(old, &self.output).times(beta));
        // A kernel may scale the whole sum or each term, so both must be exact.
        let fits = |terms: Terms| self.sum.holds_multiples(terms.granule, terms.magnitude);
        // The magnitudes of a run add up to no more than this, by Cauchy and Schwarz.
        let run = |terms: Terms| terms.magnitude.min((FLOAT8_RUN * terms.squares).sqrt());
        let fits_short =
            |terms: Terms| !self.short_sums || run(terms) * FLOAT8_EPSILON < terms.granule;
        let mut is_exact = products.is_none_or(|products| fits(products) && fits_short(products));
        let (mut products, mut gain) = (products, 1.0);
        for scale in scales.into_iter().flatten().map(|scale| Terms::of(scale, &self.sum)) {
            products = products.map(|products| products.times(scale));
            is_exact &= products.is_none_or(fits);
            gain *= scale.magnitude.max(1.0);
        }
        let terms = products.map_or(old, |products| products.times(alpha).and(old));
        let (is_exact, flushed) = (is_exact && fits(terms), self.flushed * gain);

        let size = exact.re.abs().max(exact.im.abs());
        // The squares of f64 can overflow or vanish where the magnitudes do not.
        let root = terms.squares.sqrt().max(terms.magnitude * self.least_root).min(terms.magnitude);
        // Substitution starts its sum from B.
        let root = if self.rule == Rule::Residual { root + size } else { root };
        let unit = if terms.magnitude > 0.0 { self.noise * root + flushed } else { 0.0 };

        let any_order = self.relative * terms.magnitude + flushed;
        let summing = match self.rule {
            Rule::Exact { slack: 0.0 } if is_exact => {
                // Only a real result can be of a narrower type than its sum.
                return Tolerance { exact, bound: self.output.rounding_error(exact.re), unit };
            }
            // A sum that is a little off is rounded again when it is scaled, and when C is added.
            Rule::Exact { slack } if is_exact => any_order
                .min(slack * gain * alpha.magnitude + 2.0 * self.sum.epsilon * terms.magnitude),
            _ => any_order,
        };
        let stored = (size + summing).max(self.output.least_normal);
        Tolerance { exact, bound: summing + self.output.roundoff() * stored, unit }
    }

    pub(super) fn accepts<T: Multiplicand + Element>(
        &self,
        actual: T,
        tolerance: Tolerance,
    ) -> bool {
        let (actual, Tolerance { exact, bound, .. }) = (actual.to_complex(), tolerance);
        // An infinite term spoils both parts of a complex sum, and which becomes NaN depends on the
        // order. A part stays finite only where C's old value was added, which has no order.
        if T::DTYPE.is_complex() && !exact.re.is_finite() && !exact.im.is_finite() {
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

    /// The error that neither the output's rounding nor a drift toward zero explains, in the
    /// tolerance's units. `None` where there is no term, or a value is not finite.
    pub(super) fn error<T: Multiplicand + Element>(
        &self,
        actual: T,
        tolerance: Tolerance,
    ) -> Option<f64> {
        let (actual, Tolerance { exact, unit, .. }) = (actual.to_complex(), tolerance);
        let of_part = |actual: f64, exact: f64| {
            let half_drift = exact * (self.drift / 2.0);
            let beyond = (actual - exact + half_drift).abs() - half_drift.abs();
            (beyond - self.output.ulp(actual) / 2.0).max(0.0) / unit
        };
        (actual.is_finite() && exact.is_finite() && unit.is_finite() && unit > 0.0).then(|| {
            let real = of_part(actual.re, exact.re);
            match T::DTYPE.is_complex() {
                true => (real.powi(2).midpoint(of_part(actual.im, exact.im).powi(2))).sqrt(),
                false => real,
            }
        })
    }
}
