//! Values for made-up operands. Each is a function of its position, so none need be stored.

use anyhow::{Result, anyhow};
use trihip::{Complex, Element, bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    /// Any bits, NaN payloads included.
    Bits,
    /// Floats in [-1, 1) that are never subnormal, or any integer.
    Random,
    /// -2 to 2, whose sums are exact.
    SmallIntegers,
    Constant(f64),
}

pub trait Sample: Element {
    /// Spoils any sum that it reaches, and is unlikely to be anyone's result.
    fn poison() -> Self;
    fn from_f64(value: f64) -> Self;
    fn from_noise(noise: u64) -> Self;
    fn random(noise: u64) -> Self;
    fn from_text(text: &str) -> Option<Self>;

    fn parse(name: &str, text: &str) -> Result<Self> {
        let refusal =
            || anyhow!("{name} is {text:?}, but it must be a value of type {}", Self::DTYPE);
        Self::from_text(text).ok_or_else(refusal)
    }
}

impl Pattern {
    /// Fills `run` with the values from `position` on. Each `seed` gives another sequence.
    pub fn fill<T: Sample>(self, seed: u64, position: usize, run: &mut [T]) {
        fn each<T>(first: u64, run: &mut [T], value: impl Fn(u64) -> T) {
            for (index, slot) in (first..).zip(run) {
                let mixed = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
                *slot =
                    value((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93).swap_bytes());
            }
        }
        let first = (seed << 59) + position as u64;
        match self {
            Self::Bits => each(first, run, T::from_noise),
            Self::Random => each(first, run, T::random),
            Self::SmallIntegers => each(first, run, |noise| T::from_f64((noise % 5) as f64 - 2.0)),
            Self::Constant(value) => run.fill(T::from_f64(value)),
        }
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Sample for $type {
            fn poison() -> Self {
                0x5b5b_5b5b_5b5b_5b5b_u64 as Self
            }
            fn from_f64(value: f64) -> Self {
                value as Self
            }
            fn from_noise(noise: u64) -> Self {
                noise as Self
            }
            fn random(noise: u64) -> Self {
                noise as Self
            }
            fn from_text(text: &str) -> Option<Self> {
                text.parse().ok()
            }
        }
    )*};
}

integers!(u8, i8, u16, i16, u32, i32, u64, i64);

macro_rules! floats {
    ($($type:ty: $fraction_bits:literal, $round:expr;)*) => {$(
        impl Sample for $type {
            fn poison() -> Self {
                Self::NAN
            }
            fn from_f64(value: f64) -> Self {
                $round(value)
            }
            fn from_noise(noise: u64) -> Self {
                Self::from_bits(noise as _)
            }
            fn random(noise: u64) -> Self {
                let steps = (noise as i64) << (63 - $fraction_bits) >> (63 - $fraction_bits);
                $round(steps as f64 / (1u64 << $fraction_bits) as f64)
            }
            fn from_text(text: &str) -> Option<Self> {
                let wide: f64 = text.parse().ok()?;
                let value: Self = $round(wide);
                (value.is_finite() == wide.is_finite()).then_some(value)
            }
        }
    )*};
}

floats! {
    f16: 14, |value| f16::from_f32(value as f32);
    bf16: 23, |value| bf16::from_f32(value as f32);
    f32: 23, |value| value as f32;
    f64: 52, std::convert::identity;
}

impl Sample for bool {
    fn poison() -> Self {
        true
    }
    fn from_f64(value: f64) -> Self {
        value != 0.0
    }
    fn from_noise(noise: u64) -> Self {
        noise & 1 == 1
    }
    fn random(noise: u64) -> Self {
        Self::from_noise(noise)
    }
    fn from_text(text: &str) -> Option<Self> {
        ["0", "false", "1", "true"].iter().position(|&name| name == text).map(|index| index >= 2)
    }
}

impl<T: Sample> Sample for Complex<T>
where
    Self: Element,
{
    fn poison() -> Self {
        Self::new(T::poison(), T::poison())
    }
    fn from_f64(value: f64) -> Self {
        Self::new(T::from_f64(value), T::from_f64(0.0))
    }
    fn from_noise(noise: u64) -> Self {
        Self::new(T::from_noise(noise), T::from_noise(!noise.rotate_left(32)))
    }
    fn random(noise: u64) -> Self {
        Self::new(T::random(noise), T::random(noise.rotate_left(32)))
    }
    fn from_text(text: &str) -> Option<Self> {
        Some(Self::new(T::from_text(text)?, T::from_f64(0.0)))
    }
}
