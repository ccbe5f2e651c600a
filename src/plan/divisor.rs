//! Multipliers with which kernels divide.

use crate::kernels::abi::{Divisor, SmallDivisor};

impl Divisor {
    /// Granlund and Montgomery's round-up method, for a value from 1 to 2^63.
    pub(super) fn new(value: u64) -> Self {
        let shift = value.next_power_of_two().trailing_zeros();
        let excess = (1 << shift) - value;
        let fraction = match excess {
            0 => 0,
            _ => ((u128::from(excess) << 64) / u128::from(value)) as u64,
        };
        Self { value, multiplier: fraction + 1, shift, multiplier32: ((fraction >> 32) + 1) as u32 }
    }
}

impl SmallDivisor {
    /// The same method. A value of 2^31 or more gives every quotient as 0, and so is taken as 2^31.
    pub(super) fn new(value: u64) -> Self {
        let value = value.min(1 << 31);
        let shift = value.next_power_of_two().trailing_zeros();
        let multiplier = match (1 << shift) - value {
            0 => 1,
            excess => ((excess << 32) / value + 1) as u32,
        };
        Self { value: value as u32, multiplier, shift }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_the_exact_quotient() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..100_000 {
            let near_power = (1u64 << rng.u32(1..62)) + rng.u64(0..3) - 1;
            let value =
                if rng.bool() { near_power } else { (rng.u64(..) >> rng.u32(1..64)).max(1) };
            let by = Divisor::new(value);
            let multiple = (rng.u64(..) >> rng.u32(1..64)) / value * value;
            for n in [multiple, multiple.saturating_sub(1), i64::MAX as u64, i32::MAX as u64] {
                let high = ((u128::from(n) * u128::from(by.multiplier)) >> 64) as u64;
                assert_eq!((high + n) >> by.shift, n / value, "{n} / {value}");
                if n < 1 << 31 {
                    let small = SmallDivisor::new(value);
                    let high = (n * u64::from(small.multiplier)) >> 32;
                    assert_eq!((high + n) >> small.shift, n / value, "{n} / {value}, small");
                }
                if n.max(value) < 1 << 31 {
                    let high = (n * u64::from(by.multiplier32)) >> 32;
                    assert_eq!((high + n) >> by.shift, n / value, "{n} / {value} in 32 bits");
                }
            }
        }
    }
}
