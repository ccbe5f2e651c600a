//! Values for made-up operands. Each is a function of its position, so none need be stored.

use anyhow::{Result, anyhow};
use trihip::{Complex, Element, Rest, bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    /// Any bits, NaN payloads included.
    Bits,
    /// Floats in [-1, 1) that are never subnormal, or any integer.
    Random,
    /// -2 to 2. A product's factors are instead those of exact.rs, whose sums stay small.
    SmallIntegers,
    Constant(f64),
    /// Square matrices with a diagonal of size 1 to 2, whose triangles are all invertible. The other
    /// elements are random, up to `gain` over the root of the side.
    Regular {
        side: usize,
        gain: f64,
    },
}

pub trait Sample: Element {
    /// Spoils any sum that it reaches, and is unlikely to be anyone's result.
    fn poison() -> Self;
    fn from_f64(value: f64) -> Self;
    /// A real type takes the real part.
    fn from_complex(value: Complex<f64>) -> Self {
        Self::from_f64(value.re)
    }
    fn from_noise(noise: u64) -> Self;
    fn random(noise: u64) -> Self;
    /// `random` times `scale`, plus `shift`. Only for floats.
    fn spread(noise: u64, scale: f64, shift: f64) -> Self {
        Self::from_f64(f64::random(noise) * scale + shift)
    }
    fn from_text(text: &str) -> Option<Self>;
    fn is_finite(self) -> bool {
        true
    }

    fn parse(name: &str, text: &str) -> Result<Self> {
        let refusal =
            || anyhow!("{name} is {text:?}, but it must be a value of type {}", Self::DTYPE);
        Self::from_text(text).ok_or_else(refusal)
    }
}

pub fn parse_rest<T: Sample>(rest: &Rest<String>) -> Result<Rest<T>> {
    Ok(match rest {
        Rest::Fill(text) => Rest::Fill(T::parse("the fill value", text)?),
        Rest::Mirror => Rest::Mirror,
        Rest::Hermitian => Rest::Hermitian,
        _ => Rest::Keep,
    })
}

/// Bits that look random, and differ for each index.
pub(super) fn noise(index: u64) -> u64 {
    let mixed = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93).swap_bytes()
}

impl Pattern {
    /// Fills `run` with the values from `position` on. Each `seed` gives another sequence.
    pub fn fill<T: Sample>(self, seed: u64, position: usize, run: &mut [T]) {
        fn each<T>(first: u64, run: &mut [T], mut value: impl FnMut(u64) -> T) {
            for (index, slot) in (first..).zip(run) {
                *slot = value(noise(index));
            }
        }
        let first = (seed << 59) + position as u64;
        match self {
            Self::Bits => each(first, run, T::from_noise),
            Self::Random => each(first, run, T::random),
            Self::SmallIntegers => each(first, run, |noise| T::from_f64((noise % 5) as f64 - 2.0)),
            Self::Constant(value) => run.fill(T::from_f64(value)),
            Self::Regular { side, gain } => {
                let (scale, mut index) =
                    (gain / (side as f64).sqrt(), position % (side * side).max(1));
                each(first, run, |noise| {
                    let on_diagonal = index.is_multiple_of(side + 1);
                    index = if index + 1 == side * side { 0 } else { index + 1 };
                    match on_diagonal {
                        true => {
                            T::spread(noise, 0.5, if noise >> 60 & 1 == 0 { 1.5 } else { -1.5 })
                        }
                        false => T::spread(noise, scale, 0.0),
                    }
                });
            }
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
            fn is_finite(self) -> bool {
                self.is_finite()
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
    fn is_finite(self) -> bool {
        self.re.is_finite() && self.im.is_finite()
    }
    fn from_f64(value: f64) -> Self {
        Self::new(T::from_f64(value), T::from_f64(0.0))
    }
    fn from_complex(value: Complex<f64>) -> Self {
        Self::new(T::from_f64(value.re), T::from_f64(value.im))
    }
    fn from_noise(noise: u64) -> Self {
        Self::new(T::from_noise(noise), T::from_noise(!noise.rotate_left(32)))
    }
    fn random(noise: u64) -> Self {
        Self::new(T::random(noise), T::random(noise.rotate_left(32)))
    }
    /// Half the shifts are of the imaginary part.
    fn spread(noise: u64, scale: f64, shift: f64) -> Self {
        let shifts = if noise >> 61 & 1 == 0 { [shift, 0.0] } else { [0.0, shift] };
        Self::new(
            T::spread(noise, scale, shifts[0]),
            T::spread(noise.rotate_left(32), scale, shifts[1]),
        )
    }
    fn from_text(text: &str) -> Option<Self> {
        let Complex { re, im } = text.parse::<Complex<f64>>().ok()?;
        Some(Self::new(T::from_text(&re.to_string())?, T::from_text(&im.to_string())?))
    }
}
