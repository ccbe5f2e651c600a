//! The floating-point formats, as far as error bounds need them.

use num_complex::Complex;

use crate::types::dtype::DType;

/// Of a real type, or of each part of a complex one.
#[derive(Clone, Copy)]
pub(super) struct Format {
    /// The gap between 1 and the next value.
    pub epsilon: f64,
    pub least_normal: f64,
    pub greatest: f64,
}

const FRACTION_BITS: u64 = (1 << (f64::MANTISSA_DIGITS - 1)) - 1;

impl Format {
    /// `None` for integers.
    pub(super) fn of(dtype: DType) -> Option<Self> {
        let (digits, least_normal, greatest) = match dtype {
            DType::F16 => (11, half::f16::MIN_POSITIVE.into(), half::f16::MAX.into()),
            DType::BF16 => (8, half::bf16::MIN_POSITIVE.into(), half::bf16::MAX.into()),
            DType::F8E4M3FN => (4, 0.5f64.powi(6), 448.0),
            DType::F8E4M3FNUZ => (4, 0.5f64.powi(7), 240.0),
            DType::F8E5M2 => (3, 0.5f64.powi(14), 57344.0),
            DType::F8E5M2FNUZ => (3, 0.5f64.powi(15), 57344.0),
            DType::F32 | DType::Complex64 => (24, f32::MIN_POSITIVE.into(), f32::MAX.into()),
            DType::F64 | DType::Complex128 => (53, f64::MIN_POSITIVE, f64::MAX),
            _ => return None,
        };
        Some(Self { epsilon: 0.5f64.powi(digits - 1), least_normal, greatest })
    }

    /// The greatest relative error of rounding to the nearest value.
    #[inline]
    pub(super) fn roundoff(&self) -> f64 {
        self.epsilon / 2.0
    }

    /// The gap between the values round `value`: a unit in its last place.
    pub(super) fn ulp(&self, value: f64) -> f64 {
        let size = value.abs().max(self.least_normal);
        f64::from_bits(size.to_bits() & !FRACTION_BITS) * self.epsilon
    }

    /// How far the nearest value is from `value`.
    pub(super) fn rounding_error(&self, value: f64) -> f64 {
        let ulp = self.ulp(value);
        (value - (value / ulp).round() * ulp).abs()
    }

    /// The greatest power of two of which each part is a whole multiple. Zero has an infinite one.
    ///
    /// A subnormal's is zero, so that no sum with it counts as exact. Some matrix cores flush it,
    /// and others align the terms to its stored exponent, which is above its leading digit.
    #[inline]
    pub(super) fn granule(&self, value: Complex<f64>) -> f64 {
        let of_part = |part: f64| {
            let (size, bits) = (part.abs(), part.abs().to_bits());
            if size == 0.0 {
                f64::INFINITY
            } else if !(self.least_normal..f64::INFINITY).contains(&size) {
                0.0
            } else if bits & FRACTION_BITS == 0 {
                size
            } else {
                size - f64::from_bits(bits & (bits - 1))
            }
        };
        of_part(value.re).min(of_part(value.im))
    }

    /// Whether every multiple of `granule`, up to `magnitude` in size, is zero or a normal value.
    ///
    /// The inequality is strict for f64's sake: the oracle's own sum of magnitudes may have been
    /// rounded down to 2^53 granules, but not to less.
    #[inline]
    pub(super) fn holds_multiples(&self, granule: f64, magnitude: f64) -> bool {
        magnitude * self.roundoff() < granule
            && granule >= self.least_normal
            && magnitude <= self.greatest
    }
}
