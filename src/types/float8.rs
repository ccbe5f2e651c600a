//! The 8-bit floating-point types, under the names that PyTorch and ml_dtypes give them.

use std::fmt;

/// What sets one format apart. Each has a sign bit, an exponent, a fraction, and subnormals.
#[derive(Clone, Copy)]
struct Encoding {
    fraction_bits: i32,
    bias: i32,
    /// The bits of the greatest finite value.
    greatest: u8,
    infinity: Option<u8>,
    /// FNUZ forms have no negative zero: its bits are their only NaN.
    nan: u8,
}

const SIGN: u8 = 0x80;

impl Encoding {
    fn decode(self, bits: u8) -> f32 {
        let magnitude = bits & !SIGN;
        let size = if Some(magnitude) == self.infinity {
            f32::INFINITY
        } else if magnitude > self.greatest || bits == self.nan {
            f32::NAN
        } else {
            // A subnormal has the exponent of the least normal number, and no leading one.
            let exponent = i32::from(magnitude >> self.fraction_bits).max(1);
            let digits = i32::from(magnitude) - ((exponent - 1) << self.fraction_bits);
            digits as f32 * self.step(exponent) as f32
        };
        if bits & SIGN == 0 { size } else { -size }
    }

    /// The gap between the values that have this stored exponent.
    fn step(self, exponent: i32) -> f64 {
        f64::from_bits(((1023 + exponent - self.bias - self.fraction_bits) as u64) << 52)
    }

    fn encode(self, value: f64) -> u8 {
        let sign = if value.is_sign_negative() { SIGN } else { 0 };
        let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023 + self.bias).clamp(1, 64);
        // Digits that round up to the next power of two carry into the exponent.
        let digits = (value.abs() / self.step(exponent)).round_ties_even();
        let magnitude = f64::from((exponent - 1) << self.fraction_bits) + digits;
        match self.infinity {
            _ if magnitude == 0.0 && self.nan == SIGN => 0,
            _ if magnitude <= self.greatest.into() => sign | magnitude as u8,
            Some(infinity) if !value.is_nan() => sign | infinity,
            _ => sign | self.nan,
        }
    }
}

macro_rules! formats {
    ($($(#[$doc:meta])* $name:ident: $encoding:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Default)]
        #[allow(non_camel_case_types)]
        #[repr(transparent)]
        pub struct $name(u8);

        // SAFETY: it is a `u8`, and every byte is a value.
        unsafe impl bytemuck::Zeroable for $name {}
        // SAFETY: as above.
        unsafe impl bytemuck::Pod for $name {}

        impl $name {
            const ENCODING: Encoding = $encoding;

            /// The value that this byte stands for.
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits)
            }

            /// Its byte.
            pub const fn to_bits(self) -> u8 {
                self.0
            }

            /// The nearest value, with ties to even. What is too large becomes an infinity, or NaN in
            /// a format that has none.
            pub fn from_f64(value: f64) -> Self {
                Self(Self::ENCODING.encode(value))
            }

            /// As [`from_f64`](Self::from_f64).
            pub fn from_f32(value: f32) -> Self {
                Self::from_f64(value.into())
            }

            /// The same value, exactly.
            pub fn to_f32(self) -> f32 {
                Self::ENCODING.decode(self.0)
            }
        }

        impl From<$name> for f32 {
            fn from(value: $name) -> Self {
                value.to_f32()
            }
        }

        impl From<$name> for f64 {
            fn from(value: $name) -> Self {
                value.to_f32().into()
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.to_f32(), f)
            }
        }
    )*};
}

formats! {
    /// OCP's fp8 with four bits of exponent: up to 448, with NaN and no infinity.
    float8_e4m3fn:
        Encoding { fraction_bits: 3, bias: 7, greatest: 0x7e, infinity: None, nan: 0x7f };
    /// OCP's fp8 with five bits of exponent: up to 57344. It is the upper half of an `f16`.
    float8_e5m2:
        Encoding { fraction_bits: 2, bias: 15, greatest: 0x7b, infinity: Some(0x7c), nan: 0x7e };
    /// MI300's fp8 with four bits of exponent: up to 240, with one NaN, one zero and no infinity.
    float8_e4m3fnuz:
        Encoding { fraction_bits: 3, bias: 8, greatest: 0x7f, infinity: None, nan: SIGN };
    /// MI300's fp8 with five bits of exponent: up to 57344, with one NaN, one zero and no infinity.
    float8_e5m2fnuz:
        Encoding { fraction_bits: 2, bias: 16, greatest: 0x7f, infinity: None, nan: SIGN };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_byte_means_other_numbers_in_ocp_and_in_fnuz() {
        let ocp = [0x40, 0x80, 0x7f, 0x7e, 0x01].map(|bits| float8_e4m3fn(bits).to_f32());
        assert_eq!(format!("{ocp:?}"), "[2.0, -0.0, NaN, 448.0, 0.001953125]");
        let fnuz = [0x40, 0x80, 0x7f, 0xff, 0x01].map(|bits| float8_e4m3fnuz(bits).to_f32());
        assert_eq!(format!("{fnuz:?}"), "[1.0, NaN, 240.0, -240.0, 0.0009765625]");
        let fnuz = [0x40, 0x80, 0x7f, 0x7c].map(|bits| float8_e5m2fnuz(bits).to_f32());
        assert_eq!(format!("{fnuz:?}"), "[1.0, NaN, 57344.0, 32768.0]");
        for bits in 0..=255 {
            let upper_half = half::f16::from_bits(u16::from(bits) << 8).to_f32();
            assert_eq!(format!("{:?}", float8_e5m2(bits)), format!("{upper_half:?}"));
        }
    }

    #[test]
    fn rounding_takes_the_nearest_value_and_the_even_one_at_a_tie() {
        for format in [
            float8_e4m3fn::ENCODING,
            float8_e5m2::ENCODING,
            float8_e4m3fnuz::ENCODING,
            float8_e5m2fnuz::ENCODING,
        ] {
            for bits in 0..format.greatest {
                let [low, high] = [bits, bits + 1].map(|bits| f64::from(format.decode(bits)));
                let tie = low.midpoint(high);
                let rounded = [low, tie.next_down(), tie, tie.next_up(), -high];
                let expected = [bits, bits, bits + bits % 2, bits + 1, SIGN | (bits + 1)];
                assert_eq!(rounded.map(|value| format.encode(value)), expected);
            }
            for large in [1e6, 1e300, f64::INFINITY] {
                let rounded = format.decode(format.encode(-large));
                assert!(format.infinity.map_or(rounded.is_nan(), |_| rounded == f32::NEG_INFINITY));
            }
            assert!(format.decode(format.encode(f64::NAN)).is_nan());
            assert_eq!(format.decode(format.encode(-1e-300)), 0.0);
        }
    }
}
